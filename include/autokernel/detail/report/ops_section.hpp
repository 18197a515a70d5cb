// The OPS BY SHAPE section.
#pragma once

#include <autokernel/detail/analysis/op_tree.hpp>
#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/percentile.hpp>
#include <autokernel/detail/analysis/ranking.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/report/labels.hpp>
#include <autokernel/detail/report/numbers.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/report/table.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline constexpr std::size_t max_ops = 50;
inline constexpr std::size_t max_kernels_per_op = 10;

/// Percentiles are exact only where all calls took the same time.
inline bool needs_estimate(const Timing& timing) {
  return !timing.histogram.empty() && (!timing.min_ns || timing.min_ns != timing.max_ns);
}

inline std::string estimated_percentile(const Timing& timing, std::uint64_t percent) {
  return (needs_estimate(timing) ? "~" : "") + duration(percentile_ns(timing, percent));
}

inline constexpr std::string_view estimate_note = "~ marks an estimate from a histogram.";

/// "24", or "24+96" with graph replays. "*" is added if the count includes calls in other ranges.
inline std::string op_calls(const OpNode& node) {
  if (node.op == nullptr) return {};
  if (node.op->calls + node.op->replays == 0) return "-";  // as in a file that does not count them
  std::string calls = grouped(node.op->calls);
  if (node.op->replays > 0) calls += '+' + grouped(node.op->replays);
  return node.elsewhere ? calls + '*' : calls;
}

/// Builds the table of nested ops and their kernels, with the notes that its rows need.
class OpsTable {
 public:
  OpsTable(const Ranking& ranking, KernelLabels& labels)
      : ranking_(&ranking),
        labels_(&labels),
        table_(ranking.timed ? "srrrrrrr" : "sr",
               {"Op, and its kernels", "Calls", "Total", "Pct", "Min", "Median", "p99", "Max"}) {}

  /// Adds the op's row, then those of its `max_kernels` slowest kernels.
  void add_op(const OpNode& node, std::size_t max_kernels) {
    constexpr std::size_t deepest = 8;
    const std::string indent(2 * (std::clamp<std::size_t>(node.depth, 1, deepest) - 1), ' ');
    const std::string level =
        node.depth > deepest ? fmt::format("[level {}] ", grouped(node.depth)) : "";
    add_total(indent + level + op_label(node.name), op_calls(node), node.inclusive_ns);
    add_kernels(indent + "  ", node.kernels, max_kernels);
    nested_ |= node.depth > 1;
    replayed_ |= node.op != nullptr && node.op->replays > 0;
    elsewhere_ |= node.elsewhere;
  }

  void add_line(std::string_view text) { table_.below().line(0, text); }

  void print(Page& page) {
    Page& notes = table_.notes;
    if (nested_ && ranking_->timed) notes.line(0, "An op's time includes the ops inside it.");
    if (replayed_) notes.line(0, "+ adds the times that a CUDA graph replayed the op.");
    if (elsewhere_) notes.line(0, "* counts the op's calls under all the ranges it appears in.");
    if (estimated_) notes.line(0, estimate_note);
    print_table(page, table_);
  }

 private:
  void add_total(const std::string& name, const std::string& calls,
                 std::optional<std::uint64_t> time_ns) {
    table_.row({name, calls, duration(time_ns), time_share(time_ns, ranking_->total_ns)});
  }

  void add_kernels(const std::string& indent, const std::vector<KernelInOp>& kernels,
                   std::size_t most) {
    const std::vector<std::size_t> order = heaviest_first(kernels, [](const KernelInOp& entry) {
      return weight(entry.timing.total_ns.value_or(0), entry.timing.calls);
    });
    Timing rest;
    for (std::size_t i = 0; i < order.size(); ++i) {
      const auto& [kernel, timing] = kernels[order[i]];
      if (i >= most) {
        add(rest, timing);
        continue;
      }
      table_.row({fmt::format("{}- {}", indent, (*labels_)(kernel->name)), grouped(timing.calls),
                  duration(timing.total_ns), time_share(timing.total_ns, ranking_->total_ns),
                  duration(timing.min_ns), estimated_percentile(timing, 50),
                  estimated_percentile(timing, 99), duration(timing.max_ns)});
      estimated_ |= needs_estimate(timing);
    }
    if (order.size() > most) {
      add_total(fmt::format("{}... ({})", indent, counted(order.size() - most, "more kernel")),
                grouped(rest.calls), rest.total_ns);
    }
  }

