// A window's view of the recorder's ranges.
#pragma once

#include <autokernel/detail/process/events.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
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
  }

  /// What has been counted so far is not this window's.
  void begin() {
    for (Range& range : ranges_) range.earlier = range.now;
  }

  /// How many ranges the window has seen open.
  [[nodiscard]] std::uint64_t calls() const {
    std::uint64_t calls = 0;
    for (const Range& range : ranges_) calls += range.now.calls - range.earlier.calls;
    return calls;
  }

  /// Empty for no range.
  [[nodiscard]] std::string name(RangeId id) const {
    return id < ranges_.size() ? ranges_[id].name : "";
  }

  /// Outermost first.
  [[nodiscard]] std::vector<std::string> parents(RangeId id) const {
    std::vector<std::string> names;
    for (id = id < ranges_.size() ? ranges_[id].parent : no_range; id != no_range;
         id = ranges_[id].parent) {
      names.insert(names.begin(), ranges_[id].name);
    }
    return names;
  }

  /// One op for each name, in the order of first use. Past `max_rows`, those that ran no kernel
  /// merge into "other". With `timed`, they get their times from the kernels' splits. True if any
  /// were merged.
  bool fill(Profile& profile, bool timed, std::size_t max_rows) const {
    const std::map<std::string_view, Times> times = times_by_name(profile.kernels);
    std::vector<Op>& ops = profile.ops;
    bool merged = false;
    std::map<std::string_view, std::size_t> positions;
    for (std::size_t id = other_range; id < ranges_.size(); ++id) {
      const Range& range = ranges_[id];
      const std::uint64_t calls = range.now.calls - range.earlier.calls;
      const std::uint64_t replays = range.now.replays - range.earlier.replays;
      std::string_view name = range.name;
      if (times.count(name) == 0) {
        if (calls == 0 && replays == 0) continue;
        if (positions.size() >= max_rows && positions.count(name) == 0) name = "other";
      }
      merged |= id == other_range || name != range.name;
      const auto [at, is_new] = positions.try_emplace(name, ops.size());
      if (is_new) ops.push_back(new_op(name, times, timed));
      ops[at->second].calls += calls;
      ops[at->second].replays += replays;
    }
    add_work(ops, positions);
    // A range that opened before the window, as one around the warm-up and the steps does.
    for (Op& op : ops) {
      if (op.calls == 0 && op.replays == 0 && op.name != "other") op.calls = 1;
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
  };

  /// A call that was captured did no work then, and does a mean call's at each replay.
  void add_work(std::vector<Op>& ops,
                const std::map<std::string_view, std::size_t>& positions) const {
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

  struct Times {
    std::uint64_t own_ns = 0;
    std::uint64_t inclusive_ns = 0;
  };

  static std::map<std::string_view, Times> times_by_name(const std::vector<Kernel>& kernels) {
    std::map<std::string_view, Times> times;
    for (const Kernel& kernel : kernels) {
      for (const KernelSplit& split : kernel.splits) {
        const std::uint64_t time = split.total_ns.value_or(0);
        times[split.op].own_ns += time;
        times[split.op].inclusive_ns += time;
        for (auto parent = split.parents.begin(); parent != split.parents.end(); ++parent) {
          const bool recurs =
              *parent == split.op || std::find(split.parents.begin(), parent, *parent) != parent;
          if (!recurs) times[*parent].inclusive_ns += time;
        }
      }
    }
    return times;
  }

  static Op new_op(std::string_view name, const std::map<std::string_view, Times>& times,
                   bool timed) {
    Op op;
    op.name = name;
    if (timed) {
      const auto found = times.find(name);
      op.gpu_ns = found != times.end() ? found->second.own_ns : 0;
      op.inclusive_ns = found != times.end() ? found->second.inclusive_ns : 0;
    }
    return op;
  }

  std::vector<Range> ranges_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
