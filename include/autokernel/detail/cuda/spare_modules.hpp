// Empty modules, loaded while a context is idle so that unloading one can wait for it later. That
// is the only wait that breaks no capture, holds up no other thread and can be given up.
#pragma once

#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/cuda/gates.hpp>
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
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Call these aside, with `context` current.
class SpareModules {
 public:
  static constexpr std::size_t capacity = 256;

  explicit SpareModules(const Driver& driver) : driver_(driver) {}

  [[nodiscard]] std::size_t count(Handle context) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return pool_of(context).modules.size();
  }

  /// Returns as `wait_by_event` does, or nothing if only `reserved` modules are left.
  std::optional<std::string> wait(Handle context, std::chrono::milliseconds timeout,
                                  std::size_t reserved) {
    const Deadline deadline = deadline_in(timeout);
    std::unique_lock<std::mutex> lock(mutex_);
    const std::shared_ptr<const Status> earlier = pool_of(context).latest;
    lock.unlock();
    // So a kernel that never ends costs one module, and one thread.
    if (earlier && !poll_until(deadline, [&] { return *earlier != cu::not_ready; }))
      return still_busy(timeout);

    lock.lock();
    Pool& pool = pool_of(context);
    if (pool.modules.size() <= reserved) return std::nullopt;
    Handle module = pool.modules.back();
    pool.modules.pop_back();
    const auto status = std::make_shared<Status>(0);
    pool.latest = status;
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

  /// This waits for every kernel, and holds up other threads meanwhile.
  void refill(Handle context) {
    const std::lock_guard<std::mutex> lock(mutex_);
    Pool& pool = pool_of(context);
    DriverCalls call(driver_);
    if (pool.witness == 0) {
      call(driver_.allocate, &pool.witness, std::size_t{1});
      call(driver_.pointer_attribute, &pool.id, cu::buffer_id_attribute, pool.witness);
    }
    // With a variable in it, unloading would hold up other threads as freeing does.
    constexpr const char* empty = ".version 7.0\n.target sm_50\n.address_size 64\n";
    // A load takes 20 us, but 5 ms without the driver's cache of compiled PTX.
    constexpr std::size_t least = 8;
    Deadline deadline = Deadline::max();
    Handle module = nullptr;
    for (std::size_t loaded = 0; pool.modules.size() < capacity; ++loaded) {
      if (loaded >= least && std::chrono::steady_clock::now() > deadline) break;
      if (!call(driver_.load_module, &module, empty)) break;
      pool.modules.push_back(module);
      if (loaded == 0) deadline = deadline_in(std::chrono::milliseconds(20));
    }
  }

 private:
  using Status = std::atomic<int>;  ///< of an unloading: `not_ready` until it has returned

  struct Pool {
    std::vector<Handle> modules;
    std::shared_ptr<const Status> latest;
    DeviceAddress witness = 0;  ///< goes with the context, whose handles are then used again
    unsigned long long id = 0;  ///< the witness's, which is never used again
  };

  Pool& pool_of(Handle context) {
    Pool& pool = pools_[context];
    unsigned long long id = 0;
    if (pool.witness != 0 &&
        (driver_.pointer_attribute(&id, cu::buffer_id_attribute, pool.witness) != 0 ||
         id != pool.id)) {
      pool = {};
    }
    return pool;
  }

  const Driver& driver_;
  std::mutex mutex_;
  std::unordered_map<Handle, Pool> pools_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
