#include <cli/import/repeats.hpp>

#include <cli/import/file_names.hpp>
#include <cli/import/load.hpp>
#include <cli/import/text.hpp>

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

namespace command::import {
namespace {

using namespace autokernel;

/// Stored in files, so it must not vary with the machine, as std::hash does.
std::uint64_t hash_of(std::string_view text) {
  const auto* bytes = reinterpret_cast<const Bytef*>(text.data());
  return std::uint64_t{crc32_z(0, bytes, text.size())} << 32U | adler32_z(1, bytes, text.size()) |
         1U;
}

/// Linear in the calls and the time, so that checksums add up as profiles do.
template <class Timed>
std::uint64_t checksum_of(std::uint64_t name_hash, const Timed& timed) {
  return name_hash * (timed.total_ns.value_or(0) + (timed.calls * 0x9E3779B97F4A7C15U));
}

std::string id_of(std::uint64_t checksum, std::optional<std::uint32_t> rank) {
  return rank ? fmt::format("{}/{}", checksum, *rank) : fmt::to_string(checksum);
}

/// Derives the parts of a merged file that lists none. Empty unless its ranks add up to the whole.
std::vector<Part> parts_by_rank(const Profile& profile, const FileSummary& summary) {
  std::map<std::uint32_t, std::uint64_t> checksums;
  std::uint64_t sum = 0;
  for (const Kernel& kernel : profile.kernels) {
    const std::uint64_t name_hash = hash_of(kernel.name);
    for (const RankSplit& split : kernel.ranks) {
      checksums[split.rank] += checksum_of(name_hash, split);
      sum += checksum_of(name_hash, split);
    }
  }
  std::vector<Part> parts;
  if (sum != summary.checksum || summary.kernels.total_ns == 0) return parts;
  for (const auto& [rank, checksum] : checksums)
    parts.push_back({id_of(checksum, rank), std::string(file_name_of(summary.path))});
  return parts;
}

Part own_part(const Profile& profile, const FileSummary& summary) {
  const std::string name(file_name_of(summary.path));
  std::uint64_t checksum = summary.checksum;
  // Two runs never have the same times, but they may well have the same counts.
  if (summary.kernels.total_ns == 0) {
    checksum += hash_of(name) + summary.transfers.total_ns;
    for (const Site& site : profile.sites) checksum += site.total + (site.false_count << 32U);
    for (const Loop& loop : profile.loops) checksum += loop.trips;
  }
  const std::vector<std::uint32_t>& ranks = profile.run.ranks;
  return {id_of(checksum, ranks.empty() ? rank_in_name(name) : ranks[0]), name};
}

class RepeatFinder {
 public:
  explicit RepeatFinder(const std::vector<FileSummary>& files) : files_(files) {
    found_.uses.resize(files.size());
  }

  Repeats find() && {
    drop_files_given_twice();
    drop_sums_of_the_others();
    drop_parts_of_sums();
    choose_nsys_reports();
    drop_unlisted_sums();
    return std::move(found_);
  }

 private:
  void drop(std::size_t file, const std::string& reason) {
    found_.uses[file].is_repeat = true;
    found_.notes.push_back(fmt::format("{} is left out: {}.", files_[file].path, reason));
  }

  /// The files not yet dropped whose `is_sum` equals `sums`.
  [[nodiscard]] std::vector<std::size_t> remaining(bool sums) const {
    std::vector<std::size_t> numbers;
    for (std::size_t file = 0; file < files_.size(); ++file) {
      if (files_[file].is_sum == sums && !found_.uses[file].is_repeat) numbers.push_back(file);
    }
    return numbers;
  }

