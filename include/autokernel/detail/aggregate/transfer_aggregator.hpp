// Adds up copies and memsets, or ApiCalls, by kind and by range.
#pragma once

#include <autokernel/detail/aggregate/kernel_aggregator.hpp>
#include <autokernel/detail/aggregate/range_aggregator.hpp>
#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Its memory is bounded by the number of ranges, since there are only a few kinds.
class TransferAggregator {
 public:
  void add(const TransferEvent& event) {
    std::size_t kind = 0;
    while (kind < kinds_.size() && kinds_[kind].kind != event.kind) ++kind;
    if (kind == kinds_.size()) {
      Transfer transfer;
      transfer.kind = event.kind;
      kinds_.push_back(transfer);
    }
    std::vector<TransferSplit>& splits = kinds_[kind].splits;
    const std::uint64_t key = (2 * kind + (event.is_pageable ? 1 : 0)) << 32U | event.range;
    const auto [at, is_new] = positions_.try_emplace(key, splits.size());
    TransferSplit& split = is_new ? splits.emplace_back() : splits[at->second];
    split.pageable = event.is_pageable;
    split.bytes += event.bytes;
    const std::optional<std::uint64_t> time = duration_of(event);
    for (std::uint64_t i = 0; i < event.count; ++i)
      add_call(split, time ? std::optional((*time + i) / event.count) : std::nullopt);
  }

  /// In the order of their kinds' names.
  [[nodiscard]] std::vector<Transfer> transfers(const RangeAggregator& ranges) const {
    std::vector<Transfer> kinds = kinds_;
    for (const auto& [key, position] : positions_) {
      Transfer& transfer = kinds[key >> 33U];
      TransferSplit& split = transfer.splits[position];
      ranges.name(split, static_cast<RangeId>(key));
      transfer.bytes += split.bytes;
      detail::add(transfer, split);
    }
    std::vector<Transfer> sorted;
    const auto by_kind = [&](std::size_t at) -> const std::string& { return kinds[at].kind; };
    for (const std::size_t at : positions_by(kinds.size(), by_kind)) sorted.push_back(kinds[at]);
    return sorted;
  }

 private:
  std::vector<Transfer> kinds_;  ///< only their splits have totals
  IntegerMap positions_;         ///< among a kind's splits, by kind, pageable memory and range
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
