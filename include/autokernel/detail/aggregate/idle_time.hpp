// Finds the gaps in which a GPU waited for the host, and what the host was doing in them. Takes
// records in any order, in bounded memory. docs/causes.md has the definitions.
#pragma once

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/cupti/api_calls.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A stretch of time on the GPU or the host. `range` identifies its stack of ops, and 0 is none.
struct Period {
  static constexpr std::uint32_t no_row = UINT32_MAX;

  std::uint64_t start_ns;
  std::uint64_t end_ns;
  std::uint64_t called_ns = 0;  ///< on the GPU: the time of the launch call, or 0 if unknown
  std::uint32_t range = 0;
  std::uint32_t row = no_row;      ///< of a kernel: where its Waits go
  GapKind kind = GapKind::launch;  ///< on the host: what it does
  bool is_copy_call = false;
};

/// What an IdleTime has found.
struct IdleTotals {
  std::vector<Waits> rows;  ///< up to the last row with a launch call
  std::uint64_t host_wait_ns = 0;
  std::uint64_t gpu_bound_ns = 0;
  IntegerMap positions;             ///< in `gaps`, by GapKind (high half) and range (low half)
  std::vector<TransferSplit> gaps;  ///< only their calls and times are set
  bool is_known = false;            ///< false if no launch call was seen, or records came too late

  void add(GapKind kind, std::uint32_t range, const Timing& timing) {
    const std::uint64_t key = static_cast<std::uint64_t>(kind) << 32U | range;
    const auto [at, is_new] = positions.try_emplace(key, gaps.size());
    detail::add(is_new ? gaps.emplace_back() : gaps[at->second], timing);
  }

  /// Adds another device's totals, except for its rows.
  void add(const IdleTotals& more) {
    host_wait_ns += more.host_wait_ns;
    gpu_bound_ns += more.gpu_bound_ns;
    is_known |= more.is_known;
    for (const auto& [key, at] : more.positions)
      add(static_cast<GapKind>(key >> 32U), static_cast<std::uint32_t>(key), more.gaps[at]);
  }

  /// `name(split, range)` sets a split's op and call site.
  template <class Name>
  void fill(Profile& profile, const Name& name) const {
    if (!is_known) return;
    profile.run.host_wait_ns = host_wait_ns;
    profile.run.gpu_bound_ns = gpu_bound_ns;
    std::vector<std::uint64_t> keys(gaps.size());
    for (const auto& [key, at] : positions) keys[at] = key;
    for (const std::size_t at : positions_by(keys.size(), [&](std::size_t i) { return keys[i]; })) {
      const char* kind = kind_name(static_cast<GapKind>(keys[at] >> 32U));
      if (profile.gaps.empty() || profile.gaps.back().kind != kind)
        profile.gaps.emplace_back().kind = kind;
      detail::add(profile.gaps.back(), gaps[at]);
      TransferSplit& split = profile.gaps.back().splits.emplace_back();
      static_cast<Timing&>(split) = gaps[at];
      name(split, static_cast<std::uint32_t>(keys[at]));
    }
  }
};

/// For one device.
class IdleTime {
 public:
  /// Kernels that are queued follow each other more closely than this.
  static constexpr std::uint64_t min_gap_ns = 2'000;
  /// No launch takes longer, so in a longer gap the host did other work too.
  static constexpr std::uint64_t max_gap_ns = 100'000;
  /// A framework's own code does not run for longer than this between two launches.
  static constexpr std::uint64_t long_gap_ns = 1'000'000;
  /// A kernel that began this soon after its launch call was not queued, and a copy call that
  /// returned this soon did not block.
  static constexpr std::uint64_t launch_latency_ns = 30'000;

  explicit IdleTime(std::size_t max_spans = std::size_t{1} << 16U) : limit_(max_spans) {}

  /// Counts the time from the earliest such start to the first record as a gap.
  void begin_by(std::uint64_t start_ns) { begin_ns_ = std::min(begin_ns_, start_ns); }

  /// A kernel, copy or memset.
  void add(Period span) {
    folded_.totals.is_known |= span.called_ns != 0;
    last_call_ns_ = std::max(last_call_ns_, span.called_ns);
    if (span.called_ns != 0) begin_by(span.called_ns);
    std::vector<Waits>& rows = folded_.totals.rows;
    if (span.called_ns != 0 && span.row != Period::no_row && span.row >= rows.size())
      rows.resize(span.row + 1);
    if (span.start_ns < folded_.horizon_ns) {
      folded_.busy_until_ns = std::max(folded_.busy_until_ns, span.end_ns);
      missed_ns_ += span.end_ns - span.start_ns;
      return;
    }
    // Join records with no gap between them: the GPU can have waited only for the first.
    if (!spans_.empty() && span.start_ns < spans_.back().end_ns + min_gap_ns &&
        spans_.back().start_ns < span.end_ns + min_gap_ns) {
      const std::uint64_t end_ns = std::max(span.end_ns, spans_.back().end_ns);
      if (spans_.back().start_ns <= span.start_ns) span = spans_.back();
      span.end_ns = end_ns;
      spans_.pop_back();
    }
    spans_.push_back(span);
    if (spans_.size() >= limit_) fold_oldest(limit_ / 2);
  }

