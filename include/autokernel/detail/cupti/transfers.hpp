// Matches each copy or memset record with the call that issued it, which gives its step and its
// range.
#pragma once

#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/cupti/api.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/detail/process/observers.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string_view>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Not thread-safe.
class TransferTracker {
 public:
  explicit TransferTracker(const Observers& observers) : observers_(observers) {}

  /// Call it for a copy, a memset or a graph launch. Each may produce any number of records.
  void called(std::uint32_t correlation, std::uint64_t time_ns, RangeId range) {
    called_ns_[correlation] = time_ns;
    if (range != no_range) ranges_[correlation] = range;
    calls_.push_back(correlation);
    if (calls_.size() <= max_calls) return;
    called_ns_.erase(calls_.front());
    ranges_.erase(calls_.front());
    calls_.pop_front();
  }

  void record(const cupti::TransferRecord& record) const {
    const bool is_peer_copy = record.kind == cupti::peer_copy_kind;
    send({sizeof(TransferEvent), cupti::transfer_name(record), record.bytes, record.start,
          record.end, record.device, record.stream, 0, std::max<std::uint64_t>(record.copies, 1),
          no_range, cupti::is_pageable(record)},
         is_peer_copy ? record.peer_correlation : record.correlation);
  }

  /// The driver runs some small copies and memsets of a graph as internal kernels, such as
  /// memcpy32_post, and CUPTI may report those. Records one as a transfer of 0 bytes. Returns false
  /// if `record` is an ordinary kernel.
  [[nodiscard]] bool record_if_transfer(const cupti::KernelRecord& record) const {
    const std::string_view name =
        record.graph_node != 0 && record.name != nullptr ? record.name : "";
    const std::string_view verb = name.substr(0, 6);
    if (verb != "memcpy" && verb != "memset") return false;
    const std::size_t digits_end = std::min(name.find_first_not_of("0123456789", 6), name.size());
    if (digits_end == 6 || (digits_end != name.size() && name.substr(digits_end) != "_post"))
      return false;
    send({sizeof(TransferEvent), verb == "memset" ? "memset" : "memcpy", 0, record.start,
          record.end, record.device, record.stream, 0, 1},
         record.correlation);
    return true;
  }

 private:
  static constexpr std::size_t max_calls = std::size_t{1} << 15U;

  void send(TransferEvent event, std::uint32_t correlation) const {
    if (const auto found = called_ns_.find(correlation); found != called_ns_.end())
      event.called_ns = found->second;
    if (const auto found = ranges_.find(correlation); found != ranges_.end())
      event.range = static_cast<RangeId>(found->second);
    observers_.notify(&Observer::transfer, &event);
  }

  const Observers& observers_;
  IntegerMap called_ns_;             ///< by correlation id
  IntegerMap ranges_;                ///< the same
  std::deque<std::uint32_t> calls_;  ///< oldest first
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