  /// This happens with overlapping shell patterns, or with a file next to its gzipped copy or its
  /// export.
  void drop_files_given_twice() {
    std::map<std::pair<std::filesystem::path, std::string>, std::size_t> firsts;
    for (const std::size_t file : remaining(false)) {
      std::error_code error;
      std::filesystem::path path = std::filesystem::canonical(files_[file].path, error);
      if (error) continue;
      if (path.extension() == ".gz") path.replace_extension();
      if (path.extension() == ".nsys-rep") path.replace_extension(".sqlite");
      const auto [first, is_new] = firsts.try_emplace({path, files_[file].parts[0].id}, file);
      if (!is_new) drop(file, "it is the same as " + files_[first->second].path);
    }
    // JAX can write a second copy of its trace, for Perfetto.
    for (const std::size_t copy : remaining(false)) {
      if (!starts_with(file_name_of(files_[copy].path), "perfetto_trace.json")) continue;
      for (const std::size_t file : remaining(false)) {
        if (file == copy || files_[file].parts[0].id != files_[copy].parts[0].id) continue;
        drop(copy, "it is the same as " + files_[file].path);
        break;
      }
    }
  }

  void drop_sums_of_the_others() {
    std::multiset<std::string> ids;
    std::multimap<std::string_view, std::size_t> names;
    for (const std::size_t file : remaining(false)) {
      ids.insert(files_[file].parts[0].id);
      names.emplace(files_[file].parts[0].name, file);
    }
    for (const std::size_t sum : remaining(true)) {
      const std::vector<Part>& parts = files_[sum].parts;
      const auto is_given = [&](const Part& part) { return ids.count(part.id) != 0; };
      const auto is_beside = [&](const Part& part) {
        const auto [first, last] = names.equal_range(part.name);
        return std::any_of(first, last, [&](const auto& named) {
          return share_folder(files_[named.second].path, files_[sum].path);
        });
      };
      if (std::all_of(parts.begin(), parts.end(), is_given)) {
        drop(sum, "it was merged from the other files");
      } else if (std::all_of(parts.begin(), parts.end(), is_beside)) {
        drop(sum, "it was merged from earlier versions of the other files");
      }
    }
  }

  void drop_parts_of_sums() {
    std::vector<std::size_t> order = remaining(true);
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
      return files_[a].parts.size() > files_[b].parts.size();
    });
    for (const std::size_t file : remaining(false)) order.push_back(file);
    std::map<std::string_view, std::size_t> holders;
    for (const std::size_t file : order) {
      const std::vector<Part>& parts = files_[file].parts;
      const auto is_held = [&](const Part& part) { return holders.count(part.id) != 0; };
      const auto held = std::find_if(parts.begin(), parts.end(), is_held);
      if (held == parts.end()) {
        if (!files_[file].is_sum) continue;
        for (const Part& part : parts) holders.emplace(part.id, file);
        continue;
      }
      const std::string& holder = files_[holders[held->id]].path;
      if (std::all_of(parts.begin(), parts.end(), is_held)) {
        drop(file, holder + " holds it already");
      } else {
        found_.conflict = fmt::format(
            "{} and {} both hold {}, which would count twice. Merge the original files instead.",
            holder, files_[file].path, held->name);
      }
    }
  }

  /// `report -o` and earlier releases list no parts, so only the totals identify such a file.
  void drop_unlisted_sums() {
    std::uint64_t checksum = 0;
    std::set<std::uint32_t> ranks;
    for (const std::size_t file : remaining(false)) {
      if (found_.uses[file].kernels) checksum += files_[file].checksum;
      ranks.insert(files_[file].ranks.begin(), files_[file].ranks.end());
    }
    const auto is_given = [&](std::uint32_t rank) { return ranks.count(rank) != 0; };
    for (const std::size_t sum : remaining(true)) {
      const FileSummary& file = files_[sum];
      if (file.kernels.total_ns != 0 && file.checksum == checksum &&
          (ranks.empty() || std::all_of(file.ranks.begin(), file.ranks.end(), is_given)))
        drop(sum, "it is the sum of the other files");
    }
  }