  /// A CUDA call on the host.
  void add(ApiKind kind, Period call) {
    call.is_copy_call = kind == ApiKind::copy;
    if (call.is_copy_call && call.end_ns - call.start_ns <= launch_latency_ns) return;
    call.kind = kind >= ApiKind::allocation ? GapKind::allocation : GapKind::sync;
    add_host(call);
  }

  /// Anything whose `kind` is set, such as loading data.
  void add_host(const Period& call) {
    calls_.push_back(call);
    if (calls_.size() < limit_) return;
    sort_by_start(calls_);
    const std::uint64_t cut_ns = calls_[limit_ / 2].start_ns;
    std::size_t older = 0;
    for (const Period& span : spans_) older += span.start_ns < cut_ns ? 1 : 0;
    fold_oldest(older);
    if (calls_.size() > limit_ / 2) drop_first(calls_, calls_.size() - (limit_ / 2));
  }

  /// Empty if records that arrived too late may have filled much of the gaps.
  IdleTotals totals() {
    Sweep all = folded_;
    fold(all, spans_.size());
    // The host may have gone on to other things, but nothing more depended on it.
    const std::uint64_t done_ns = std::max({last_call_ns_, all.waited_until_ns, all.busy_from_ns});
    all.totals.host_wait_ns += all.busy_until_ns - std::min(all.busy_until_ns, done_ns);
    all.totals.gpu_bound_ns += all.busy_until_ns - all.busy_from_ns;
    std::uint64_t gaps_ns = 0;
    for (const Timing& gap : all.totals.gaps) gaps_ns += gap.total_ns.value_or(0);
    return missed_ns_ > gaps_ns / 10 ? IdleTotals{} : all.totals;
  }

 private:
  /// The totals of the spans that start no later than `horizon_ns`.
  struct Sweep {
    std::uint64_t horizon_ns = 0;
    std::uint64_t busy_from_ns = 0;  ///< the end of the latest gap
    std::uint64_t busy_until_ns = 0;
    std::uint64_t waited_until_ns = 0;
    /// How far ahead of the GPU the host would be if no call had blocked it.
    std::uint64_t lost_lead_ns = 0;
    Period blocker{0, 0};      ///< the call that is charged for that
    std::vector<Period> open;  ///< the host's spans that had begun by `horizon_ns`, but not ended
    std::optional<std::uint32_t> synced;  ///< the range of a synchronization in the latest gap
    bool is_new_blocker = false;          ///< nothing has been charged to it yet
    IdleTotals totals;
  };

  static void sort_by_start(std::vector<Period>& spans) {
    std::size_t at = 1;
    while (at < spans.size() && spans[at - 1].start_ns <= spans[at].start_ns) ++at;
    if (at >= spans.size()) return;
    const std::uint64_t origin_ns = spans[0].start_ns;
    spans = in_order(spans, [&](const Period& span) {
      return Weight{static_cast<double>(static_cast<std::int64_t>(origin_ns - span.start_ns))};
    });
  }

  static void drop_first(std::vector<Period>& spans, std::size_t count) {
    spans.erase(spans.begin(), spans.begin() + static_cast<std::ptrdiff_t>(count));
  }

  void fold_oldest(std::size_t count) {
    drop_first(calls_, fold(folded_, count));
    drop_first(spans_, count);
  }

