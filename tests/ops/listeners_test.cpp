#include <autokernel/detail/process/listeners.hpp>

#include "recording.hpp"

#include <dlfcn.h>
#include <doctest/doctest.h>

#include <cstdlib>
#include <cstring>

using autokernel::OpRange;
using autokernel::detail::add_listener;
using autokernel::detail::ListenerApi;
using autokernel::detail::remove_listener;

namespace {

/// Registered while it lives. Each `Id` is a listener of its own.
template <int Id>
struct Ear {
  static inline bool active = true;
  static inline Events events;
  static inline const ListenerApi api{[] { return active; },
                                      [](const char* name, std::size_t size) {
                                        CHECK(std::strlen(name) == size);
                                        events.emplace_back(name);
                                      },
                                      [] { events.emplace_back("pop"); }};

  Ear() {
    active = true;
    events.clear();
    CHECK(add_listener(api));
  }
  ~Ear() { remove_listener(api); }
};

}  // namespace

TEST_CASE("every listener hears a range, with or without a session") {
  const Ear<0> first;
  const Ear<1> second;
  {
    const OpRange range("alone", Matrix{1, 2});
  }
  const Recording recording;
  {
    const OpRange range("both");
  }
  CHECK(Ear<0>::events == Events{"alone[(1,2)fp32]", "pop", "both[]", "pop"});
  CHECK(Ear<1>::events == Ear<0>::events);
  CHECK(Recording::events == Events{"both[]", "pop"});
}

TEST_CASE("a listener hears a range close if and only if it heard it open") {
  const Ear<0> fickle;
  const Ear<1> steady;
  Ear<0>::active = false;
  {
    const OpRange unheard("unheard");
    Ear<0>::active = true;
    const OpRange received("heard");
    remove_listener(Ear<0>::api);
    const OpRange late("late");
  }
  CHECK(Ear<0>::events == Events{"heard[]", "pop"});
  CHECK(Ear<1>::events.size() == 6);
}

TEST_CASE("a listener added again and again hears each range once") {
  const Ear<0> ear;
  for (int round = 0; round < 100; ++round) REQUIRE(add_listener(Ear<0>::api));
  {
    const OpRange range("once");
  }
  CHECK(Ear<0>::events == Events{"once[]", "pop"});
}

TEST_CASE("a listener that lacks a function is refused") {
  ListenerApi api = Ear<0>::api;
  api.pop = nullptr;
  CHECK_FALSE(add_listener(api));
}

TEST_CASE("another shared object's ranges reach the session and the listeners") {
  const char* path = std::getenv("AK_OPS_PLUGIN");
  REQUIRE(path != nullptr);
  const Ear<0> ear;
  const Recording recording;
  void* plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  REQUIRE(plugin != nullptr);
  reinterpret_cast<void (*)()>(dlsym(plugin, "plugin_op"))();
  dlclose(plugin);
  CHECK(Recording::events == Events{"plugin_op(x)[(3)fp16]", "pop"});
  CHECK(Ear<0>::events == Recording::events);
}
