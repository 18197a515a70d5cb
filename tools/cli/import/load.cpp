// Recognises a file's format and calls its reader.
#include <cli/import/load.hpp>

#include <cli/failure.hpp>
#include <cli/import/bad_input.hpp>
#include <cli/import/decimal.hpp>
#include <cli/import/file_names.hpp>
#include <cli/import/file_source.hpp>
#include <cli/import/foreign.hpp>
#include <cli/import/readers.hpp>
#include <cli/import/text.hpp>

#include <fmt/format.h>

#include <optional>
#include <utility>

namespace command::import {

namespace {

[[noreturn]] void fail_in(const std::string& name, const BadInput& bad) {
  const std::string line = bad.line != 0 ? fmt::format(":{}", bad.line) : "";
  throw Failure(fmt::format("{}{}: {}", name, line, bad.what()));
}

}  // namespace

std::optional<std::uint32_t> rank_in_name(std::string_view path) {
  const std::string name = lower(file_name_of(path));
  for (std::size_t at = name.find("rank"); at != std::string::npos;
       at = name.find("rank", at + 1)) {
    if (at != 0 && name[at - 1] >= 'a' && name[at - 1] <= 'z') continue;
    std::string_view rest = std::string_view(name).substr(at + 4);
    if (starts_with(rest, "-") || starts_with(rest, "_")) rest.remove_prefix(1);
    if (const auto rank = parse_digits<std::uint32_t>(take_while(rest, is_digit))) return rank;
  }
  return std::nullopt;
}

/// An ncu log starts with the program's own output, which may look like JSON: "[INFO]", say.
bool is_json(std::string_view start) {
  if (contains(start, "\n==PROF==") || contains(start, "\n\"ID\",\"Process ID\"")) return false;
  start = trim(start);
  if (starts_with(start, "{")) return true;
  if (!starts_with(start, "[")) return false;
  start = trim(start.substr(1));
  return start.empty() || contains("{[]\"", start.substr(0, 1));
}

LoadedFile read_file(std::unique_ptr<Source> source, const std::string& name) {
  try {
    Input input = open_text(std::move(source));
    if (trim(input.window()).empty() && !input.extend()) {
      throw BadInput(input.is_truncated() ? "the file is truncated before any of its contents"
                                          : "the file is empty. Did the run that wrote it finish?");
    }
    refuse_foreign(input.window(), name);
    if (is_proton(input.window())) return read_proton(input);
    if (is_proton_trace(input.window())) return read_proton_trace(input);
    if (is_json(input.window())) return read_json(input);  // our own profiles, and traces
    return read_csv(input);
  } catch (const BadInput& bad) {
    fail_in(name, bad);
  }
}

LoadedFile load_file(const std::string& path, bool shows_progress) {
  const std::string name = path == "-" ? "stdin" : path;
  try {
    auto source = std::make_unique<FileSource>(path, shows_progress);
    if (path != "-" && source->starts_with(sqlite_magic)) return read_nsys_database(path);
    if (path != "-" && source->starts_with(nsys_magic)) return read_nsys_report(path);
    return read_file(std::move(source), name);
  } catch (const BadInput& bad) {
    fail_in(name, bad);
  } catch (const std::system_error& error) {
    const char* cause = error.code() == std::errc::is_a_directory
                            ? "this is a folder. Name the files in it, as in FOLDER/*.json"
                            : error.what();
    throw Failure(fmt::format("{}: {}", clipped(name, 400), cause));
  }
}

autokernel::Profile profile_of(LoadedFile file, std::optional<std::uint32_t> named_rank) {
  autokernel::Profile& profile = file.profile;
  if (named_rank && profile.run.ranks.empty() && profile.source != "merged")
    profile.run.ranks = {*named_rank};
  warn_of_missing_graphs(profile, file.calls);
  return std::move(profile);
}

}  // namespace command::import

autokernel::Profile command::load_profile(const std::string& path, bool shows_progress) {
  return import::profile_of(import::load_file(path, shows_progress), import::rank_in_name(path));
}
