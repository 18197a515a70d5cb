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
struct TestListener {
  static inline bool active = true;
  static inline Events events;
  static inline const ListenerApi api{[] { return active; },
                                      [](const char* name, std::size_t size) {
                                        CHECK(std::strlen(name) == size);
                                        events.emplace_back(name);
                                      },
                                      [] { events.emplace_back("pop"); }};

  TestListener() {
    active = true;
    events.clear();
    CHECK(add_listener(api));
  }
  ~TestListener() { remove_listener(api); }
};

}  // namespace

TEST_CASE("every listener receives a range, with or without a session") {
  const TestListener<0> first;
  const TestListener<1> second;
  {
    const OpRange range("alone", Matrix{1, 2});
  }
  const Recording recording;
  {
    const OpRange range("both");
  }
  CHECK(TestListener<0>::events == Events{"alone[(1,2)fp32]", "pop", "both[]", "pop"});
  CHECK(TestListener<1>::events == TestListener<0>::events);
  CHECK(Recording::events == Events{"both[]", "pop"});
}

TEST_CASE("a listener receives a range's end if and only if it received its start") {
  const TestListener<0> toggled;
  const TestListener<1> always_active;
  TestListener<0>::active = false;
  {
    const OpRange skipped("skipped");
    TestListener<0>::active = true;
    const OpRange received("received");
    remove_listener(TestListener<0>::api);
    const OpRange late("late");
  }
  CHECK(TestListener<0>::events == Events{"received[]", "pop"});
  CHECK(TestListener<1>::events.size() == 6);
}

TEST_CASE("a listener that is added repeatedly receives each range once") {
  const TestListener<0> listener;
  for (int round = 0; round < 100; ++round) REQUIRE(add_listener(TestListener<0>::api));
  {
    const OpRange range("once");
  }
  CHECK(TestListener<0>::events == Events{"once[]", "pop"});
}

TEST_CASE("a listener that lacks a function is refused") {
  ListenerApi api = TestListener<0>::api;
  api.pop = nullptr;
  CHECK_FALSE(add_listener(api));
}

TEST_CASE("another shared object's ranges reach the session and the listeners") {
  const char* path = std::getenv("AK_OPS_PLUGIN");
  REQUIRE(path != nullptr);
  const TestListener<0> listener;
  const Recording recording;
  void* plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  REQUIRE(plugin != nullptr);
  reinterpret_cast<void (*)()>(dlsym(plugin, "plugin_op"))();
  dlclose(plugin);
  CHECK(Recording::events == Events{"plugin_op(x)[(3)fp16]", "pop"});
  CHECK(TestListener<0>::events == Recording::events);
}
