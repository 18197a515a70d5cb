// Chooses the output format, and writes results to a file or to stdout.
#pragma once

#include <cli/commands/commands.hpp>
#include <cli/failure.hpp>
#include <cli/import/text.hpp>

#include <fmt/format.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace command {

inline bool is_stdout(const std::string& path) {
  return path.empty() || path == "-" || path == "/dev/stdout";
}

inline std::string in_quotes(std::string_view text) { return fmt::format("\"{}\"", text); }

/// Writes to stdout. Returns false if its reader has closed the pipe, and throws on other errors.
bool print(std::string_view text);

/// Replaces the file at `path` atomically, or prints if `is_stdout(path)`.
void deliver(const std::string& path, std::string_view content);

/// A Page's text, in colour if `descriptor` is a terminal and the environment allows it.
std::string coloured_for(int descriptor, std::string text);

/// Whether `text` occurs in the first 256 bytes of a file.
bool has_near_start(const std::string& path, std::string_view text);

/// The one of `choices` that `word` may be a typo for; empty if there is none.
std::string_view nearest(std::string_view word, const std::vector<std::string_view>& choices);

/// "text, json, ...". A `Format` has a `name`, and the `ending` of the file names that select it.
template <class Format, std::size_t Count>
std::string names_of(const Format (&formats)[Count]) {
  std::string names;
  for (const Format& format : formats) names.append(names.empty() ? "" : ", ").append(format.name);
  return names;
}

/// The format named by --format, or else the one with the longest ending that the path has. A path
/// with no extension gets the first format.
template <class Format, std::size_t Count>
const Format& format_for(const Destination& destination, const Format (&formats)[Count]) {
  if (!destination.format.empty()) {
    for (const Format& format : formats) {
      if (format.name == destination.format) return format;
    }
    throw Failure("there is no format \"{}\". Choose from {}.", destination.format,
                  names_of(formats));
  }
  const std::string name = import::lower(destination.path.substr(destination.path.rfind('/') + 1));
  const Format* best = nullptr;
  for (const Format& format : formats) {
    const bool is_longer = best == nullptr || format.ending.size() > best->ending.size();
    if (is_longer && import::ends_with(name, format.ending)) best = &format;
  }
  if (best != nullptr) return *best;
  if (name.find('.') == std::string::npos) return formats[0];
  throw Failure("no format has the extension of \"{}\". Add --format with one of {}.",
                destination.path, names_of(formats));
}

}  // namespace command
