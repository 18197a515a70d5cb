// Subscribes to CUPTI, which allows one tool at a time, and unsubscribes from it.
#pragma once

#include <autokernel/detail/base/clock.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/cupti/api.hpp>
#include <autokernel/detail/cupti/api_calls.hpp>
#include <autokernel/detail/process/process_state.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class AK_DETAIL_PER_OBJECT Subscription {
 public:
  [[nodiscard]] const cupti::Api& api() const { return api_; }

  /// Returns an empty string, or the cause and remedy of a failure. After a failure, call `close`.
  /// The records are still off.
  std::string open(cupti::Callback callback, cupti::BufferRequest request,
                   cupti::BufferReturn give_back) {
    if (api_.library == nullptr) {
      return "CUPTI (libcupti.so.13 or .12) was not found. Install the CUDA Toolkit's cuda-cupti "
             "package, or add its folder to LD_LIBRARY_PATH.";
    }
    // The handle is still set if the last unsubscribe failed.
    if (handle_ != nullptr) api_.unsubscribe(handle_);
    char holder[128] = {};
    cupti::SubscriberParameters parameters{sizeof parameters, "autokernel", holder,
                                           sizeof holder - 1};
    int status = api_.subscribe_named(&handle_, callback, nullptr, &parameters);
    if (status == missing_function) status = api_.subscribe(&handle_, callback, nullptr);
    if (status != 0) handle_ = nullptr;
    if (status == cupti::held_by_another) {
      // A tool that gives no name, such as torch.profiler, appears as "CUPTI for <not provided>".
      const bool is_named = holder[0] != '\0' && std::strchr(holder, '<') == nullptr;
      return fmt::format("CUPTI is held by {}. Run without that tool to get times.",
                         is_named ? holder : "another tool");
    }
    if (status != 0) return failed(api_.subscribe.name(), status);
    if (another_tool_traces())
      return "CUPTI is in use by another tool, such as torch.profiler. Run without that tool to "
             "get times.";
    return enable(request, give_back);
  }

  /// Whether another tool has redirected the activity records. Their callbacks are process-wide,
  /// and a tool can replace them without subscribing. torch.profiler does so, and replaces the
  /// timestamp callback too, which is how we notice.
  [[nodiscard]] bool has_lost_records() const { return can_check_clock_ && !has_our_clock(); }

  [[nodiscard]] bool has_cuda_12_8_records() const {
    return version_ >= cupti::version_of_cuda_12_8;
  }

  /// Whether the records' timestamps come from `steady_ns`. Thread-safe.
  [[nodiscard]] bool shares_clock() const {
    return clock_status_.load(std::memory_order_relaxed) == 0;
  }

  /// The warning for when they do not.
  [[nodiscard]] std::string clock_failure() const {
    return "The wall time and the time that the GPU waited for the host are unknown, and a "
           "timeline's kernels do not line up with its ranges: " +
           failed(api_.set_clock.name(), clock_status_);
  }

  /// Returns a failure, or an empty string. Leaves the records alone if another tool has them.
  std::string switch_records(bool on) {
    if (has_lost_records()) return {};
    if (!on) {  // kernels last: see `Tracer::set_paused`
      for (std::size_t i = std::size(record_kinds); i-- != 0;)
        api_.disable_records(record_kinds[i]);
      return {};
    }
    for (const std::uint32_t kind : record_kinds) {
      if (const int status = api_.enable_records(kind); status != 0)
        return failed(api_.enable_records.name(), status);
    }
    return {};
  }

  /// Turning them on also gives a record of each context that already exists.
  void switch_context_records(bool on) {
    if (!has_cuda_12_8_records()) return;
    on ? api_.enable_and_dump(cupti::context_kind) : api_.disable_records(cupti::context_kind);
  }

  /// Whether `open` claimed the records, and no other tool has taken them since.
  [[nodiscard]] bool has_records() const { return has_records_ && !has_lost_records(); }

  /// Turn the records off and flush them first. Does not call cuptiFinalize, which races with other
  /// threads' CUDA calls.
  void close() {
    if (handle_ == nullptr) return;
    has_records_ = false;
    can_check_clock_ = false;
    if (api_.unsubscribe(handle_) == 0) handle_ = nullptr;
  }

 private:
  // If only kernel records are enabled, CUPTI silently loses those of graphs that contain copies.
  static constexpr std::uint32_t record_kinds[] = {cupti::kernel_kind, cupti::copy_kind,
                                                   cupti::memset_kind, cupti::peer_copy_kind};

  /// An older CUPTI may reject callback ids above this one.
  static constexpr std::uint32_t last_hook_of_cuda_12_0 = 696;

  static std::uint64_t clock() {
    clock_was_read = true;
    return steady_ns();
  }

  /// Reads a timestamp through CUPTI, to see whether it still calls `clock`.
  [[nodiscard]] bool has_our_clock() const {
    clock_was_read = false;
    std::uint64_t time_ns = 0;
    return api_.read_clock(&time_ns) != 0 || clock_was_read;
  }

  /// CUPTI has no query for this, but it refuses serial tracing while concurrent tracing is on.
  [[nodiscard]] bool another_tool_traces() const {
    if (has_our_clock()) return false;
    const int status = api_.enable_records(cupti::serial_kernel_kind);
    if (status == 0) api_.disable_records(cupti::serial_kernel_kind);
    return status == cupti::not_compatible;
  }

  /// These callbacks give a copy the step and the range that issued it, and time the ApiCalls.
  void enable_transfer_callbacks() {
    if (transfer_ids_.empty()) find_transfer_ids();
    for (const std::uint32_t id : transfer_ids_)
      api_.enable_callback(1, handle_, cupti::driver_domain, id);
  }

  void find_transfer_ids() {
    constexpr std::uint32_t max_ids = 2048;
    for (std::uint32_t id = 1; id < max_ids; ++id) {
      const char* name = nullptr;
      if (api_.callback_name(cupti::driver_domain, id, &name) != 0 || name == nullptr) continue;
      if (std::strncmp(name, "cuMemset", 8) == 0 || api_kind_of(name) != ApiKind::none)
        transfer_ids_.push_back(id);
    }
  }

  [[nodiscard]] std::string failed(const char* call, int status) const {
    return api_.failure_text(call, status) +
           ". Check that CUPTI is no newer than the driver, and supports this GPU.";
  }

  std::string enable(cupti::BufferRequest request, cupti::BufferReturn give_back) {
    for (const cupti::Hook& hook : cupti::hooks) {
      const int status = api_.enable_callback(1, handle_, cupti::driver_domain, hook.id);
      if (status != 0 && hook.id <= last_hook_of_cuda_12_0)
        return failed(api_.enable_callback.name(), status);
    }
    for (const std::uint32_t event :
         {cupti::context_created, cupti::context_destroying, cupti::module_unloading,
          cupti::node_created, cupti::node_destroying, cupti::node_cloned}) {
      const int status = api_.enable_callback(1, handle_, cupti::resource_domain, event);
      if (status != 0) return failed(api_.enable_callback.name(), status);
    }
    if (load_shared(process_state().interceptor) != nullptr)
      api_.enable_callback(1, handle_, cupti::resource_domain, cupti::module_loaded);
    api_.enable_callback(1, handle_, cupti::state_domain, cupti::fatal_error);
    enable_transfer_callbacks();
    std::uint32_t version = 0;
    version_ = api_.version(&version) == 0 ? version : 0;
    has_records_ = true;
    clock_status_ = api_.set_clock(clock);
    can_check_clock_ = has_our_clock();
    const int status = api_.set_buffers(request, give_back);
    return status != 0 ? failed(api_.set_buffers.name(), status) : "";
  }

  static inline thread_local bool clock_was_read = false;

  cupti::Api api_;
  Handle handle_ = nullptr;
  std::vector<std::uint32_t> transfer_ids_;  ///< callback ids of the copies, memsets and ApiCalls
  std::atomic<int> clock_status_{0};
  std::atomic<std::uint32_t> version_{0};
  std::atomic<bool> can_check_clock_{false};
  bool has_records_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
