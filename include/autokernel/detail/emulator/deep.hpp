// The emulator's macros under AUTOKERNEL_DEEP. They change no thread's turn.
//
// No name here has another meaning without the switch, so such files link with any others.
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

/// Lives as long as its worker, and so for one launch.
class DeepWorker {
 public:
  DeepWorker() = default;
  DeepWorker(const DeepWorker&) = delete;
  DeepWorker& operator=(const DeepWorker&) = delete;

  ~DeepWorker() {
    for (WarpLog& log : logs_) log.synchronize();
  }

  CountEvent& counts_of(unsigned counter, const char* text) {
    CountEvent*& recent = recent_[counter % 256];
    if (recent != nullptr && recent->text == text) return *recent;
    const CountEvent fresh{0, request_share, text, {}, 0, 0, 0};
    const auto [at, is_new] = running_tally->requests.try_emplace(text, fresh);
    if (is_new) spaces_.look_around();
    return *(recent = &at->second);
  }

  /// The running thread's. That of the warp before is let go of if that has ended.
  WarpLog& log() {
    const unsigned warp = running_block->warp_number();
    if (warp != latest_) logs_[latest_].catch_up(running_block->meetings_of(latest_));
    latest_ = warp;
    logs_[warp].catch_up(running_block->meetings_of(warp));
    return logs_[warp];
  }

  [[nodiscard]] const Spaces& spaces() const { return spaces_; }

 private:
  WarpLog logs_[32];
  unsigned latest_ = 0;
  CountEvent* recent_[256] = {};
  Spaces spaces_;
};

/// Only in a kernel. Each shared object has its own: using it makes the loader hand out the
/// object's `__shared__` variables too.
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
    if (running_tally == nullptr) return;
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
    if (emulator::running_tally == nullptr) return;
    emulator::DeepWorker& worker = emulator::deep_worker();
    counts_ = &worker.counts_of(probe_.counter, probe_.text);
    log_ = &worker.log();
    lane_ = emulator::running_block->lane();
    ticket_ = log_->enter(*counts_, lane_);
  }

  ~LoopGuard() {
    probe_.loop(trips_);
    if (log_ != nullptr) log_->leave(*counts_, ticket_, lane_, trips_);
  }

  LoopGuard(const LoopGuard&) = delete;
  LoopGuard& operator=(const LoopGuard&) = delete;

  void trip() {
    ++trips_;
    if (log_ != nullptr) log_->begin_trip(ticket_, lane_, trips_);
  }

 private:
  emulator::Probe probe_;
  u64 trips_ = 0;
  CountEvent* counts_ = nullptr;
  emulator::WarpLog* log_ = nullptr;
  emulator::WarpLog::Ticket ticket_{};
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
