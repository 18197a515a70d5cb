// Folds a window's kernels and copies into statistics as they arrive.
#pragma once

#include <autokernel/detail/aggregate/busy_time.hpp>
#include <autokernel/detail/aggregate/idle_time.hpp>
#include <autokernel/detail/aggregate/lookup_cache.hpp>
#include <autokernel/detail/aggregate/range_aggregator.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/names/demangle.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A row: one kernel under one stack of ranges on one device.
struct KernelRow {
  std::uint32_t kernel;  ///< see KernelAggregator::name
  RangeId range;
  std::uint32_t device;

  bool operator<(const KernelRow& other) const {
    return std::tie(kernel, range, device) < std::tie(other.kernel, other.range, other.device);
  }
  bool operator==(const KernelRow& other) const {
    return kernel == other.kernel && range == other.range && device == other.device;
  }
};

class KernelAggregator {
 public:
  /// `keeps_waits` measures the gaps before kernels, which mean nothing under `per_launch`.
  explicit KernelAggregator(std::size_t max_rows, bool keeps_waits = false)
      : max_rows_(max_rows), keeps_waits_(keeps_waits) {}

  void launched(std::int64_t kernels) { announced_ += kernels; }
  void dropped(std::uint64_t records) { ledger_.dropped += records; }

  KernelRow add(const KernelEvent& event) {
    auto& [row, timing] = entry_of({number_of(event.name), event.range, event.device});
    merged_ |= row.range == other_range;
    const std::optional<std::uint64_t> time = duration(event.start_ns, event.end_ns);
    add_call(timing, time);
    if (time) {
      Device& device = devices_[event.device];
      device.busy.add(event.start_ns, event.end_ns);
      if (keeps_waits_)
        device.idle.add(event.start_ns, event.end_ns, event.called_ns, timing.number);
      detail::add(timing.setups, setup_of(event, *time), most_setups);
    }
    ++(time ? ledger_.timed : ledger_.untimed);
    if (!event.announced) ++ledger_.unverified;
    return row;
  }

  void add(const TransferEvent& event) {
    Transfer& transfer = transfers_[event.kind];
    const std::optional<std::uint64_t> time = duration(event.start_ns, event.end_ns);
    for (std::uint64_t i = 0; i < event.count; ++i)
      add_call(transfer, time ? std::optional((*time + i) / event.count) : std::nullopt);
    if (time && keeps_waits_) devices_[event.device].idle.add(event.start_ns, event.end_ns, 0, 0);
    transfer.bytes += event.bytes;
  }

  void set_local_memory(std::string_view mangled, std::uint32_t bytes) {
    const auto known = by_mangled_.find(mangled);
    if (known == by_mangled_.end()) return;
    const auto end = rows_.lower_bound({known->second + 1, 0, 0});
    for (auto row = rows_.lower_bound({known->second, 0, 0}); row != end; ++row)
      row->second.local_bytes = bytes;
  }

  [[nodiscard]] const std::string& name(std::uint32_t kernel) const { return names_[kernel]; }

  /// The inverse of `name`, if that kernel has run.
  [[nodiscard]] std::optional<std::uint32_t> find(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? std::optional(found->second) : std::nullopt;
  }

  /// Whether any kernel or range went into "other".
  [[nodiscard]] bool merged() const { return merged_; }

  [[nodiscard]] std::vector<Kernel> kernels(const RangeAggregator& ranges) const {
    std::vector<Kernel> kernels(names_.size());
    for (const auto& [row, timing] : rows_) {
      Kernel& kernel = kernels[row.kernel];
      if (kernel.splits.empty()) kernel.name = names_[row.kernel];
      detail::add(kernel, timing);
      kernel.splits.push_back(
          {timing, ranges.name(row.range), ranges.parents(row.range), row.device, timing.setups});
      for (LaunchSetup& setup : kernel.splits.back().setups) setup.local_bytes = timing.local_bytes;
      const auto device = devices_.find(row.device);
      if (device != devices_.end() && timing.number < device->second.waits.size())
        kernel.splits.back().waits = device->second.waits[timing.number];
    }
    std::stable_sort(kernels.begin(), kernels.end(),
                     [](const Kernel& a, const Kernel& b) { return a.total_ns > b.total_ns; });
    return kernels;
  }

