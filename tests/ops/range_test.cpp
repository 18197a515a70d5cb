#include "allocations.hpp"
#include "recording.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <new>
#include <optional>
#include <stdexcept>
#include <thread>
#include <vector>

using autokernel::OpRange;

void open_disabled_ranges(const autokernel::TensorMeta& meta);  // disabled_unit.cpp

namespace {

struct Spy {
  mutable int reads = 0;
  bool throws = false;
};

struct IdleOp {};

}  // namespace

void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size == 0 ? 1 : size)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

template <>
struct autokernel::tensor_traits<Spy> {
  static TensorMeta meta(const Spy& spy) {
    ++spy.reads;
    if (spy.throws) throw std::runtime_error("no shape");
    return TensorMeta({1}, DType::i8);
  }
};

TEST_CASE("ranges nest") {
  const Recording recording;
  {
    const OpRange outer("outer");
    {
      const OpRange first("first");
    }
    const OpRange second("second");
  }
  CHECK(Recording::events == Events{"outer[]", "first[]", "pop", "second[]", "pop", "pop"});
}

TEST_CASE("an exception closes the ranges that it leaves") {
  const Recording recording;
  const auto fail = [] {
    const OpRange outer("outer");
    const OpRange inner("inner");
    throw std::runtime_error("failed");
  };
  CHECK_THROWS_AS(fail(), std::runtime_error);
  CHECK(Recording::events == Events{"outer[]", "inner[]", "pop", "pop"});
}

TEST_CASE("a tensor_traits that throws leaves no range open") {
  const Recording recording;
  const auto fail = [] { const OpRange range("op", Spy{0, /*throws=*/true}); };
  CHECK_THROWS_AS(fail(), std::runtime_error);
  CHECK(Recording::events.empty());
}

TEST_CASE("each thread's ranges open and close on that thread") {
  const Recording recording;
  const OpRange range("main");
  std::vector<Events> seen(4);
  std::vector<std::thread> threads;
  threads.reserve(seen.size());
  for (std::size_t id = 0; id < seen.size(); ++id) {
    threads.emplace_back([id, &seen] {
      for (int round = 0; round < 200; ++round) const OpRange own(std::to_string(id));
      seen[id] = Recording::events;
    });
  }
  for (std::size_t id = 0; id < seen.size(); ++id) {
    threads[id].join();
    Events expected;
    while (expected.size() < 400)
      expected.insert(expected.end(), {std::to_string(id) + "[]", "pop"});
    CHECK(seen[id] == expected);
  }
  CHECK(Recording::events == Events{"main[]"});
}

TEST_CASE("a session receives a range's end if and only if it received its start") {
  std::optional<Recording> recording;
  {
    const OpRange before("before");
    recording.emplace();
  }
  {
    const OpRange during("during");
    recording.reset();
    const OpRange after("after");
  }
  CHECK(Recording::events == Events{"during[]", "pop"});
}

TEST_CASE("with no active sink, a range formats nothing and allocates nothing") {
  autokernel::detail::process_state();
  const Spy spy;
  const std::vector<Matrix> many(1000, Matrix{1, 2});
  const float* data = nullptr;
  const std::size_t before = allocations;
  {
    const autokernel::ScopedOpRange<IdleOp> scoped(spy, autokernel::arg("many", many));
    const OpRange named("a name that is too long for a small string", spy);
    AK_OP(spy, autokernel::tensor(data, {1, 2, 3, 4, 5, 6, 7, 8}));
  }
  CHECK(allocations == before);
  CHECK(spy.reads == 0);
}

TEST_CASE("under AUTOKERNEL_DISABLE ranges do nothing, and link with those that do") {
  const Recording recording;
  const autokernel::TensorMeta meta({2}, autokernel::DType::i8);
  const OpRange range("on", meta);
  open_disabled_ranges(meta);
  CHECK(Recording::events == Events{"on[(2)i8]"});
}
