#include <cli/commands/overwrite.hpp>

#include <cli/commands/inputs.hpp>
#include <cli/commands/output.hpp>
#include <cli/failure.hpp>
#include <cli/formats/phrases.hpp>
#include <cli/import/load.hpp>
#include <cli/import/text.hpp>
#include <cli/library.hpp>

#include <autokernel/detail/base/write_file.hpp>
#include <autokernel/detail/json/profile_writer.hpp>
#include <autokernel/detail/session/file_header.hpp>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string_view>
#include <system_error>
#include <tuple>

namespace command {
namespace {

namespace fs = std::filesystem;

/// False for a pipe or a device, which can be read only once and which a write does not destroy.
bool has_content(const std::string& path) {
  std::error_code absent;
  return !is_stdout(path) && !detail::is_stream(path) && fs::is_regular_file(path, absent) &&
         !fs::is_empty(path, absent);
}

/// If the file is a JSON or CSV report of ours, and not a profile, the text that identifies its
/// format.
std::string_view report_signature(const std::string& path) {
  if (!has_content(path)) return {};
  for (const std::string_view signature :
       {"rank,label,op_type,supported,", R"({"displayTimeUnit": "ns", "otherData": {"model": )",
        "{\n  \"model\": ", R"("format": "autokernel-diff")"}) {
    if (has_near_start(path, signature)) return signature;
  }
  return {};
}

std::optional<Profile> try_to_load(const std::string& path) {
  try {
    return load_profile(path, /*shows_progress=*/false);
  } catch (const Failure&) {
    return std::nullopt;
  }
}

/// A profile's source, whether it was filtered, and whether it has another run's times.
std::tuple<std::string, bool, bool> history_of(const Profile& profile) {
  const auto has_warning = [&profile](std::string_view lead) {
    return std::any_of(profile.warnings.begin(), profile.warnings.end(),
                       [lead](const std::string& text) { return import::starts_with(text, lead); });
  };
  return {profile.source, has_warning(filter_lead), has_warning(times_from_lead)};
}

std::string json_without_labels(Profile profile) {
  for (Kernel& kernel : profile.kernels) {
    kernel.short_name.clear();
    kernel.op_type = OpType::other;
  }
  return detail::to_json(profile);
}

}  // namespace

void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs) {
  std::error_code absent;
  if (is_stdout(output) || !fs::is_regular_file(output, absent)) return;
  for (const std::string& input : inputs) {
    if (!detail::is_same_file(input == "-" ? "/dev/stdin" : input, output)) continue;
    throw Failure("\"{}\" is also an input, and its contents would be lost. Give -o another name.",
                  output);
  }
}

OverwriteCheck::OverwriteCheck(const Destination& destination,
                               const std::vector<std::string>& operands,
                               const std::vector<std::string>& options)
    : output_(destination.path), is_among_inputs_(destination.is_before_input) {
  std::error_code absent;
  const fs::path output_folder = fs::canonical(output_, absent).parent_path();
  for (const std::string& operand : operands) {
    const bool holds_output = fs::equivalent(operand, output_folder, absent);
    is_among_inputs_ |= holds_output;
    const bool holds_report = holds_output && !report_signature(output_).empty();
    const std::vector<std::string> files = files_in({operand}, output_);
    for (const std::string& file : files) {
      if (!holds_report || files.size() == 1 || !fs::equivalent(file, output_, absent))
        files_.push_back(file);
    }
  }
  refuse_to_overwrite(output_, files_);
  refuse_to_overwrite(output_, files_in(options, ""));
}

void OverwriteCheck::check_for_report() const {
  if (!has_content(output_)) return;
  if (const std::string_view signature = report_signature(output_); !signature.empty()) {
    if (is_among_inputs_ && signature == report_signature(files_[0])) fail_as_input();
    return;
  }
  // A damaged input can be recognized only by its name.
  if (is_among_inputs_ && has_input_extension(output_)) fail_as_input();
  if (detail::read_file_header(output_).is_profile || try_to_load(output_))
    refuse("holds a profile or a trace, which would be lost");
  const std::string start = detail::read_prefix(output_, 4);
  if (start == "\177ELF" || import::starts_with(start, "#!"))
    refuse("is a program, and would be lost");
  if (import::lower(fs::path(output_).extension().native()) == ".json")
    refuse("was not written by autokernel, and would be lost");
}

void OverwriteCheck::check_for_profile(const Profile& result) const {
  if (!has_content(output_) || !detail::read_file_header(output_).is_profile)
    return check_for_report();
  if (is_among_inputs_ && !is_earlier_result(result)) fail_as_input();
}

/// True if the file has the same data as `result`, or if it was converted, merged or filtered as
/// `result` was and as no input was.
bool OverwriteCheck::is_earlier_result(const Profile& result) const {
  const std::optional<Profile> earlier = try_to_load(output_);
  if (!earlier || history_of(*earlier) != history_of(result)) return false;
  if (json_without_labels(*earlier) == json_without_labels(result)) return true;
  const auto [source, is_filtered, has_other_times] = history_of(result);
  const bool is_recording =
      !is_filtered && !has_other_times && detail::names::listed(source, "cupti counters emulator");
  return !is_recording && std::none_of(files_.begin(), files_.end(), [&](const std::string& file) {
    if (!detail::read_file_header(file).is_profile) return false;
    const std::optional<Profile> input = try_to_load(file);
    return input && history_of(*input) == history_of(result);
  });
}

void OverwriteCheck::fail_as_input() const {
  refuse("looks like one of the inputs, and -o would replace it");
}

void OverwriteCheck::refuse(const char* reason) const {
  throw Failure("\"{}\" {}. Give -o another name, or delete the file first.", output_, reason);
}

}  // namespace command
