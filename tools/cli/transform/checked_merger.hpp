// Merges the profiles of several files, and warns if they do not seem to belong together.
#pragma once

#include <cli/formats/phrases.hpp>
#include <cli/import/bad_input.hpp>
#include <cli/import/file_names.hpp>
#include <cli/import/text.hpp>
#include <cli/import/totals.hpp>

#include <autokernel/detail/analysis/totals.hpp>

#include <common/merge.hpp>

#include <fmt/format.h>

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

/// These two warnings are also looked for in files that were merged earlier, so must not change.
inline constexpr std::string_view gap_lead = "Ranks are missing from the merged files: ";
inline constexpr std::string_view unranked_warning =
    "Some merged files have no rank. They add to the totals, but no spread across ranks can be "
    "shown for them.";

/// "0-3", "6".
inline std::string span(std::uint64_t first, std::uint64_t last) {
  return last > first ? fmt::format("{}-{}", first, last) : std::to_string(first);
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
 public:
  void add(Profile profile, const std::string& path) {
    totals_.add(profile.kernels);
    totals_.add(profile.transfers);
    other_totals_.add_host_and_warmup(profile);
    import::add_checked(wall_ns_, profile.run.wall_ns.value_or(0), "the wall times");
    erase_warnings(profile, gap_lead);
    const bool ran_kernels =
        !profile.kernels.empty() || !profile.sites.empty() || !profile.loops.empty();
    const bool is_imported = detail::is_imported(profile);
    if (ran_kernels || !is_imported) check_ranks(profile);
    ran_kernels_ |= ran_kernels;
    if (ran_kernels) processes_ += detail::processes_of(profile.run);
    if (!ran_kernels_) without_kernels_.add(profile);
    if (!ran_kernels) {
      // A process with no kernels, such as a server's front end or a launcher, adds no iterations.
      profile.run.iterations = 0;
      profile.run.gpu_busy_ns = 0;
      if (is_imported) reduce_to_transfers(profile, path);
    }
    merger_.add(profile);
  }

  Profile result() && {
    Profile sum = std::move(ran_kernels_ ? merger_ : without_kernels_).result();
    for (const Op& op : sum.ops) {
      if (op.work && !std::isfinite(op.work->flops + op.work->bytes))
        throw import::BadInput("an op's FLOPs or bytes add up to more than a double can hold");
    }
    if (processes_ > detail::processes_of(sum.run))
      sum.run.processes =
          static_cast<std::uint32_t>(std::min<std::uint64_t>(processes_, UINT32_MAX));
    if (lacks_rank_ && checked_ > 1) {
      erase_warnings(sum, unranked_warning);
      sum.warnings.emplace_back(unranked_warning);
    }
    const std::vector<std::string> gaps = missing_ranks(sum.run.ranks);
    if (!gaps.empty()) sum.warnings.push_back(fmt::format("{}{}.", gap_lead, first_few(gaps, 20)));
    return sum;
  }

 private:
  static void erase_warnings(Profile& profile, std::string_view lead) {
    std::vector<std::string>& warnings = profile.warnings;
    const auto has_lead = [&](const std::string& text) { return import::starts_with(text, lead); };
    warnings.erase(std::remove_if(warnings.begin(), warnings.end(), has_lead), warnings.end());
  }

  /// Also drops the importer's warnings, such as "The trace has no kernels", which would be untrue
  /// of the merged profile.
  static void reduce_to_transfers(Profile& profile, const std::string& path) {
    erase_warnings(profile, "The trace has no ");
    erase_warnings(profile, "The file has no ");
    erase_warnings(profile, "The ops have no ");
    profile.ops.clear();
    profile.run.gpu.clear();
    profile.run.ranks.clear();
    profile.run.steps.reset();
    if (!profile.transfers.empty()) return;
    profile.warnings.push_back(
        fmt::format("{} has no GPU work, so it adds nothing.", import::file_name_of(path)));
  }

  void check_ranks(Profile& profile) {
    ++checked_;
    lacks_rank_ |= profile.run.ranks.empty();
    if (profile.run.ranks.empty()) return;
    for (const std::uint32_t rank : profile.run.ranks) {
      if (ranks_.insert(rank).second) continue;
      profile.warnings.push_back(fmt::format(
          "Rank {} was merged more than once. Its times are sums, so it may look like a straggler.",
          rank));
    }
    const std::uint64_t each = profile.run.iterations / profile.run.ranks.size();
    if (iterations_.value_or(each) != each) {
      profile.warnings.emplace_back(
          "The ranks differ in their iterations. Totals are correct, but the spread across ranks "
          "may mislead.");
    }
    iterations_ = each;
  }

  detail::Merger merger_;
  detail::Merger without_kernels_;  ///< the result, if no file ran any kernel
  import::Totals totals_;           ///< must fit in 64 bits, or the result could not be read back
  import::Totals other_totals_;
  std::uint64_t wall_ns_ = 0;
  std::uint64_t processes_ = 0;  ///< that ran kernels
  std::set<std::uint32_t> ranks_;
  std::optional<std::uint64_t> iterations_;  ///< of one rank
  std::size_t checked_ = 0;
  bool lacks_rank_ = false;
  bool ran_kernels_ = false;
};

}  // namespace command
