// `autokernel merge`.
#include <cli/commands/commands.hpp>
#include <cli/commands/inputs.hpp>
#include <cli/commands/output.hpp>
#include <cli/failure.hpp>
#include <cli/formats/phrases.hpp>
#include <cli/import/file_names.hpp>
#include <cli/import/load.hpp>
#include <cli/import/text.hpp>
#include <cli/library.hpp>
#include <cli/profile_name.hpp>
#include <cli/transform/checked_merger.hpp>

#include <autokernel/detail/json/profile_writer.hpp>
#include <autokernel/detail/report/ranks_section.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <set>

namespace command {
namespace {

using import::FileSummary;
using import::LoadedFile;
using import::Part;
using import::Use;

std::size_t counted_files(const MergedFiles& sum) {
  return static_cast<std::size_t>(std::count_if(sum.uses.begin(), sum.uses.end(),
                                                [](const Use& use) { return !use.is_repeat; }));
}

std::vector<Part> parts_of(const MergedFiles& sum) {
  std::vector<Part> parts;
  for (std::size_t at = 0; at < sum.files.size(); ++at) {
    if (sum.uses[at].is_repeat) continue;
    parts.insert(parts.end(), sum.files[at].parts.begin(), sum.files[at].parts.end());
  }
  std::sort(parts.begin(), parts.end(), [](const Part& a, const Part& b) {
    return std::tie(a.name, a.id) < std::tie(b.name, b.id);
  });
  return parts;
}

/// The profile file, with "parts" as its last key.
std::string json_with_parts(const MergedFiles& sum) {
  detail::JsonWriter json = detail::begin_profile_file();
  detail::write_profile_fields(json, sum.profile);
  json.key("parts").objects(parts_of(sum), [&](const Part& part) {
    json.key("id").string(part.id);
    json.key("name").string(part.name);
  });
  json.end_object();
  return std::move(json).finish();
}

/// Summarizes the earlier merge at `output`, if the file exists. Throws if it is anything else:
/// after `merge -o rank*.json` it is rank 0, and a merged file lacks its inputs' timelines and
/// events.
std::optional<FileSummary> earlier_result(const std::string& output) {
  namespace fs = std::filesystem;
  std::error_code absent;
  if (is_stdout(output) || !fs::is_regular_file(output, absent) ||
      fs::file_size(output, absent) == 0)
    return std::nullopt;
  if (is_merged_profile(output)) {
    const LoadedFile file = import::load_file(output, false);
    if (!file.profile.timeline) return FileSummary(output, file);
  }
  throw Failure(
      "\"{}\" is not the result of an earlier merge, and its contents would be lost. Give -o "
      "another name, or delete the file.",
      output);
}

std::string without_digits(std::string text) {
  text.erase(std::remove_if(text.begin(), text.end(), import::is_digit), text.end());
  return text;
}

/// After `merge -o node*.json`, the output is the first of several merged files. A true earlier
/// result is not named like the inputs, and has no parts that they lack.
bool is_meant_as_input(const FileSummary& earlier, const MergedFiles& sum) {
  const FileSummary& first = sum.files[0];
  if (!first.is_sum || earlier.path > first.path || !import::share_folder(earlier.path, first.path))
    return false;
  if (without_digits(earlier.path) == without_digits(first.path)) return true;
  std::set<std::string> names;
  for (const Part& part : parts_of(sum)) names.insert(part.name);
  return std::any_of(earlier.parts.begin(), earlier.parts.end(),
                     [&](const Part& part) { return names.count(part.name) == 0; });
}

void check_replacement(const FileSummary& earlier, const MergedFiles& sum) {
  const std::string& path = earlier.path;
  const auto input = std::find_if(sum.files.begin(), sum.files.end(), [&](const FileSummary& file) {
    std::error_code absent;
    return std::filesystem::equivalent(file.path, path, absent);
  });
  if (input == sum.files.end()) {
    if (!is_meant_as_input(earlier, sum)) return;
    throw Failure(
        "\"{}\" was merged from other files than these, and they would be lost. Give -o another "
        "name, or delete the file.",
        path);
  }
  // The user may mean to add the new runs to the old ones, or to replace them.
  if (const std::string changed = import::changed_part(earlier, sum.files); !changed.empty()) {
    throw Failure(
        "\"{0}\" is also an input, and holds an earlier {1}. Delete it or leave it out; or, to add "
        "the two, rename {1}.",
        path, changed);
  }
  const bool is_added = !sum.uses[static_cast<std::size_t>(input - sum.files.begin())].is_repeat;
  if (is_added && counted_files(sum) > 1 && !earlier.ranks.empty() &&
      earlier.ranks == sum.profile.run.ranks) {
    throw Failure(
        "\"{}\" is also an input, and has all these ranks already. Delete it, or leave it out.",
        path);
  }
}

std::string merge_summary(const Profile& sum, std::size_t files, const std::string& output) {
  const std::vector<std::uint32_t>& ranks = sum.run.ranks;
  const detail::Ranking ranking = ranking_of(sum, {});
  std::string text = fmt::format("Merged {} into {}: {}", detail::counted(files, "file"), output,
                                 detail::counted(ranks.size(), "rank"));
  if (!ranks.empty()) text += fmt::format(" ({})", span(ranks.front(), ranks.back()));
  text += ", " + detail::counted(sum.kernels.size(), "kernel");
  if (ranking.timed) text += fmt::format(", {} of GPU time", detail::duration(ranking.total_ns));
  detail::Page page;
  page.line(0, text + '.');
  if (detail::has_timed_ranks(sum, ranking)) {
    page.paragraph(0,
                   "Straggler: ", detail::straggler_verdict(sum, detail::balance_of(sum, ranking)));
  }
  return page.text();
}

}  // namespace

void merge(const std::vector<std::string>& paths, const std::string& output) {
  const std::vector<std::string> files = files_in(paths, output);
  refuse_stdin_twice(files);
  check_profile_name("merge", output);
  const std::optional<FileSummary> earlier = earlier_result(output);
  const MergedFiles merged = merge_files(files);
  if (earlier) check_replacement(*earlier, merged);
  deliver(output, json_with_parts(merged));

  const Profile& sum = merged.profile;
  const std::vector<std::string> warnings = warnings_of(sum);
  constexpr std::size_t max_warnings = 20;
  for (std::size_t i = 0; i < std::min(warnings.size(), max_warnings); ++i)
    detail::warn(warnings[i]);
  if (warnings.size() > max_warnings)
    detail::warn(detail::counted(warnings.size() - max_warnings, "more warning") + " in the file.");
  const std::string summary = merge_summary(sum, counted_files(merged), output);
  if (is_stdout(output)) {
    std::fputs(summary.c_str(), stderr);
  } else {
    print(summary);
  }
}

}  // namespace command
