// The report's ops with their kernels, and the copies and memsets.
#pragma once

#include <autokernel/analysis/op_tree.hpp>
#include <autokernel/analysis/order.hpp>
#include <autokernel/analysis/percentile.hpp>
#include <autokernel/analysis/ranking.hpp>
#include <autokernel/model/profile.hpp>
#include <autokernel/report/labels.hpp>
#include <autokernel/report/numbers.hpp>
#include <autokernel/report/page.hpp>
#include <autokernel/report/table.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

inline constexpr std::size_t most_ops = 50;
inline constexpr std::size_t most_kernels_per_op = 10;

/// With "~" unless all calls took the same time.
inline std::string estimated_percentile(const Timing& timing, std::uint64_t percent) {
  const std::optional<std::uint64_t> time_ns = percentile_ns(timing, percent);
  return (time_ns && timing.min_ns != timing.max_ns ? "~" : "") + duration(time_ns);
}

/// "24 calls + 96 graph replays, 1.20 ms (4.5%)".
inline std::string op_facts(const OpNode& node, std::uint64_t total_ns) {
  std::string facts;
  if (node.op != nullptr) {
    facts = counted(node.op->calls, "call");
    if (node.op->replays > 0) facts += " + " + counted(node.op->replays, "graph replay");
    if (node.elsewhere) facts += " in all";
  }
  if (node.inclusive_ns) {
    std::string time = duration(node.inclusive_ns);
    if (total_ns > 0) time += " (" + percent(*node.inclusive_ns, total_ns) + ')';
    list_item(facts, node.elsewhere ? time + " here" : time);
  }
  return facts;
}

inline void print_op_line(Page& page, std::size_t indent, const std::string& name,
                          const std::string& facts) {
  const std::string both = facts.empty() ? name : name + ": " + facts;
  if (columns_of(both) <= Page::room(indent)) {
    page.line(indent, both);
    return;
  }
  page.paragraph(indent, "", facts.empty() ? name : name + ':', 6);
  if (!facts.empty()) page.paragraph(indent + 6, "", facts);
}

inline void add_kernel_rows(Table& table, std::size_t indent,
                            const std::vector<KernelInOp>& kernels, std::size_t most,
                            KernelLabels& labels) {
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
    table.row({std::string(indent, ' ') + "- " + labels(kernel->name), grouped(timing.calls),
               duration(timing.total_ns), duration(timing.min_ns), estimated_percentile(timing, 50),
               estimated_percentile(timing, 99), duration(timing.max_ns)});
  }
  if (order.size() > most) {
    table.row(
        {std::string(indent, ' ') + "... (" + counted(order.size() - most, "more kernel") + ')',
         grouped(rest.calls), duration(rest.total_ns), "", "", "", ""});
  }
}

/// The `most_ops` slowest ops, each before the ops inside it and after its slower siblings.
inline std::vector<std::size_t> ops_to_show(const OpTree& tree) {
  // Ops with no time go by depth, then by calls. Either way a parent comes before its children.
  const std::vector<std::size_t> order = heaviest_first(tree, [](const OpNode& node) {
    if (node.inclusive_ns.value_or(0) > 0) return weight(node.inclusive_ns.value_or(0));
    return Weight{-static_cast<double>(node.depth), node.op != nullptr ? node.op->calls : 0};
  });
  std::vector<std::size_t> chosen;
  for (const std::size_t node : order) {
    if (node != 0 && chosen.size() < most_ops) chosen.push_back(node);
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

inline void print_ops(Page& page, const Profile& profile, const Ranking& ranking,
                      std::size_t top_kernels, KernelLabels& labels) {
  const OpTree tree = op_tree(profile);
  if (tree.size() == 1 && tree[0].kernels.empty()) return;
  page.heading("OPS BY SHAPE");

  Table table("wrrrrrr", {"Op, and its kernels", "Calls", "Total", "Min", "Median", "p99", "Max"});
  const std::vector<std::size_t> shown = ops_to_show(tree);
  bool nested = false;
  for (const std::size_t position : shown) {
    const OpNode& node = tree[position];
    constexpr std::size_t deepest = 8;
    const std::size_t indent = 2 * (std::min(node.depth, deepest) - 1);
    const std::string level = node.depth > deepest ? "[level " + grouped(node.depth) + "] " : "";
    print_op_line(table.below(), indent, level + op_label(node.name),
                  op_facts(node, ranking.total_ns));
    add_kernel_rows(table, indent + 2, node.kernels, most_kernels_per_op, labels);
    nested = nested || node.depth > 1;
  }
  if (shown.size() + 1 < tree.size()) {
    table.below().line(0, "... (" + counted(tree.size() - 1 - shown.size(), "more op") +
                              ", all in the saved profile)");
  }
  if (!tree[0].kernels.empty()) {
    print_op_line(table.below(), 0, op_label(""), op_facts(tree[0], ranking.total_ns));
    add_kernel_rows(table, 2, tree[0].kernels, std::max(top_kernels, most_kernels_per_op), labels);
  }

  if (table.empty()) {
    page.append(table.below());
    return;
  }
  table.print(page);
  if (!ranking.timed) return;
  page.blank();
  page.line(0, std::string(nested ? "An op's time includes the ops inside it. " : "") +
                   "~ marks an estimate from a histogram.");
}

inline void print_transfers(Page& page, const Profile& profile) {
  if (profile.transfers.empty()) return;
  page.heading("COPIES AND MEMSETS (not part of the GPU time above)");
  Table table("wrrrrrrr", {"Kind", "Bytes", "Calls", "Total", "Min", "Median", "p99", "Max"});
  const auto by_time = [](const Transfer& each) { return weight(each.total_ns.value_or(0)); };
  for (const std::size_t position : heaviest_first(profile.transfers, by_time)) {
    const Transfer& each = profile.transfers[position];
    table.row({each.kind, byte_size(each.bytes), grouped(each.calls), duration(each.total_ns),
               duration(each.min_ns), estimated_percentile(each, 50),
               estimated_percentile(each, 99), duration(each.max_ns)});
  }
  table.print(page);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
