// Waits for a context by unloading an empty module, which was loaded earlier while it was idle.
// cuModuleUnload returns only when the context's kernels have finished. It is the only wait that
// invalidates no stream capture, blocks no other thread and can be abandoned.
#pragma once

#include <autokernel/detail/cuda/blockers.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cuda/helper_thread.hpp>
#include <autokernel/detail/cuda/waits.hpp>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Call its functions on a helper thread, with `context` current.
class DummyModules {
 public:
  static constexpr std::size_t capacity = 256;

  explicit DummyModules(const Driver& driver) : driver_(driver) {}

  [[nodiscard]] std::size_t count(Handle context) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return pool_of(context).modules.size();
  }

  /// Uses up one module. Returns an empty string on success, the cause and remedy on failure, or
  /// nullopt without waiting if no more than `reserved` modules are left.
  std::optional<std::string> wait(Handle context, std::chrono::milliseconds timeout,
                                  std::size_t reserved) {
    const Deadline deadline = deadline_in(timeout);
    std::unique_lock<std::mutex> lock(mutex_);
    const std::shared_ptr<const Status> earlier = pool_of(context).last_unload;
    lock.unlock();
    // Wait for the previous unload, so that an endless kernel ties up only one module and thread.
    if (earlier && !poll_until(deadline, [&] { return *earlier != cu::not_ready; }))
      return still_busy(timeout);

    lock.lock();
    Pool& pool = pool_of(context);
    if (pool.modules.size() <= reserved) return std::nullopt;
    Handle module = pool.modules.back();
    pool.modules.pop_back();
    const auto status = std::make_shared<Status>(0);
    pool.last_unload = status;
    lock.unlock();
    const auto unload = [&driver = driver_, context, module, status] {
      *status = cu::not_ready;
      const int failure = driver.set_context(context);
      *status = failure != 0 ? failure : driver.unload_module(module);
    };
    if (!run_on_helper_thread(driver_, time_left(deadline, timeout), unload))
      return still_busy(timeout);
    DriverCalls call(driver_);
    call.check("waiting for the GPU", *status);
    return wait_failure(call);
  }

  /// Loading waits for all kernels and blocks other threads, so call it only while the GPU is idle.
  void refill(Handle context) {
    const std::lock_guard<std::mutex> lock(mutex_);
    Pool& pool = pool_of(context);
    DriverCalls call(driver_);
    if (pool.sentinel.address == 0) pool.sentinel = call.allocate(1);
    // If the module had a variable, unloading it would block other threads, as cuMemFree does.
    constexpr const char* empty = ".version 7.0\n.target sm_50\n.address_size 64\n";
    // A load takes 20 us, or 5 ms without the driver's cache of compiled PTX, so limit the time.
    constexpr std::size_t min_loads = 8;
    Deadline deadline = Deadline::max();
    Handle module = nullptr;
    for (std::size_t loaded = 0; pool.modules.size() < capacity; ++loaded) {
      if (loaded >= min_loads && std::chrono::steady_clock::now() > deadline) break;
      if (!call(driver_.load_module, &module, empty)) break;
      pool.modules.push_back(module);
      if (loaded == 0) deadline = deadline_in(std::chrono::milliseconds(20));
    }
  }

 private:
  using Status = std::atomic<int>;  ///< of an unload; `not_ready` until the call returns

  struct Pool {
    std::vector<Handle> modules;
    std::shared_ptr<const Status> last_unload;
    Allocation sentinel;  ///< shows whether the context is still the same
  };

  Pool& pool_of(Handle context) {
    Pool& pool = pools_[context];
    if (pool.sentinel.address != 0 && !driver_.exists(pool.sentinel)) pool = {};
    return pool;
  }

  const Driver& driver_;
  std::mutex mutex_;
  std::unordered_map<Handle, Pool> pools_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
