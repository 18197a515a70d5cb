#include <cli/commands/output.hpp>
#include <cli/import/text.hpp>

#include <autokernel/detail/base/write_file.hpp>
#include <autokernel/detail/names/text.hpp>
#include <autokernel/detail/report/page.hpp>
#include <autokernel/detail/session/file_header.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <numeric>
#include <system_error>
#include <utility>

namespace command {
namespace {

bool wants_colour(int descriptor) {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return ::isatty(descriptor) == 1 && (no_colour == nullptr || *no_colour == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::string coloured(std::string_view style, std::string_view text) {
  return fmt::format("\x1b[{}m{}\x1b[0m", style, text);
}

std::string with_first_word_coloured(std::string_view line) {
  constexpr std::pair<std::string_view, std::string_view> styles[] = {
      {"WARNING:", "1;33"}, {"HIGH", "1;31"},    {"MEDIUM", "33"},
      {"FAILED:", "1;31"},  {"PASSED:", "1;32"}, {"slower", "31"},
      {"faster", "32"},     {"worse", "31"},     {"better", "32"}};
  const std::string_view first = line.substr(0, line.find(' '));
  for (const auto& [word, style] : styles) {
    if (first == word) return coloured(style, word).append(line.substr(word.size()));
  }
  return std::string(line);
}

/// The Levenshtein distance.
std::size_t edits_between(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

[[noreturn]] void fail_to_write(const std::string& what, int error) {
  throw Failure("cannot write {}: {}; {}.", what, std::generic_category().message(error),
                detail::write_remedy(error));
}

}  // namespace

bool print(std::string_view text) {
  const detail::SignalShield shield;
  const int error = detail::write_all(STDOUT_FILENO, text);
  if (error != 0 && error != EPIPE) fail_to_write("to stdout", error);
  return error == 0;
}

void deliver(const std::string& path, std::string_view content) {
  if (is_stdout(path)) {
    print(content);
  } else if (const int error = detail::write_file(path, content); error != 0) {
    fail_to_write(in_quotes(path), error);
  }
}

std::string coloured_for(int descriptor, std::string text) {
  if (!wants_colour(descriptor)) return text;
  const std::string rule(detail::page_columns, '=');
  std::string out;
  bool in_heading = false;
  for (std::string_view rest = text; !rest.empty(); out += '\n') {
    const std::string_view line = detail::names::take_until(rest, '\n');
    if (line == rule) {
      in_heading = !in_heading;
      out += coloured("2", line);
    } else {
      out += in_heading || import::starts_with(line, "== ") ? coloured("1", line)
                                                            : with_first_word_coloured(line);
    }
  }
  return out;
}

bool has_near_start(const std::string& path, std::string_view text) {
  return import::contains(detail::read_prefix(path, 256), text);
}

std::string_view nearest(std::string_view word, const std::vector<std::string_view>& choices) {
  const std::string wanted = import::lower(word);
  std::string_view best;
  std::size_t fewest = 3;
  for (const std::string_view choice : choices) {
    const bool is_part = wanted.size() >= 3 && choice.find(wanted) != std::string_view::npos;
    const std::size_t edits = std::min<std::size_t>(edits_between(wanted, choice), is_part ? 2 : 3);
    if (edits >= fewest) continue;
    fewest = edits;
    best = choice;
  }
  return best;
}

}  // namespace command
