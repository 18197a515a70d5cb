// Builds a profile's sites and loops from the counts of any source: one entry for each macro, split
// by the launches that the counts came from.
#pragma once

#include <autokernel/detail/aggregate/line_counts.hpp>
#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/totals.hpp>
#include <autokernel/detail/base/fmt.hpp>
#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// `path` without "." and "dir/..", so that a header is one file however it was included.
inline std::string normalized_path(const std::string& path) {
  std::vector<std::string> parts;
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = path.find('/', start);
    std::string part = path.substr(start, end - start);
    if (part == ".." && !parts.empty() && !parts.back().empty() && parts.back() != "..") {
      parts.pop_back();
    } else if (part != "." && (!part.empty() || start == 0)) {
      parts.push_back(std::move(part));
    }
  }
  std::string normalized;
  for (std::size_t i = 0; i < parts.size(); ++i) normalized += (i == 0 ? "" : "/") + parts[i];
  return normalized;
}

/// Grouping is done by sorting, which is much cheaper to compile than nested maps.
class SiteAggregator {
 public:
  static constexpr std::size_t not_listed = SIZE_MAX;

  /// Adds sites and loops to `profile` in source order, without their `code`.
  SiteAggregator(Profile& profile, const std::vector<CountGroup>& groups, bool wants_sites,
                 bool wants_loops) {
    add_entries(groups, wants_sites, wants_loops);
    number_macros();
    const auto by_macro_and_split = [&](std::size_t at) {
      return std::tie(entries_[at].line, entries_[at].ordinal, entries_[at].split);
    };
    const Positions order = positions_by(entries_.size(), by_macro_and_split);
    const auto same_macro = [&](std::size_t a, std::size_t b) {
      return entries_[a].line == entries_[b].line && entries_[a].ordinal == entries_[b].ordinal;
    };
    std::size_t incomplete = 0;
    const Place* first_incomplete = nullptr;
    for_each_run(order, same_macro, [&](const Positions& run) {
      const Entry& entry = entries_[run[0]];
      if (entry.ordinal != not_listed && !add_macro(profile, run) && incomplete++ == 0)
        first_incomplete = &entry.text->place;
    });
    if (first_incomplete == nullptr) return;
    profile.warnings.push_back(fmt::format(
        "The AUTOKERNEL_DEEP counts at {}:{}{} cover only some passes, and incomplete ones are "
        "left out. Build every file that has those macros with -DAUTOKERNEL_DEEP. If you did, "
        "check whether the counts are inexact, or launches were merged.",
        first_incomplete->file, first_incomplete->line,
        incomplete > 1 ? fmt::format(" and at {} more", incomplete - 1) : ""));
  }

  /// The macro's index in `Profile::sites` or `Profile::loops`, or `not_listed`.
  [[nodiscard]] std::size_t index_of(const LineCounts& counts) const {
    const auto found = indices_.find(macro_key(counts));
    return found != indices_.end() ? found->second : not_listed;
  }

 private:
  /// One LineCounts. Its pointers are valid only in the constructor.
  struct Entry {
    const CountGroup* group;
    const LineCounts* counts;
    std::string path;                  ///< normalized
    std::size_t split;                 ///< the rank of its group's origin
    std::size_t line = 0;              ///< the rank of its path, line number and macro text
    std::size_t ordinal = not_listed;  ///< as in Place; `not_listed` if no thread reached the macro
    const SiteText* text = nullptr;    ///< the first that was seen for its `line`
  };

  static std::string macro_key(const LineCounts& counts) {
    const Place& place = counts.text.place;
    return fmt::format("{} {} {} {}\n{}", counts.unit, counts.text.counter, place.line,
                       normalized_path(place.file), place.macro);
  }

  /// The order of a macro's splits.
  static bool precedes(const CountGroup& a, const CountGroup& b) {
    const auto names = [](const CountGroup& of) {
      return std::tie(of.origin.kernel, of.scope, of.origin.op, of.origin.shared_by);
    };
    if (names(a) != names(b)) return names(a) < names(b);
    const std::vector<NamedValue>& left = a.origin.values;
    const std::vector<NamedValue>& right = b.origin.values;
    for (std::size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
      if (left[i].value != right[i].value) return left[i].value < right[i].value;
    }
    if (left.size() != right.size()) return left.size() < right.size();
    return !a.origin.merged && b.origin.merged;
  }

