// Builds a profile's ops from the recorder's ranges.
#pragma once

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

class RangeAggregator {
 public:
  void update(const RangeEvent& event) {
    if (event.id >= ranges_.size()) ranges_.resize(event.id + 1);
    Range& range = ranges_[event.id];
    if (range.name.empty()) range.name.assign(event.name, event.name_size);
    range.parent = event.parent;
    range.now = {event.calls, event.replays, event.captures, event.flops, event.bytes};
    range.dtype = event.dtype;
    range.site = event.site;
  }

  /// Excludes everything that has been counted so far.
  void begin() {
    for (Range& range : ranges_) range.earlier = range.now;
  }

  /// How many ranges have been opened since `begin`.
  [[nodiscard]] std::uint64_t calls() const {
    std::uint64_t calls = 0;
    for (const Range& range : ranges_) calls += range.now.calls - range.earlier.calls;
    return calls;
  }

  /// Empty for no range.
  [[nodiscard]] std::string name(RangeId id) const {
    return id < ranges_.size() ? ranges_[op_of(id)].name : "";
  }

  /// Outermost first.
  [[nodiscard]] std::vector<std::string> parents(RangeId id) const {
    std::vector<std::string> names;
    if (id >= ranges_.size()) return names;
    for (id = op_of(ranges_[op_of(id)].parent); id != no_range; id = op_of(ranges_[id].parent))
      names.insert(names.begin(), ranges_[id].name);
    return names;
  }

  /// Empty unless the range, or one around it, has a site.
  [[nodiscard]] std::optional<CallSite> call_site(RangeId id) const {
    CallSite site;
    for (; id != no_range && id < ranges_.size(); id = ranges_[id].parent) {
      const RangeSite& more = ranges_[id].site;
      if (more.module_type != nullptr)
        site.modules.insert(site.modules.begin(),
                            {more.module_model, more.module_path, more.module_type});
      if (more.phase != nullptr && site.phase.empty()) site.phase = more.phase;
      if (more.file == nullptr || !site.file.empty()) continue;
      site.file = more.file;
      site.line = more.line;
      site.code = more.code;
    }
    if (site.modules.empty() && site.phase.empty() && site.file.empty()) return std::nullopt;
    return site;
  }

  template <class Split>
  void name(Split& split, RangeId id) const {
    split.op = name(id);
    split.parents = parents(id);
    split.call_site = call_site(id);
  }

  /// Adds one op for each name, in the order of first use. Beyond `max_rows`, ops that ran no
  /// kernel are merged into "other", and the result is true. If `timed`, the ops get their times
  /// from `profile.kernels`.
  bool fill(Profile& profile, bool timed, std::size_t max_rows) const {
    Times times = times_by_name(profile.kernels);
    bool merged = false;
    NumberByName positions;
    Positions op_of(ranges_.size(), SIZE_MAX);
    for (std::size_t id = other_range; id < ranges_.size(); ++id) {
      const Range& range = ranges_[id];
      std::string name = range.name;
      if (is_site_only(range)) continue;
      if (times.inclusive_ns.count(name) == 0) {
        if (range.now.calls == range.earlier.calls && range.now.replays == range.earlier.replays)
          continue;
        if (positions.size() >= max_rows && positions.count(name) == 0) name = "other";
      }
      merged |= id == other_range || name != range.name;
      op_of[id] = number_of(positions, name);
    }
    // Made at its full size, since code that grows it takes long to compile.
    std::vector<Op>& ops = profile.ops = std::vector<Op>(positions.size());
    for (const auto& [name, at] : positions) ops[at].name = name;
    for (std::size_t id = 0; id < ranges_.size(); ++id) {
      if (op_of[id] == SIZE_MAX) continue;
      ops[op_of[id]].calls += ranges_[id].now.calls - ranges_[id].earlier.calls;
      ops[op_of[id]].replays += ranges_[id].now.replays - ranges_[id].earlier.replays;
    }
    add_work(ops, positions);
    for (Op& op : ops) {
      // The range was opened before `begin`, like one around both the warm-up and the steps.
      if (op.calls == 0 && op.replays == 0 && op.name != "other") op.calls = 1;
      if (!timed) continue;
      op.gpu_ns = times.own_ns[op.name];
      op.inclusive_ns = times.inclusive_ns[op.name];
    }
    return merged;
  }

 private:
  struct Totals {
    std::uint64_t calls = 0;
    std::uint64_t replays = 0;
    std::uint64_t captures = 0;
    double flops = 0;
    double bytes = 0;
  };

  struct Range {
    std::string name;
    RangeId parent = no_range;
    Totals now;
    Totals earlier;
    std::uint64_t dtype = 0;
    RangeSite site;
  };

  static bool is_site_only(const Range& range) {
    return range.name.empty() && (range.site.file != nullptr || range.site.phase != nullptr);
  }

  /// The range itself, or the nearest one around it that is an op.
  [[nodiscard]] RangeId op_of(RangeId id) const {
    while (is_site_only(ranges_[id])) id = ranges_[id].parent;
    return id;
  }

  /// A call that was captured into a graph did no work. Each replay does the work of a mean call.
  void add_work(std::vector<Op>& ops, const NumberByName& positions) const {
    std::vector<Range> sums(ops.size());
    for (const Range& range : ranges_) {
      const auto found = positions.find(range.name);
      if (found == positions.end()) continue;
      Range& sum = sums[found->second];
      for (const auto totals : {&Range::now, &Range::earlier}) {
        (sum.*totals).calls += (range.*totals).calls;
        (sum.*totals).captures += (range.*totals).captures;
        (sum.*totals).flops += (range.*totals).flops;
        (sum.*totals).bytes += (range.*totals).bytes;
      }
      if (range.dtype != 0)
        sum.dtype = sum.dtype == 0 || sum.dtype == range.dtype ? range.dtype : mixed_dtypes;
    }
    for (std::size_t i = 0; i < ops.size(); ++i) {
      const Range& sum = sums[i];
      const double reruns = (static_cast<double>(ops[i].replays) -
                             static_cast<double>(sum.now.captures - sum.earlier.captures)) /
                            static_cast<double>(std::max<std::uint64_t>(sum.now.calls, 1));
      const auto done = [&](double Totals::* amount) {
        return std::max(sum.now.*amount - sum.earlier.*amount + (sum.now.*amount * reruns), 0.0);
      };
      Work work{done(&Totals::flops), done(&Totals::bytes), {}};
      for (auto name = sum.dtype; name != 0 && name != mixed_dtypes; name >>= 8U)
        work.dtype += static_cast<char>(name);
      if (work.flops >= 1 || work.bytes >= 1) ops[i].work = work;
    }
  }

  /// Nanoseconds, by the op's name.
  struct Times {
    NumberByName own_ns;
    NumberByName inclusive_ns;
  };

  static Times times_by_name(const std::vector<Kernel>& kernels) {
    Times times;
    for (const Kernel& kernel : kernels) {
      for (const KernelSplit& split : kernel.splits) {
        const std::uint64_t time = split.total_ns.value_or(0);
        times.own_ns[split.op] += time;
        times.inclusive_ns[split.op] += time;
        for (auto parent = split.parents.begin(); parent != split.parents.end(); ++parent) {
          const bool recurs =
              *parent == split.op || std::find(split.parents.begin(), parent, *parent) != parent;
          if (!recurs) times.inclusive_ns[*parent] += time;
        }
      }
    }
    return times;
  }

  std::vector<Range> ranges_;  ///< by RangeId
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
