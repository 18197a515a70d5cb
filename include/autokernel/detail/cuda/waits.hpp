// Two ways to wait for a context's work, each with a drawback. cuda/dummy_modules.hpp has a third.
// Call them on a helper thread.
//
//   by event    has a timeout (from CUDA 12.5), but invalidates stream captures in progress
//   by freeing  leaves captures intact, but has no timeout
#pragma once

#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/cuda/blockers.hpp>
#include <autokernel/detail/cuda/driver.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The timeout of a wait for the GPU. One is needed because a kernel may be waiting for the host.
inline std::chrono::milliseconds gpu_timeout() {
  constexpr long max_ms = longest_wait.count();
  const char* text = std::getenv("AUTOKERNEL_WAIT_MS");
  char* end = nullptr;
  const long wanted = text != nullptr ? std::strtol(text, &end, 10) : 0;
  return std::chrono::milliseconds(wanted > 0 && *end == '\0' ? std::min(wanted, max_ms) : max_ms);
}

/// The timeout for the rest of a wait. Never zero, or an idle GPU would be reported as busy.
inline std::chrono::milliseconds time_left(Deadline deadline, std::chrono::milliseconds timeout) {
  return std::max(
      std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now()),
      timeout / 20);
}

constexpr const char* gpu_was_busy = "the GPU was still busy after ";

inline bool is_still_busy(const std::string& failure) {
  return failure.rfind(gpu_was_busy, 0) == 0;
}

inline std::string still_busy(std::chrono::milliseconds timeout) {
  const auto ms = timeout.count();
  const bool in_seconds = ms % 1000 == 0;
  return fmt::format("{}{} {}. Let it finish first", gpu_was_busy, in_seconds ? ms / 1000 : ms,
                     in_seconds ? "s" : "ms");
}

/// Empty if none of the calls failed.
inline std::string wait_failure(const DriverCalls& call) {
  return call.ok() ? "" : call.failure() + ". If a kernel faulted, find it with compute-sanitizer";
}

/// Waits for the current context's work by calling cuMemFree, which synchronizes implicitly. Stream
/// captures stay intact, but the wait cannot be abandoned, and it blocks other threads' launches
/// and copies. Returns false on failure.
inline bool wait_by_freeing(const Driver& driver) {
  constexpr std::size_t page_bytes = std::size_t{2} << 20U;  // a page that nothing else shares
  DeviceAddress page = 0;
  return driver.allocate(&page, page_bytes) == 0 && driver.deallocate(page) == 0;
}

constexpr const char* stream_is_capturing = "a stream was being captured. End the capture first";

/// Waits for the work submitted to `context` so far, without blocking other threads. Beginning the
/// wait invalidates any capture in progress, so the caller passes `no_new_captures` locked; it is
/// unlocked once the wait has begun. Returns an empty string, or the cause and remedy of a failure.
inline std::string wait_by_event(const Driver& driver, Handle context,
                                 std::chrono::milliseconds timeout,
                                 std::unique_lock<CaptureBlocker>& no_new_captures) {
  DriverCalls call(driver);
  Handle event = nullptr;
  int capture = 0;
  if (!call(driver.set_context, context)) return wait_failure(call);
  // This finds only the captures on blocking streams.
  if (driver.is_capturing(nullptr, &capture) == cu::capture_implicit) return stream_is_capturing;
  if (!call(driver.create_event, &event, cu::untimed_event)) return wait_failure(call);

  const Deadline deadline = deadline_in(timeout);
  const bool can_poll = driver.record_context(context, event) == 0;
  if (!can_poll) no_new_captures.mutex()->expire_after(timeout);
  int status = can_poll ? driver.query_event(event) : driver.synchronize_context();
  no_new_captures.unlock();
  if (status == cu::not_ready)
    poll_until(deadline, [&] { return (status = driver.query_event(event)) != cu::not_ready; });
  driver.destroy_event(event);
  if (status == cu::not_ready) return still_busy(timeout);
  call.check("waiting for the GPU", status);
  return wait_failure(call);
}

/// Creates a graph and returns its number, or 0 if that cannot be read. The driver numbers a
/// process's graphs from 1, including captured ones, so the number shows whether the application
/// has made any. A capture of our own would give the number more simply, but would make another
/// thread's cudaDeviceSynchronize fail.
inline unsigned long new_graph_number(const Driver& driver) {
  Handle graph = nullptr;
  if (driver.create_graph(&graph, 0) != 0) return 0;
  char text[128] = {};
  if (const int file = memfd_create("autokernel", MFD_CLOEXEC); file >= 0) {
    const std::string path = fmt::format("/proc/self/fd/{}", file);
    const bool is_read = driver.print_graph(graph, path.c_str(), 0) == 0 &&
                         pread(file, text, sizeof text - 1, 0) > 0;
    if (!is_read) text[0] = '\0';
    close(file);
  }
  driver.destroy_graph(graph);
  constexpr char prefix[] = "subgraph cluster_";
  const char* found = std::strstr(text, prefix);
  return found != nullptr ? std::strtoul(found + sizeof prefix - 1, nullptr, 10) : 0;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
