// Adds up the profiles of several files, and warns of those that do not belong together.
#pragma once

#include <cli/formats/phrases.hpp>
#include <cli/import/bad_input.hpp>
#include <cli/import/file_names.hpp>
#include <cli/import/text.hpp>
#include <cli/import/totals.hpp>

#include <common/merge.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace command {

inline constexpr std::string_view gap_lead = "Ranks are missing from the merged files: ";

/// "0-3", "6".
inline std::string span(std::uint64_t first, std::uint64_t last) {
  return std::to_string(first) + (last > first ? '-' + std::to_string(last) : "");
}

inline std::vector<std::string> missing_ranks(const std::vector<std::uint32_t>& ranks) {
  std::vector<std::string> gaps;
  std::uint64_t next = 0;
  for (const std::uint64_t rank : ranks) {
    if (rank > next) gaps.push_back(span(next, rank - 1));
    next = rank + 1;
  }
  return gaps;
}

/// No warning depends on how the files were grouped, so that merging stays associative.
class CheckedMerger {
  using Profile = autokernel::Profile;

 public:
  void add(Profile profile, const std::string& path) {
    totals_.add(profile.kernels);
    totals_.add(profile.transfers);
    import::add_checked(wall_ns_, profile.run.wall_ns.value_or(0), "the wall times");
    erase_warnings(profile, gap_lead);
    const bool ran_kernels =
        !profile.kernels.empty() || !profile.sites.empty() || !profile.loops.empty();
    const bool is_imported =
        profile.source == "kineto" || profile.source == "nsys" || profile.source == "ncu";
    if (ran_kernels || !is_imported) check_ranks(profile);
    ran_kernels_ |= ran_kernels;
    if (!ran_kernels_) without_kernels_.add(profile);
    if (!ran_kernels) {
      // As for a server's front end, or a launcher: it is no step of the work.
      profile.run.iterations = 0;
      profile.run.gpu_busy_ns = 0;
      if (is_imported) reduce_to_transfers(profile, path);
    }
    merger_.add(profile);
  }

  Profile result() && {
    Profile sum = std::move(ran_kernels_ ? merger_ : without_kernels_).result();
    for (const autokernel::Op& op : sum.ops) {
      if (op.work && !std::isfinite(op.work->flops + op.work->bytes))
        throw import::BadInput("an op's FLOPs or bytes add up to more than a double can hold");
    }
    const std::string unranked =
        "Some merged files have no rank. They add to the totals, but no spread across ranks can be "
        "shown for them.";
    if (lacks_rank_ && checked_ > 1) {
      erase_warnings(sum, unranked);
      sum.warnings.push_back(unranked);
    }
    const std::vector<std::string> gaps = missing_ranks(sum.run.ranks);
    if (!gaps.empty()) sum.warnings.push_back(std::string(gap_lead) + first_few(gaps, 20) + '.');
    return sum;
  }

 private:
  static void erase_warnings(Profile& profile, std::string_view lead) {
    std::vector<std::string>& warnings = profile.warnings;
    const auto has_lead = [&](const std::string& text) { return import::starts_with(text, lead); };
    warnings.erase(std::remove_if(warnings.begin(), warnings.end(), has_lead), warnings.end());
  }

  /// A reader's "The trace has no kernels" would be untrue of the sum.
  static void reduce_to_transfers(Profile& profile, const std::string& path) {
    erase_warnings(profile, "The trace has no ");
    erase_warnings(profile, "The file has no ");
    erase_warnings(profile, "The ops have no ");
    profile.ops.clear();
    profile.run.gpu.clear();
    profile.run.ranks.clear();
    profile.run.steps.reset();
    if (!profile.transfers.empty()) return;
    profile.warnings.push_back(std::string(import::file_name_of(path)) +
                               " has no GPU work, so it adds nothing.");
  }

  void check_ranks(Profile& profile) {
    ++checked_;
    lacks_rank_ |= profile.run.ranks.empty();
    if (profile.run.ranks.empty()) return;
    for (const std::uint32_t rank : profile.run.ranks) {
      if (ranks_.insert(rank).second) continue;
      profile.warnings.push_back(
          "Rank " + std::to_string(rank) +
          " was merged more than once. Its times are sums, so it may seem to "
          "straggle.");
    }
    const std::uint64_t each = profile.run.iterations / profile.run.ranks.size();
    if (iterations_.value_or(each) != each) {
      profile.warnings.emplace_back(
          "The ranks differ in their iterations. Totals hold, but the spread across ranks may "
          "mislead.");
    }
    iterations_ = each;
  }

  detail::Merger merger_;
  detail::Merger without_kernels_;  ///< the result, if no file ran any
  import::Totals totals_;           ///< which must fit, or the result could not be read again
  std::uint64_t wall_ns_ = 0;
  std::set<std::uint32_t> ranks_;
  std::optional<std::uint64_t> iterations_;  ///< of one rank
  std::size_t checked_ = 0;
  bool lacks_rank_ = false;
  bool ran_kernels_ = false;
};

}  // namespace command