  /// All but the kernels' labels and types. `in_flight` launches are not yet this window's.
  void fill(Profile& profile, const RangeAggregator& ranges, std::uint64_t in_flight) {
    for (auto& [number, device] : devices_) device.waits = device.idle.waits();
    profile.kernels = kernels(ranges);
    for (const auto& [kind, transfer] : transfers_)
      profile.transfers.emplace_back(transfer).kind = kind;
    profile.ledger = ledger(in_flight);
    profile.run.gpu_busy_ns = 0;
    bool estimated = false;
    for (auto& [number, device] : devices_) {
      *profile.run.gpu_busy_ns += device.busy.total();
      estimated |= device.busy.estimated();
    }
    if (estimated) {
      profile.warnings.emplace_back(
          "GPU-busy time is an estimate: some records came too late to be checked for overlap. A "
          "shorter session gives the exact figure.");
    }
  }

 private:
  struct RowTotals : Timing {
    std::size_t number = 0;  ///< the row, as IdleTime knows it
    std::vector<LaunchSetup> setups;
    std::optional<std::uint32_t> local_bytes;
  };

  struct Device {
    BusyTime busy;
    IdleTime idle;
    std::vector<Waits> waits;  ///< by row, as of the latest `fill`
  };

  static LaunchSetup setup_of(const KernelEvent& event, std::uint64_t time_ns) {
    const auto& [grid, block] = event.geometry;
    return {std::uint64_t{grid[0]} * grid[1] * grid[2],
            block[0] * block[1] * block[2],
            event.registers,
            event.shared_bytes,
            {},
            event.carveout != no_carveout ? std::optional(event.carveout) : std::nullopt,
            1,
            time_ns,
            {}};
  }

  static std::optional<std::uint64_t> duration(std::uint64_t start_ns, std::uint64_t end_ns) {
    if (start_ns == 0 || end_ns < start_ns) return std::nullopt;
    return end_ns - start_ns;
  }

  std::pair<const KernelRow, RowTotals>& entry_of(KernelRow row) {
    auto*& recent = recent_rows_.slot((std::uint64_t{row.kernel} << 32U | row.range) +
                                      (std::uint64_t{row.device} << 20U));
    if (recent != nullptr && recent->first == row) return *recent;
    if (rows_.size() >= max_rows_ && row.range != no_range && rows_.count(row) == 0) {
      row.range = other_range;
    }
    const auto [at, is_new] = rows_.try_emplace(row);
    if (is_new) at->second.number = rows_.size() - 1;
    recent = &*at;
    return *recent;
  }

  /// CUPTI's records share their names, but it promises nothing, so an address is only a hint.
  std::uint32_t number_of(const char* mangled) {
    auto*& recent = recent_names_.slot(reinterpret_cast<std::uintptr_t>(mangled));
    if (recent == nullptr || recent->first != mangled) {
      const auto known = by_mangled_.find(mangled);
      if (known == by_mangled_.end()) return new_number(mangled);
      recent = &*known;
    }
    return recent->second;
  }

  /// Mangled names that read the same, as from two unnamed namespaces, get the same number.
  std::uint32_t new_number(std::string_view mangled) {
    const bool has_room = by_mangled_.size() < max_rows_;
    merged_ |= !has_room;
    std::string name = has_room ? demangle(mangled) : "other";
    auto known = by_name_.find(name);
    if (known == by_name_.end()) {
      const auto number = static_cast<std::uint32_t>(names_.size());
      known = by_name_.emplace(names_.emplace_back(std::move(name)), number).first;
    }
    if (has_room) by_mangled_.emplace(mangled_.emplace_back(mangled), known->second);
    return known->second;
  }

  [[nodiscard]] Ledger ledger(std::uint64_t in_flight) const {
    Ledger ledger = ledger_;
    ledger.launched = static_cast<std::uint64_t>(announced_) - in_flight + ledger.unverified;
    ledger.unaccounted =
        ledger.launched - std::min(ledger.launched, ledger.timed + ledger.untimed + ledger.dropped);
    return ledger;
  }

  std::size_t max_rows_;
  bool keeps_waits_;
  std::deque<std::string> mangled_;  // the two maps' keys point into these two
  std::deque<std::string> names_;
  std::unordered_map<std::string_view, std::uint32_t> by_mangled_;
  std::unordered_map<std::string_view, std::uint32_t> by_name_;
  std::map<KernelRow, RowTotals> rows_;
  LookupCache<std::pair<const std::string_view, std::uint32_t>> recent_names_;
  LookupCache<std::pair<const KernelRow, RowTotals>> recent_rows_;
  std::map<std::string, Transfer> transfers_;
  std::map<std::uint32_t, Device> devices_;
  std::int64_t announced_ = 0;
  Ledger ledger_;
  bool merged_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
