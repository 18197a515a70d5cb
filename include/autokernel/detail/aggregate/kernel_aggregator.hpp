// Adds kernel records to running statistics as they arrive.
#pragma once

#include <autokernel/detail/aggregate/device_time.hpp>
#include <autokernel/detail/aggregate/lookup_cache.hpp>
#include <autokernel/detail/aggregate/range_aggregator.hpp>
#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/names/demangle.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/model/profile.hpp>
#include <autokernel/names/classify.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// For a KernelEvent or a TransferEvent. Empty if the record has no valid times.
template <class Event>
std::optional<std::uint64_t> duration_of(const Event& event) {
  if (event.start_ns == 0 || event.end_ns < event.start_ns) return std::nullopt;
  return event.end_ns - event.start_ns;
}

/// One kernel under one stack of ranges on one device.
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
  /// `measures_gaps` enables waits and gaps, which are meaningless under `per_launch`.
  explicit KernelAggregator(std::size_t max_rows, bool measures_gaps = false)
      : max_rows_(max_rows), measures_gaps_(measures_gaps) {}

  void launched(std::int64_t kernels) { announced_ += kernels; }
  void dropped(std::uint64_t records) { ledger_.dropped += records; }

  KernelRow add(const KernelEvent& event) {
    auto& [row, timing] = entry_of({kernel_number(event.name), event.range, event.device});
    merged_ |= row.range == other_range;
    const std::optional<std::uint64_t> time = duration_of(event);
    add_call(timing, time);
    if (time) {
      const Period span{event.start_ns, event.end_ns, measures_gaps_ ? event.called_ns : 0,
                        event.range, timing.number};
      if (device_of(event).add_kernel(span, types_[row.kernel], event.stream))
        ++timing.chained_calls;
      if (event.paused_ns != 0)
        device_of(event).idle.add({event.end_ns, event.end_ns + event.paused_ns});
      detail::add(timing.setups, setup_of(event, *time), max_setups);
    }
    ++(time ? ledger_.timed : ledger_.untimed);
    if (!event.was_counted) ++ledger_.unverified;
    return row;
  }

  /// The GPU is not idle during a copy or a memset.
  void add(const TransferEvent& event) {
    if (duration_of(event) && measures_gaps_)
      device_of(event).idle.add({event.start_ns, event.end_ns, event.called_ns, event.range});
  }

  /// Any of the GPUs may be waiting for a CUDA call.
  void add_api_call(const TransferEvent& event) {
    if (!duration_of(event)) return;
    const Period call{event.start_ns, event.end_ns, 0, event.range};
    const ApiKind kind = api_kind_named(event.kind);
    unused_.idle.add(kind, call);
    for (auto& [number, device] : devices_) device.idle.add(kind, call);
  }

  void add_host(const Period& span) {
    for (auto& [number, device] : devices_) device.idle.add_host(span);
  }

  void set_local_memory(const std::string& mangled, std::uint32_t bytes) {
    const auto known = by_mangled_.find(mangled);
    if (known == by_mangled_.end()) return;
    const auto kernel = static_cast<std::uint32_t>(known->second);
    const auto end = rows_.lower_bound({kernel + 1, 0, 0});
    for (auto row = rows_.lower_bound({kernel, 0, 0}); row != end; ++row)
      row->second.local_bytes = bytes;
  }

  [[nodiscard]] const std::string& name(std::uint32_t kernel) const { return names_[kernel]; }

  /// The inverse of `name`, if that kernel has run.
  [[nodiscard]] std::optional<std::uint32_t> find(const std::string& name) const {
    return names_.find(name);
  }

  /// Whether any kernel or range was merged into "other".
  [[nodiscard]] bool merged() const { return merged_; }

  /// Slowest first, and without their labels and types.
  [[nodiscard]] std::vector<Kernel> kernels(const RangeAggregator& ranges) const {
    // Each part is made in its place, since code that moves them takes long to compile.
    Positions splits(names_.size());
    Positions totals(names_.size());  // 0 if unknown, and otherwise one more than the time
    for (const auto& [row, timing] : rows_) {
      ++splits[row.kernel];
      if (timing.total_ns)
        totals[row.kernel] = std::max<std::size_t>(totals[row.kernel], 1) + *timing.total_ns;
    }
    const Positions order = sorted_positions(
        names_.size(), [&](std::size_t a, std::size_t b) { return totals[a] > totals[b]; });
    std::vector<Kernel> kernels(order.size());
    Positions places(order.size());
    for (std::size_t at = 0; at < order.size(); ++at) places[order[at]] = at;
    for (const auto& [row, timing] : rows_) {
      Kernel& kernel = kernels[places[row.kernel]];
      if (kernel.splits.empty()) {
        kernel.name = names_[row.kernel];
        kernel.splits = std::vector<KernelSplit>(splits[row.kernel]);
      }
      KernelSplit& split = kernel.splits[kernel.splits.size() - splits[row.kernel]--];
      detail::add(kernel, timing);
      static_cast<Timing&>(split) = timing;
      ranges.name(split, row.range);
      split.device = row.device;
      split.setups = std::vector<LaunchSetup>(timing.setups);
      split.chained_calls = timing.chained_calls;
      for (LaunchSetup& setup : split.setups) setup.local_bytes = timing.local_bytes;
      const auto device = devices_.find(row.device);
      if (device != devices_.end() && timing.number < device->second.waits.size())
        split.waits = device->second.waits[timing.number];
    }
    return kernels;
  }

  /// The ledger excludes the `in_flight` launches, which were made after the profile was requested.
  void fill(Profile& profile, const RangeAggregator& ranges, std::uint64_t in_flight) {
    profile.run.gpu_busy_ns = 0;
    bool estimated = false;
    IdleTotals idle;
    for (auto& [number, device] : devices_) {
      const IdleTotals own = device.idle.totals();
      idle.add(own);
      device.waits = own.rows;
      device.add_to(profile.run);
      estimated |= device.is_estimated();
    }
    idle.fill(profile, [&](TransferSplit& split, RangeId range) { ranges.name(split, range); });
    profile.kernels = kernels(ranges);
    profile.ledger = ledger(in_flight);
    if (estimated) {
      add_warning(
          profile,
          "GPU-busy time is an estimate: some records came too late to be checked for overlap. A "
          "shorter session gives the exact figure.");
    }
  }

 private:
  struct RowTotals : Timing {
    std::uint32_t number = 0;  ///< identifies the row to IdleTime
    std::uint64_t chained_calls = 0;
    std::vector<LaunchSetup> setups;
    std::optional<std::uint32_t> local_bytes;
  };

  struct Device : DeviceTime {
    std::vector<Waits> waits;  ///< by row, as of the latest `fill`
  };

  template <class Event>
  Device& device_of(const Event& event) {
    return devices_.try_emplace(event.device, unused_).first->second;
  }

  static LaunchSetup setup_of(const KernelEvent& event, std::uint64_t time_ns) {
    const auto& [grid, block] = event.geometry;
    const std::uint64_t blocks = std::uint64_t{grid[0]} * grid[1] * grid[2];
    const std::uint32_t threads = block[0] * block[1] * block[2];
    LaunchSetup setup{blocks, threads, event.registers, event.shared_bytes, {}, {}, 1, time_ns, {}};
    if (event.carveout != no_carveout) setup.carveout = event.carveout;
    return setup;
  }

  std::pair<const KernelRow, RowTotals>& entry_of(KernelRow row) {
    auto*& recent = recent_rows_.slot((std::uint64_t{row.kernel} << 32U | row.range) +
                                      (std::uint64_t{row.device} << 20U));
    if (recent != nullptr && recent->first == row) return *recent;
    if (rows_.size() >= max_rows_ && row.range != no_range && rows_.count(row) == 0) {
      row.range = other_range;
    }
    const auto [at, is_new] = rows_.try_emplace(row);
    if (is_new) at->second.number = static_cast<std::uint32_t>(rows_.size() - 1);
    recent = &*at;
    return *recent;
  }

  /// CUPTI reuses one address for each kernel's name, but does not guarantee that. So the address
  /// only selects a cache slot, and the text is compared.
  std::uint32_t kernel_number(const char* mangled) {
    auto*& recent = recent_names_.slot(reinterpret_cast<std::uintptr_t>(mangled));
    if (recent == nullptr || recent->first != mangled) {
      const auto known = by_mangled_.find(lookup_key_.assign(mangled));
      if (known == by_mangled_.end()) return new_number(lookup_key_);
      recent = &*known;
    }
    return static_cast<std::uint32_t>(recent->second);
  }

  /// Names that are the same when demangled, as from two unnamed namespaces, get the same number.
  std::uint32_t new_number(const std::string& mangled) {
    const bool is_full = by_mangled_.size() >= max_rows_;
    merged_ |= is_full;
    const std::uint32_t number = names_.number(is_full ? "other" : demangle(mangled));
    if (number == types_.size()) types_.push_back(classify(names_[number]));
    if (!is_full) by_mangled_[mangled] = number;
    return number;
  }

  [[nodiscard]] Ledger ledger(std::uint64_t in_flight) const {
    Ledger ledger = ledger_;
    ledger.launched = static_cast<std::uint64_t>(announced_) - in_flight + ledger.unverified;
    ledger.unaccounted =
        ledger.launched - std::min(ledger.launched, ledger.timed + ledger.untimed + ledger.dropped);
    return ledger;
  }

  std::size_t max_rows_;
  bool measures_gaps_;
  Numbering names_;
  std::vector<OpType> types_;  ///< of those
  NumberByName by_mangled_;    ///< numbers in `names_`
  std::string lookup_key_;     ///< reused, so that a lookup does not allocate
  std::map<KernelRow, RowTotals> rows_;
  LookupCache<NumberByName::value_type> recent_names_;
  LookupCache<std::pair<const KernelRow, RowTotals>> recent_rows_;
  std::map<std::uint32_t, Device> devices_;
  Device unused_;  ///< what a new one starts as, since CUDA calls arrive before the GPU's records
  std::int64_t announced_ = 0;
  Ledger ledger_;
  bool merged_ = false;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
