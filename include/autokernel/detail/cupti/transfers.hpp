// Matches each copy or memset record with the call that issued it, whose time gives its step.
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
  void called(std::uint32_t correlation, std::uint64_t time_ns) {
    called_ns_[correlation] = time_ns;
    calls_.push_back(correlation);
    if (calls_.size() <= max_calls) return;
    called_ns_.erase(calls_.front());
    calls_.pop_front();
  }

  void record(const cupti::TransferRecord& record) const {
    const bool is_peer_copy = record.kind == cupti::peer_copy_kind;
    send({sizeof(TransferEvent), cupti::transfer_name(record), record.bytes, record.start,
          record.end, record.device, record.stream,
          called_ns(is_peer_copy ? record.peer_correlation : record.correlation),
          std::max<std::uint64_t>(record.copies, 1)});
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
          record.end, record.device, record.stream, called_ns(record.correlation), 1});
    return true;
  }

 private:
  static constexpr std::size_t max_calls = std::size_t{1} << 15U;

  [[nodiscard]] std::uint64_t called_ns(std::uint32_t correlation) const {
    const auto found = called_ns_.find(correlation);
    return found != called_ns_.end() ? found->second : 0;
  }

  void send(const TransferEvent& event) const { observers_.notify(&Observer::transfer, &event); }

  const Observers& observers_;
  IntegerMap called_ns_;             ///< by correlation id
  std::deque<std::uint32_t> calls_;  ///< oldest first
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
