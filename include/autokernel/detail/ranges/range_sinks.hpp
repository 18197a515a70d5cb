// Sends a range to its sinks: the recorder, an NVTX tool and the listeners.
#pragma once

#include <autokernel/detail/process/listeners.hpp>
#include <autokernel/detail/process/process_state.hpp>
#include <autokernel/detail/process/recorder_api.hpp>
#include <autokernel/detail/ranges/nvtx.hpp>
#include <autokernel/detail/ranges/range_key.hpp>
#include <autokernel/ops/tensor_meta.hpp>

#include <cstddef>
#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The sinks that were active when a range opened. The same ones receive its end, even if they have
/// become inactive since.
class RangeSinks {
 public:
  /// False if `gather()` is certain to find no sink. These few loads are the whole cost of a range
  /// while nothing is recording.
  AK_DETAIL_PER_OBJECT static bool may_exist() {
    const ProcessState* shared = load_shared(state_without_nvtx);
    return shared == nullptr ||
           (load_shared(shared->recording) |
            reinterpret_cast<std::uintptr_t>(load_shared(shared->listeners))) != 0;
  }

  /// Finds the active sinks. Call it first, since the members are otherwise uninitialized.
  AK_DETAIL_PER_OBJECT AK_DETAIL_ALWAYS_INLINE void gather() {
    const ProcessState& shared = process_state();
    recorder_ = load_shared(shared.recording) != 0 ? load_shared(shared.recorder) : nullptr;
    nvtx_ = nullptr;
    listeners_ = 0;
    if (load_shared(state_without_nvtx) == nullptr || load_shared(shared.listeners) != nullptr) {
      find_others();
    }
  }

  [[nodiscard]] bool empty() const {
    return recorder_ == nullptr && nvtx_ == nullptr && listeners_ == 0;
  }

  /// Must not be called if `empty()`.
  void push(const RangeKey& key) {
    if (nvtx_ != nullptr || listeners_ != 0) return push_with_name(key);
    token_ = recorder_->open_range(key.data(), key.size());
  }

  __attribute__((noinline)) void pop() const {
    if (nvtx_ != nullptr || listeners_ != 0) pop_others();
    if (recorder_ == nullptr) return static_cast<void>(--unrecorded_ranges);
    recorder_->close_range(token_);
  }

 private:
  AK_DETAIL_PER_OBJECT __attribute__((noinline)) void find_others() {
    nvtx_ = nvtx_domain();
    listeners_ = active_listeners();
  }

  __attribute__((noinline)) void pop_others() const {
    for_each_listener(listeners_, [](const ListenerApi& listener) { listener.pop(); });
    if (nvtx_ != nullptr) nvtx_->api->pop(nvtx_->handle);
  }

  /// The recorder needs only the key, so the name is formatted only for NVTX and the listeners.
  __attribute__((noinline)) void push_with_name(const RangeKey& key) {
    NameBuffer name;
    format_key(name, key.data(), key.size());
    const std::size_t size = name.size();
    name.push_back('\0');
    if (recorder_ != nullptr) {
      token_ = recorder_->open_range(key.data(), key.size());
    } else {
      ++unrecorded_ranges;
    }
    if (nvtx_ != nullptr) nvtx_->api->push(nvtx_->handle, name.data());
    for_each_listener(listeners_,
                      [&](const ListenerApi& listener) { listener.push(name.data(), size); });
  }

  const RecorderApi* recorder_;
  std::uint64_t token_;
  const NvtxDomain* nvtx_;
  ListenerSet listeners_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
