// The log that launches append to.
#include <autokernel/detail/cupti/trace_state.hpp>

#include "support/heap.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <thread>

TEST_CASE("the log gives back the memory of a burst while another thread processes it") {
  const autokernel::detail::Observers observers;
  for (int round = 0; round < 150; ++round) {
    autokernel::detail::SharedTraceState state(observers);
    const auto burst_and_shrink = [&] {
      for (int entry = 0; entry < 20'000; ++entry) state.log({});
      std::atomic<bool> has_started{false};
      std::atomic<bool> is_done{false};
      std::thread other([&] {
        for (; !is_done; has_started = true) state.lock();
      });
      while (!has_started) std::this_thread::yield();
      state.shrink_log();
      is_done = true;
      other.join();
    };
    REQUIRE(heap_growth(burst_and_shrink) < 1 << 20);
  }
}
