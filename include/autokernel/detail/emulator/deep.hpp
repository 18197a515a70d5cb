// The emulator's probes under AUTOKERNEL_DEEP. They do not change the order in which threads run.
//
// No name here is defined differently without the switch, so such files link with any others.
#pragma once

#include <autokernel/detail/device/addresses.hpp>
#include <autokernel/detail/device/request_row.hpp>
#include <autokernel/detail/emulator/block.hpp>
#include <autokernel/detail/emulator/counts.hpp>
#include <autokernel/detail/emulator/spaces.hpp>
#include <autokernel/detail/emulator/warp_log.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/detail/process/process_state.hpp>

#include <cstdint>
#include <memory>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail::emulator {

/// A worker thread's state for AUTOKERNEL_DEEP. Like the worker, it lives for one launch.
class DeepWorker {
 public:
  DeepWorker() = default;
  DeepWorker(const DeepWorker&) = delete;
  DeepWorker& operator=(const DeepWorker&) = delete;

  ~DeepWorker() {
    for (WarpLog& log : logs_) log.flush();
  }

  CountEvent& counts_of(unsigned counter, const char* text) {
    CountEvent*& cached = cache_[counter % 256];
    if (cached != nullptr && cached->text == text) return *cached;
    CountEvent fresh{};
    fresh.share = request_share;
    fresh.text = text;
    const auto [at, is_new] = running_counts->requests.try_emplace(text, fresh);
    if (is_new) spaces_.find_shared_memory();
    return *(cached = &at->second);
  }

  /// The running warp's log. Also flushes the previous warp's log if that warp has exited.
  WarpLog& log() {
    const unsigned warp = running_block->warp_number();
    if (warp != latest_) logs_[latest_].flush_if_synced(running_block->sync_count_of(latest_));
    latest_ = warp;
    logs_[warp].flush_if_synced(running_block->sync_count_of(warp));
    return logs_[warp];
  }

  [[nodiscard]] const Spaces& spaces() const { return spaces_; }

 private:
  WarpLog logs_[32];
  unsigned latest_ = 0;
  CountEvent* cache_[256] = {};
  Spaces spaces_;
};

/// Call this only in a kernel. Each shared object has its own copy, because using it makes the
/// loader allocate the object's other thread-locals too, which include its `__shared__` variables.
AK_DETAIL_PER_OBJECT inline DeepWorker& deep_worker() {
  static thread_local const auto worker = std::make_unique<DeepWorker>();
  return *worker;
}

struct DeepProbe {
  Probe plain;

  bool element(bool on, ElementSize size) const {
    request({nullptr, on ? 1U : 0U}, size);
    return on;
  }

  AK_DETAIL_PER_OBJECT __attribute__((noinline)) void request(Access access,
                                                              ElementSize size) const {
    plain.element(access.on != 0, size);
    if (running_counts == nullptr) return;
    DeepWorker& worker = deep_worker();
    CountEvent& counts = worker.counts_of(plain.counter, plain.text);
    worker.log().pass(
        counts, running_block->lane(), access.on != 0, worker.spaces().of(access.address),
        reinterpret_cast<std::uintptr_t>(access.address), element_bytes(size.fixed + size.given));
  }
};

}  // namespace detail::emulator

namespace detail {

template <>
class LoopGuard<emulator::DeepProbe> {
 public:
  explicit LoopGuard(const emulator::DeepProbe& probe) : probe_(probe.plain) {
    if (emulator::running_counts == nullptr) return;
    emulator::DeepWorker& worker = emulator::deep_worker();
    counts_ = &worker.counts_of(probe_.counter, probe_.text);
    log_ = &worker.log();
    lane_ = emulator::running_block->lane();
    lane_entry_ = log_->enter(*counts_, lane_);
  }

  ~LoopGuard() {
    probe_.loop(trips_);
    if (log_ != nullptr) log_->leave(*counts_, lane_entry_, lane_, trips_);
  }

  LoopGuard(const LoopGuard&) = delete;
  LoopGuard& operator=(const LoopGuard&) = delete;

  void trip() {
    ++trips_;
    if (log_ != nullptr) log_->begin_trip(lane_entry_, lane_, trips_);
  }

 private:
  emulator::Probe probe_;
  u64 trips_ = 0;
  CountEvent* counts_ = nullptr;
  emulator::WarpLog* log_ = nullptr;
  emulator::WarpLog::LaneEntry lane_entry_{};
  unsigned lane_ = 0;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END

#undef AK_DETAIL_PROBE
#define AK_DETAIL_PROBE(counter, text)        \
  ::autokernel::detail::emulator::DeepProbe { \
    {                                         \
      counter, text "\0" __BASE_FILE__        \
    }                                         \
  }
