// Where the command's results go, and in which format.
#pragma once

#include <cli/commands/commands.hpp>
#include <cli/failure.hpp>
#include <cli/import/text.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace command {

inline bool is_stdout(const std::string& path) {
  return path.empty() || path == "-" || path == "/dev/stdout";
}

inline std::string in_quotes(std::string_view text) { return '"' + std::string(text) + '"'; }

/// If the reader of stdout has gone, returns false; any other error is a Failure.
bool print(std::string_view text);

/// Replaces the file in one step, or prints.
void deliver(const std::string& path, std::string_view content);

/// A Page's text, in colour if `descriptor` is a terminal that wants it.
std::string coloured_for(int descriptor, std::string text);

/// Whether a file's first bytes hold `text`, as those of a profile do its format and source.
bool head_holds(const std::string& path, std::string_view text);

/// Only a profile file may be replaced by another: a trace holds more than we read from it.
void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs,
                         bool writes_profile);

/// The one of `choices` that `word` may be a slip for; empty if there is none.
std::string_view nearest(std::string_view word, const std::vector<std::string_view>& choices);

/// `Format` has a `name`, and the `ending` of the files that imply it.
template <class Format, std::size_t Count>
std::string names_of(const Format (&formats)[Count]) {
  std::string names;
  for (const Format& format : formats) names.append(names.empty() ? "" : ", ").append(format.name);
  return names;
}

/// The longest ending wins, and the first format is for files with none.
template <class Format, std::size_t Count>
const Format& format_for(const Destination& destination, const Format (&formats)[Count]) {
  if (!destination.format.empty()) {
    for (const Format& format : formats) {
      if (format.name == destination.format) return format;
    }
    throw Failure("there is no format " + in_quotes(destination.format) + ". Choose from " +
                  names_of(formats) + '.');
  }
  const std::string name = import::lower(destination.path.substr(destination.path.rfind('/') + 1));
  const Format* best = nullptr;
  for (const Format& format : formats) {
    const std::size_t size = format.ending.size();
    const bool fits = name.size() >= size && name.substr(name.size() - size) == format.ending;
    if (fits && (best == nullptr || size > best->ending.size())) best = &format;
  }
  if (best != nullptr) return *best;
  if (name.find('.') == std::string::npos) return formats[0];
  throw Failure("the name " + in_quotes(destination.path) +
                " does not tell the format. Add --format with one of " + names_of(formats) + '.');
}

}  // namespace command
