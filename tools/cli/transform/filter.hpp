// Applies --op, --kernel, --type and --rules to a profile.
#pragma once

#include <cli/commands/commands.hpp>
#include <cli/commands/name_rules.hpp>
#include <cli/commands/output.hpp>
#include <cli/failure.hpp>
#include <cli/formats/phrases.hpp>
#include <cli/import/text.hpp>
#include <cli/library.hpp>
#include <cli/transform/derived_times.hpp>

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/model/profile.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace command {

/// Whether `text` contains any of `parts`, ignoring case.
inline bool holds_any(const std::string& text, const std::vector<std::string>& parts) {
  const std::string lower = import::lower(text);
  return std::any_of(parts.begin(), parts.end(), [&](const std::string& part) {
    return lower.find(import::lower(part)) != std::string::npos;
  });
}

/// Copies the part of a profile that the kernels accepted by `wants_kernel` ran inside `ops`. If
/// `ops` is empty, all their launches are kept.
class Subset {
 public:
  Subset(std::function<bool(const std::string&)> wants_kernel, std::vector<std::string> ops)
      : wants_kernel_(std::move(wants_kernel)), ops_(std::move(ops)) {}

  Profile of(const Profile& whole) && {
    part_.source = whole.source;
    part_.run = whole.run;
    part_.run.overlapping = detail::kernels_overlap(whole);
    part_.gpus = whole.gpus;
    part_.ledger = whole.ledger;
    part_.warnings = whole.warnings;
    for (const Kernel& kernel : whole.kernels) add_kernel(kernel);
    const auto sites = add_lines<Elements>(part_.sites, whole.sites);
    const auto loops = add_lines<Trips>(part_.loops, whole.loops);
    // Samples of stalls belong to no op.
    for (const CountedLine& line : whole.lines) {
      if (wants(line.kernel, line.op)) part_.lines.push_back(line);
    }
    for (const KernelLaunch& launch : whole.launches) {
      if (!wants(launch.kernel, launch.op)) continue;
      KernelLaunch& kept = part_.launches.emplace_back(launch);
      renumber(kept.sites, sites);
      renumber(kept.loops, loops);
    }
    for (const Op& op : whole.ops) {
      const bool is_named = whole.kernels.empty() && holds_any(op.name, ops_);
      if (is_named || ranges_.count(op.name) != 0) part_.ops.push_back(op);
    }
    const std::vector<Op> uncut = part_.ops;
    update_derived_times(part_);
    for (std::size_t i = 0; i < uncut.size(); ++i) {
      // An op's FLOPs and bytes cover all its kernels, so they are invalid if some are left out.
      if (part_.ops[i].inclusive_ns != uncut[i].inclusive_ns) part_.ops[i].work.reset();
    }
    if (has_cut_ranks_) {
      part_.run.ranks.clear();
      for (Kernel& kernel : part_.kernels) kernel.ranks.clear();
      part_.warnings.emplace_back(
          "Times per rank are recorded by kernel and not by op, so with --op times are sums over "
          "all ranks, and their spread is left out.");
    }
    return std::move(part_);
  }

 private:
  static constexpr std::size_t left_out = std::string::npos;

  bool wants(const std::string& kernel, const std::string& op) {
    if (!wants_kernel_(kernel)) return false;
    return ops_.empty() || holds_any(op, ops_) || inner_ops_.count(kernel + '\n' + op) != 0;
  }

  bool wants(const Origin& origin) {
    return wants(origin.kernel, origin.op) ||
           std::any_of(origin.shared_by.begin(), origin.shared_by.end(),
                       [&](const std::string& op) { return wants(origin.kernel, op); });
  }

  void add_kernel(const Kernel& whole) {
    if (!wants_kernel_(whole.name)) return;
    Kernel kernel = whole;
    kernel.splits.clear();
    Timing timing;
    for (const KernelSplit& split : whole.splits) {
      bool is_inside = ops_.empty() || holds_any(split.op, ops_);
      for (const std::string& parent : split.parents) is_inside |= holds_any(parent, ops_);
      if (!is_inside) continue;
      kernel.splits.push_back(split);
      detail::add(timing, split);
      inner_ops_.insert(whole.name + '\n' + split.op);
      ranges_.insert(split.op);
      ranges_.insert(split.parents.begin(), split.parents.end());
    }
    if (!ops_.empty() && kernel.splits.empty()) return;
    if (!ops_.empty() && timing.calls != whole.calls) {
      static_cast<Timing&>(kernel) = timing;
      has_cut_ranks_ |= !whole.ranks.empty();
    }
    part_.kernels.push_back(std::move(kernel));
  }

  /// Returns each line's position in `kept`, or `left_out`.
  template <class Counts, class Line>
  std::vector<std::size_t> add_lines(std::vector<Line>& kept, const std::vector<Line>& lines) {
    std::vector<std::size_t> positions;
    for (const Line& whole : lines) {
      Line line = whole;
      line.splits.clear();
      static_cast<Counts&>(line) = {};
      for (const auto& split : whole.splits) {
        if (!wants(split)) continue;
        line.splits.push_back(split);
        detail::add(static_cast<Counts&>(line), split);
        ranges_.insert(split.op);
      }
      positions.push_back(line.splits.empty() ? left_out : kept.size());
      if (!line.splits.empty()) kept.push_back(std::move(line));
    }
    return positions;
  }

  template <class Share>
  static void renumber(std::vector<Share>& shares, const std::vector<std::size_t>& positions) {
    for (Share share : std::exchange(shares, {})) {
      share.index = positions.at(share.index);
      if (share.index != left_out) shares.push_back(share);
    }
  }

  std::function<bool(const std::string&)> wants_kernel_;
  std::vector<std::string> ops_;
  Profile part_;
  std::unordered_set<std::string> ranges_;
  /// Kernel and op pairs that lie inside `ops_`. Sites and launches name only their innermost op.
  std::unordered_set<std::string> inner_ops_;
  bool has_cut_ranks_ = false;
};

/// Adds, as the first warning of `part`, which `options` filtered it and how much of `whole` is
/// left.
inline void note_filter(Profile& part, const Profile& whole, const std::string& options) {
  std::string note = fmt::format("{}{}", filter_lead, options);
  if (!whole.kernels.empty()) {
    note += fmt::format(": {} of {}", detail::grouped(part.kernels.size()),
                        detail::counted(whole.kernels.size(), "kernel"));
  }
  if (const std::uint64_t whole_ns = total_kernel_ns(whole); whole_ns > 0) {
    note +=
        fmt::format(", with {} of all {} of GPU time",
                    detail::percent(total_kernel_ns(part), whole_ns), detail::duration(whole_ns));
  }
  note += ". Totals and percentages cover only this part";
  part.warnings.insert(part.warnings.begin(),
                       note + (whole.ledger ? ", but the ledger covers the whole run." : "."));
}

/// Reads the filter options back from the warnings that `note_filter` wrote.
inline std::set<std::string> filter_of(const Profile& profile) {
  std::set<std::string> options;
  for (const std::string& warning : profile.warnings) {
    if (!import::starts_with(warning, filter_lead)) continue;
    const std::string note = warning.substr(0, warning.rfind(". Totals"));
    options.insert(note.substr(0, note.rfind(": ")));
  }
  return options;
}

class Filter {
 public:
  /// Throws a Failure on an unknown type or a bad rules file.
  explicit Filter(const Selection& selection)
      : selection_(selection), shortener_(shortener_from(selection.rules_file)) {
    for (const std::string& type : selection.types) types_.push_back(op_type_named(type, ""));
    for (const std::string& op : selection.ops) options_ += " --op " + in_quotes(op);
    for (const std::string& text : selection.kernels) options_ += " --kernel " + in_quotes(text);
    for (const std::string& type : selection.types) options_ += " --type " + type;
  }

  [[nodiscard]] const Shortener& shortener() const { return shortener_; }

  /// Applies the rules, then the filters. If nothing matches, throws with only the rules applied.
  void apply(Profile& profile) const {
    if (!selection_.rules_file.empty()) relabel(profile);
    if (options_.empty()) return;
    std::unordered_map<std::string, bool> verdicts;
    for (const Kernel& kernel : profile.kernels)
      verdicts[kernel.name] = accepts(kernel.name, kernel.op_type);
    const auto wants = [&](const std::string& name) {
      const auto [at, is_new] = verdicts.try_emplace(name);
      if (is_new) at->second = accepts(name, shortener_.classify(name));
      return at->second;
    };
    Profile part = Subset(wants, selection_.ops).of(profile);
    if (part.kernels.empty() && part.sites.empty() && part.loops.empty() && part.ops.empty())
      throw Failure("nothing matches{}.{}", options_, choices_in(profile));
    note_filter(part, profile, options_.substr(1));
    profile = std::move(part);
  }

 private:
  void relabel(Profile& profile) const {
    for (const detail::RankedKernel& row : ranking_of(profile, shortener_).rows) {
      auto& kernel = profile.kernels[static_cast<std::size_t>(row.kernel - profile.kernels.data())];
      kernel.op_type = row.type;
      const std::string label = shortener_(kernel.name);
      if (label != Shortener()(kernel.name)) kernel.short_name = label;
    }
  }

  [[nodiscard]] bool accepts(const std::string& name, OpType type) const {
    if (!types_.empty() && std::count(types_.begin(), types_.end(), type) == 0) return false;
    const std::vector<std::string>& texts = selection_.kernels;
    return texts.empty() || holds_any(name, texts) || holds_any(shortener_.detailed(name), texts) ||
           holds_any(shortener_(name), texts);
  }

  /// Sentences that list the ops, kernels or types that the filters could have matched.
  [[nodiscard]] std::string choices_in(const Profile& profile) const {
    std::vector<std::string> ops;
    std::vector<std::string> kernels;
    std::vector<std::string> types;
    const auto offer = [](std::vector<std::string>& list, const std::string& item) {
      if (list.size() < 1000 && std::count(list.begin(), list.end(), item) == 0)
        list.push_back(item);
    };
    const auto offer_kernel = [&](const std::string& name, OpType type) {
      offer(kernels, shortener_(name));
      offer(types, std::string(to_string(type)));
    };
    for (const detail::RankedKernel& row : ranking_of(profile, shortener_).rows)
      offer_kernel(row.kernel->name, row.type);
    for (const Site& site : profile.sites) {
      for (const Origin& origin : site.splits)
        offer_kernel(origin.kernel, shortener_.classify(origin.kernel));
    }
    const auto by_time = [](const Op& op) {
      return detail::weight(op.gpu_ns.value_or(0), op.calls);
    };
    for (const std::size_t position : detail::heaviest_first(profile.ops, by_time))
      offer(ops, profile.ops[position].name.substr(0, profile.ops[position].name.find('[')));
    const auto sentence = [](const char* what, const std::vector<std::string>& list) {
      return list.empty() ? fmt::format(" The profile has no {}.", what)
                          : fmt::format(" The profile's {}: {}.", what, first_few(list, 10));
    };
    return (selection_.ops.empty() ? "" : sentence("ops", ops)) +
           (selection_.kernels.empty() ? "" : sentence("kernels", kernels)) +
           (types_.empty() ? "" : sentence("types", types));
  }

  Selection selection_;
  Shortener shortener_;
  std::vector<OpType> types_;
  std::string options_;  ///< as on the command line, each with a leading space
};

}  // namespace command
