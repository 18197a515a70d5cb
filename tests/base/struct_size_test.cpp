#include <autokernel/detail/process/observers.hpp>
#include <autokernel/detail/process/struct_size.hpp>

#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>

using autokernel::detail::copy_known_members;
using autokernel::detail::Observer;
using autokernel::detail::Observers;
using autokernel::detail::TransferEvent;

TEST_CASE("a member that an older release lacks gets its default") {
  TransferEvent sent{};
  sent.bytes = 64;
  sent.count = 7;  // past the end, for a sender that stops before it
  sent.struct_size = offsetof(TransferEvent, count);
  const TransferEvent copy = copy_known_members(&sent);
  CHECK(copy.bytes == 64);
  CHECK(copy.count == 0);
  CHECK(copy.struct_size == sizeof copy);
}

TEST_CASE("the members that a later release added are left out") {
  struct {
    TransferEvent known;
    std::uint64_t added[40];
  } sent{};
  sent.known.count = 7;
  sent.known.struct_size = sizeof sent;
  const TransferEvent copy = copy_known_members(&sent.known);
  CHECK(copy.count == 7);
  CHECK(copy.struct_size == sizeof copy);
}

TEST_CASE("a callback past the end of an older release's observer is not called") {
  int calls = 0;
  Observer older{};
  older.self = &calls;
  older.dropped = [](void* self, std::uint64_t) { *static_cast<int*>(self) += 1; };
  older.gpu = [](void* self, const char*) { *static_cast<int*>(self) += 10; };
  older.struct_size = offsetof(Observer, gpu);

  Observers observers;
  observers.add(&older, {});
  observers.notify(&Observer::dropped, std::uint64_t{1});
  observers.notify(&Observer::gpu, "H100");
  CHECK(calls == 1);
}