  void add_entries(const std::vector<CountGroup>& groups, bool wants_sites, bool wants_loops) {
    const auto less = [&](std::size_t a, std::size_t b) { return precedes(groups[a], groups[b]); };
    const Positions order = sorted_positions(groups.size(), less);
    Positions ranks(groups.size());
    for (std::size_t i = 1; i < order.size(); ++i)
      ranks[order[i]] = ranks[order[i - 1]] + (less(order[i - 1], order[i]) ? 1 : 0);
    for (std::size_t i = 0; i < groups.size(); ++i) {
      for (const LineCounts& counts : groups[i].lines) {
        if (!(counts.text.loop_kind ? wants_loops : wants_sites)) continue;
        entries_.push_back(
            {&groups[i], &counts, normalized_path(counts.text.place.file), ranks[i]});
      }
    }
  }

  /// Sets `line`, `ordinal` and `text`. Identical macros on one line are numbered within each
  /// translation unit, since the value of `__COUNTER__` differs between units.
  void number_macros() {
    const auto line_of = [&](std::size_t at) {
      const Place& place = entries_[at].counts->text.place;
      return std::tie(entries_[at].path, place.line, place.macro);
    };
    const auto macro_of = [&](std::size_t at) {
      return std::tie(entries_[at].counts->unit, entries_[at].counts->text.counter);
    };
    const Positions order = sorted_positions(entries_.size(), [&](std::size_t a, std::size_t b) {
      return line_of(a) != line_of(b) ? line_of(a) < line_of(b) : macro_of(a) < macro_of(b);
    });
    const auto same_line = [&](std::size_t a, std::size_t b) { return line_of(a) == line_of(b); };
    const auto same_macro = [&](std::size_t a, std::size_t b) {
      return macro_of(a) == macro_of(b);
    };
    std::size_t rank = 0;
    for_each_run(order, same_line, [&](const Positions& line) {
      const SiteText& text = entries_[*std::min_element(line.begin(), line.end())].counts->text;
      std::uint32_t unit = 0;
      std::size_t next_ordinal = 0;
      for_each_run(line, same_macro, [&](const Positions& macro) {
        if (std::exchange(unit, entries_[macro[0]].counts->unit) != entries_[macro[0]].counts->unit)
          next_ordinal = 0;
        bool was_reached = false;
        for (const std::size_t at : macro) was_reached |= entries_[at].counts->was_reached();
        const std::size_t ordinal = was_reached ? next_ordinal++ : not_listed;
        for (const std::size_t at : macro) {
          entries_[at].line = rank;
          entries_[at].ordinal = ordinal;
          entries_[at].text = &text;
        }
      });
      ++rank;
    });
  }

  /// Returns false if some counts of AUTOKERNEL_DEEP had to be left out.
  bool add_macro(Profile& profile, const Positions& run) {
    const SiteText& text = *entries_[run[0]].text;
    const std::size_t index = text.loop_kind ? profile.loops.size() : profile.sites.size();
    for (const std::size_t at : run) indices_[macro_key(*entries_[at].counts)] = index;
    if (text.loop_kind) {
      Loop& loop = profile.loops.emplace_back();
      loop.kind = *text.loop_kind;
      loop.unroll = text.unroll;
      return sum_up(loop, run, &LineCounts::trips);
    }
    Site& site = profile.sites.emplace_back();
    site.kind = text.site_kind.value_or(SiteKind::mask);
    return sum_up(site, run, &LineCounts::elements);
  }

  template <class SiteOrLoop, class Counted>
  bool sum_up(SiteOrLoop& whole, const Positions& run, Counted LineCounts::* counted) const {
    static_cast<Place&>(whole) = entries_[run[0]].text->place;
    whole.ordinal = static_cast<std::uint32_t>(entries_[run[0]].ordinal);
    RequestSums all_requests;
    std::size_t splits_with_requests = 0;
    const auto same_split = [&](std::size_t a, std::size_t b) {
      return entries_[a].split == entries_[b].split;
    };
    for_each_run(run, same_split, [&](const Positions& parts) {
      RequestSums requests;
      const CountGroup* group = nullptr;  // the entries of one group are adjacent
      for (const std::size_t at : parts) {
        const Entry& part = entries_[at];
        requests.add(part.counts->requests);
        if (!part.counts->was_reached()) continue;
        if (group == nullptr) {
          static_cast<Origin&>(whole.splits.emplace_back()) = part.group->origin;
        } else if (group != part.group) {
          add_if_both_known(whole.splits.back().launches, part.group->origin.launches);
        }
        group = part.group;
        add(static_cast<Counted&>(whole.splits.back()), part.counts->*counted);
        add(static_cast<Counted&>(whole), part.counts->*counted);
        whole.exact &= group->exact;
        whole.scoped &= group->scoped;
      }
      if (group != nullptr && requests.attach_to(whole.splits.back())) ++splits_with_requests;
      all_requests.add(requests);
    });
    return all_requests.empty() ||
           (all_requests.attach_to(whole) && splits_with_requests == whole.splits.size());
  }

  std::vector<Entry> entries_;
  NumberByName indices_;  ///< by `macro_key`
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