  const Ranking* ranking_;
  KernelLabels* labels_;
  Table table_;
  bool nested_ = false;
  bool replayed_ = false;
  bool elsewhere_ = false;
  bool estimated_ = false;
};

/// The `most` slowest ops in depth-first order, with slower siblings first.
inline std::vector<std::size_t> ops_to_show(const OpTree& tree, std::size_t most) {
  // Untimed ops are sorted by depth, then by calls, so a parent always precedes its children.
  const std::vector<std::size_t> order = heaviest_first(tree, [](const OpNode& node) {
    if (node.inclusive_ns.value_or(0) > 0) return weight(node.inclusive_ns.value_or(0));
    return Weight{-static_cast<double>(node.depth), node.op != nullptr ? node.op->calls : 0};
  });
  std::vector<std::size_t> chosen;
  for (const std::size_t node : order) {
    if (node != 0 && chosen.size() < most) chosen.push_back(node);
  }
  std::vector<std::size_t> shown;
  for (std::vector<std::size_t> pending(1, 0); !pending.empty();) {
    const std::size_t parent = pending.back();
    pending.pop_back();
    if (parent != 0) shown.push_back(parent);
    for (std::size_t i = chosen.size(); i-- > 0;) {
      if (tree[chosen[i]].parent == parent) pending.push_back(chosen[i]);
    }
  }
  return shown;
}

/// A flat list, for profiles that have Python lines, or too many ops to show the whole tree.
inline void print_ops_by_own_time(Page& page, const Profile& profile, const Ranking& ranking,
                                  std::size_t most) {
  Table table("srrr", {"Op, by the time of its own kernels", "Calls", "Total", "Pct"});
  const auto by_time = [](const Op& op) { return weight(op.gpu_ns.value_or(0)); };
  for (const std::size_t position : heaviest_first(profile.ops, by_time)) {
    const Op& op = profile.ops[position];
    if (most-- == 0 || op.gpu_ns.value_or(0) == 0) break;
    const std::uint64_t calls = op.calls + op.replays;
    table.row({op_label(op.name), calls != 0 ? grouped(calls) : "-", duration(op.gpu_ns),
               percent(*op.gpu_ns, ranking.total_ns)});
    if (const std::string line = python_line(op.call_site); !line.empty())
      table.below().line(2, line);
  }
  print_table(page, table);
  if (!table.empty()) page.blank();
}

inline void print_ops(Page& page, const Profile& profile, const Ranking& ranking,
                      std::size_t top_kernels, KernelLabels& labels) {
  const OpTree tree = op_tree(profile);
  if (tree.size() == 1 && tree[0].kernels.empty()) return;
  page.heading("OPS BY SHAPE");

  OpsTable table(ranking, labels);
  const std::vector<std::size_t> shown = ops_to_show(tree, std::max(max_ops, top_kernels));
  const bool has_lines = std::any_of(profile.ops.begin(), profile.ops.end(), [](const Op& op) {
    return op.call_site && !op.call_site->file.empty();
  });
  if (tree.size() > max_ops + 1 || has_lines)
    print_ops_by_own_time(page, profile, ranking, top_kernels);
  for (const std::size_t position : shown) table.add_op(tree[position], max_kernels_per_op);
  if (shown.size() + 1 < tree.size()) {
    table.add_line(fmt::format("... ({}; raise --top or top_kernels)",
                               counted(tree.size() - 1 - shown.size(), "more op")));
  }
  // A program with no ranges has all its kernels here, so show as many as the ranking does.
  if (!tree[0].kernels.empty()) table.add_op(tree[0], std::max(top_kernels, max_kernels_per_op));
  table.print(page);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