  /// Reports belong to one run if their names match, or if different kinds of report have equal
  /// totals.
  void choose_nsys_reports() {
    std::map<std::string, std::vector<std::size_t>> runs;
    for (const std::size_t file : remaining(false)) {
      const std::string run = nsys_run_of(files_[file].path);
      if (files_[file].is_nsys && !run.empty()) runs[run].push_back(file);
    }
    for (const auto& [name, reports] : runs) choose_among(reports);
    drop_equal_reports(&FileSummary::kernels, &FileSummary::kernels_from, &Use::kernels);
    drop_equal_reports(&FileSummary::transfers, &FileSummary::transfers_from, &Use::transfers);
  }

  using Source = std::optional<NsysReport> FileSummary::*;

  [[nodiscard]] std::size_t best_of(const std::vector<std::size_t>& reports, Source source) const {
    return *std::min_element(reports.begin(), reports.end(), [&](std::size_t a, std::size_t b) {
      const auto &left = files_[a].*source, &right = files_[b].*source;
      return left && (!right || left < right);
    });
  }

  void choose_among(const std::vector<std::size_t>& reports) {
    const std::size_t kernels = best_of(reports, &FileSummary::kernels_from);
    const std::size_t transfers = best_of(reports, &FileSummary::transfers_from);
    Use& chosen = found_.uses[kernels];
    for (const std::size_t file : reports) {
      const FileSummary& report = files_[file];
      found_.uses[file].kernels = file == kernels;
      found_.uses[file].transfers = report.transfers_from ? file == transfers : file == kernels;
      if (file == kernels) continue;
      if (report.calls.graphs != 0) chosen.calls = report.calls;
      if (report.kernels_from && report.kernels.calls != files_[kernels].kernels.calls) {
        chosen.warning = fmt::format(
            "{} disagrees on the number of launches with {}. Only the latter is counted. Give each "
            "run a name of its own.",
            file_name_of(report.path), file_name_of(files_[kernels].path));
      }
    }
  }

  void drop_equal_reports(Totals FileSummary::* totals, Source source, bool Use::* is_used) {
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::vector<std::size_t>> equals;
    for (const std::size_t file : remaining(false)) {
      const Totals& own_totals = files_[file].*totals;
      if (files_[file].*source && found_.uses[file].*is_used)
        equals[{own_totals.calls, own_totals.total_ns}].push_back(file);
    }
    for (const auto& [key, reports] : equals) {
      const std::optional<NsysReport> best = files_[best_of(reports, source)].*source;
      for (const std::size_t file : reports)
        found_.uses[file].*is_used = files_[file].*source == best;
    }
  }

  const std::vector<FileSummary>& files_;
  Repeats found_;
};

}  // namespace

FileSummary::FileSummary(std::string its_path, const LoadedFile& file)
    : path(std::move(its_path)),
      parts(file.parts),
      is_sum(!parts.empty() || file.profile.source == "merged" ||
             (file.profile.run.ranks.size() > 1 && !file.kernels_from)),
      ranks(file.profile.run.ranks),
      is_nsys(file.profile.source == "nsys"),
      kernels_from(file.kernels_from),
      transfers_from(file.transfers_from),
      calls(file.calls) {
  const Profile& profile = file.profile;
  kernels.add(profile.kernels);
  transfers.add(profile.transfers);
  for (const Kernel& kernel : profile.kernels)
    checksum += checksum_of(hash_of(kernel.name), kernel);
  if (parts.empty() && is_sum) parts = parts_by_rank(profile, *this);
  if (parts.empty()) parts = {own_part(profile, *this)};
}

Repeats find_repeats(const std::vector<FileSummary>& files) { return RepeatFinder(files).find(); }

std::string changed_part(const FileSummary& merged, const std::vector<FileSummary>& files) {
  std::set<std::string_view> ids;
  std::set<std::string_view> names;
  for (const Part& part : merged.parts) {
    ids.insert(part.id);
    names.insert(part.name);
  }
  for (const FileSummary& file : files) {
    const Part& part = file.parts[0];
    if (!file.is_sum && names.count(part.name) != 0 && ids.count(part.id) == 0 &&
        share_folder(file.path, merged.path))
      return part.name;
  }
  return {};
}

}  // namespace command::import