  /// Sweeps over the first `count` spans, and returns how many of the calls that has used.
  std::size_t fold(Sweep& sweep, std::size_t count) {
    // More threads than this are never in such calls at once, except in a damaged file.
    constexpr std::size_t max_open = 256;
    sort_by_start(spans_);
    sort_by_start(calls_);
    std::size_t calls = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const Period& span = spans_[i];
      if (sweep.busy_until_ns == 0)
        sweep.busy_from_ns = sweep.busy_until_ns = std::min(begin_ns_, span.start_ns);
      for (; calls < calls_.size() && calls_[calls].start_ns < span.start_ns; ++calls) {
        if (sweep.open.size() == max_open) drop_first(sweep.open, 1);
        sweep.open.push_back(calls_[calls]);
      }
      if (span.start_ns >= sweep.busy_until_ns + min_gap_ns) add_gap_before(sweep, span);
      sweep.horizon_ns = span.start_ns;
      sweep.busy_until_ns = std::max(sweep.busy_until_ns, span.end_ns);
    }
    return calls;
  }

  /// The part of `call` from `from_ns` to `until_ns`. Moves `from_ns` past it, so that calls on
  /// several threads count once.
  static std::uint64_t take_overlap(const Period& call, std::uint64_t& from_ns,
                                    std::uint64_t until_ns) {
    const std::uint64_t start_ns = std::max(from_ns, call.start_ns);
    const std::uint64_t end_ns = std::min(until_ns, call.end_ns);
    if (start_ns >= end_ns) return 0;
    from_ns = end_ns;
    return end_ns - start_ns;
  }

  static void charge(Sweep& sweep, GapKind kind, std::uint32_t range, std::uint64_t time_ns) {
    if (time_ns != 0) sweep.totals.add(kind, range, {1, time_ns, time_ns, time_ns, {}});
  }

  /// Accounts for the open calls until `next` starts, and returns the part of the gap in them.
  static std::uint64_t add_calls(Sweep& sweep, const Period& next, bool is_late) {
    std::uint64_t busy_ns = sweep.busy_from_ns;
    std::uint64_t idle_ns = sweep.busy_until_ns;
    std::uint64_t in_calls_ns = 0;
    sweep.synced.reset();
    std::size_t kept = 0;
    for (const Period& call : sweep.open) {
      const bool is_loading = call.kind == GapKind::data;
      // If a kernel was launched meanwhile, the call is on a thread that the GPU does not need.
      if (!is_loading && next.row != Period::no_row && call.start_ns < next.called_ns &&
          next.called_ns < call.end_ns)
        continue;
      if (const auto wait_ns = is_loading ? 0 : take_overlap(call, busy_ns, sweep.busy_until_ns)) {
        if (wait_ns >= launch_latency_ns || sweep.lost_lead_ns == 0) sweep.blocker = call;
        sweep.lost_lead_ns += wait_ns;
        sweep.is_new_blocker = true;
        sweep.totals.host_wait_ns += wait_ns;
        sweep.waited_until_ns = busy_ns;
      }
      const std::uint64_t part_ns = take_overlap(call, idle_ns, next.start_ns);
      // A copy call delays only its own copy, and not the work that was queued before it.
      if (is_late ||
          (call.is_copy_call && next.row == Period::no_row &&
           (next.called_ns == 0 || next.called_ns + launch_latency_ns >= call.start_ns))) {
        charge(sweep, call.kind, call.range, part_ns);
        in_calls_ns += part_ns;
        if (part_ns != 0 && call.kind == GapKind::sync) sweep.synced = call.range;
      } else if (!is_loading) {
        sweep.totals.host_wait_ns += part_ns;
      }
      if (call.end_ns > next.start_ns) sweep.open[kept++] = call;
    }
    sweep.open.resize(kept, next);
    return in_calls_ns;
  }

  static void add_gap_before(Sweep& sweep, const Period& span) {
    const std::uint64_t gap_ns = span.start_ns - sweep.busy_until_ns;
    // A kernel that was launched in time and then queued was not delayed by the host.
    const bool is_late =
        span.called_ns != 0 && (span.called_ns >= sweep.busy_until_ns ||
                                span.called_ns + launch_latency_ns >= span.start_ns);
    std::uint64_t rest_ns = gap_ns - add_calls(sweep, span, is_late);
    if (sweep.waited_until_ns == sweep.busy_until_ns)
      sweep.totals.gpu_bound_ns += sweep.busy_until_ns - sweep.busy_from_ns;
    sweep.busy_from_ns = span.start_ns;
    if (!is_late) return;
    if (span.row != Period::no_row && sweep.horizon_ns != 0) {
      Waits& waits = sweep.totals.rows[span.row];
      (gap_ns <= max_gap_ns ? waits.launch_gap_ns : waits.host_gap_ns) += gap_ns;
      if (gap_ns <= max_gap_ns) ++waits.late_launches;
    }
    if (span.row != Period::no_row && span.called_ns + long_gap_ns < span.start_ns) {
      const std::uint64_t slow_ns = std::min(rest_ns, span.start_ns - span.called_ns);
      charge(sweep, GapKind::slow_launch, span.range, slow_ns);
      rest_ns -= slow_ns;
    }
    const std::uint64_t hidden_ns = std::min(rest_ns, sweep.lost_lead_ns);
    sweep.lost_lead_ns -= hidden_ns;
    if (rest_ns > long_gap_ns) return charge(sweep, GapKind::long_work, span.range, rest_ns);
    if (sweep.synced) return charge(sweep, GapKind::sync, *sweep.synced, rest_ns);
    // These count one call for each wait, so that a single wait does not seem to recur.
    if (hidden_ns != 0) {
      sweep.totals.add(
          sweep.blocker.kind == GapKind::sync ? GapKind::after_sync : GapKind::allocation,
          sweep.blocker.range,
          {std::exchange(sweep.is_new_blocker, false) ? 1U : 0U, hidden_ns, {}, {}, {}});
    }
    const std::uint64_t own_ns = rest_ns - hidden_ns;
    const GapKind launch = span.row == Period::no_row ? GapKind::copy_launch : GapKind::launch;
    sweep.totals.add(rest_ns > max_gap_ns ? GapKind::short_work : launch, 0,
                     {1, own_ns, own_ns, own_ns, {}});
  }

  std::size_t limit_;
  std::vector<Period> spans_;  ///< the GPU's
  std::vector<Period> calls_;  ///< the host's
  Sweep folded_;
  std::uint64_t begin_ns_ = UINT64_MAX;
  std::uint64_t last_call_ns_ = 0;
  std::uint64_t missed_ns_ = 0;  ///< the length of the spans that arrived too late to be folded
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
