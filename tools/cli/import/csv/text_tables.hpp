// Converts the tables that nsys and ncu print by default, whose columns are aligned with spaces, to
// the tab-separated form of their CSV exports.
#pragma once

#include <cli/import/bad_input.hpp>
#include <cli/import/csv/numbers.hpp>
#include <cli/import/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace command::import {

class TextTables {
 public:
  /// Rewrites a row of such a table, and empties a line that only belongs to its layout. Other
  /// lines stay as they are. Returns the header if a table begins here, or else "". `is_whole` is
  /// false for a last line with no line break.
  std::string convert(std::string& line, std::uint64_t number, bool is_whole) {
    const char* const header = ncu_header_;
    is_stray_ = false;
    const std::string text = with_plain_spaces(line);
    if (read_launch(text)) {
      line = launch_;
      return ncu_header_ != header ? ncu_header_ : "";
    }
    if (std::vector<Span> spans = spans_of_rule(text); spans.size() >= 3) {
      spans_ = std::move(spans);
      may_have_ended_ = false;
      line.clear();
      return launches_ != 0 && !is_nsys_header() ? "" : nsys_header();
    }
    previous_.assign(text, 0, max_header_bytes);
    may_have_ended_ |= trim(text).empty();
    if (is_nsys_ && !spans_.empty()) {
      convert_nsys_row(text, line, number);
    } else if (launches_ != 0) {
      if (may_have_ended_) spans_.clear();
      convert_ncu_row(line = text, number, is_whole);
    }
    return "";
  }

  /// Whether the last line was something else between ncu's tables, such as the program's output.
  [[nodiscard]] bool is_stray() const { return is_stray_; }

  /// Leaves the lines as they are, until the next table begins.
  void skip_table() { spans_.clear(); }

 private:
  static constexpr std::size_t max_header_bytes = 4096;
  static constexpr std::size_t npos = std::string_view::npos;

  static constexpr const char* launches_header =
      "ID\tKernel Name\tDevice\tMetric Name\tMetric Unit\tMetric Value";
  static constexpr const char* summary_header =
      "Invocations\tKernel Name\tDevice\tMetric Name\tMetric Unit\tMinimum\tMaximum\tAverage";

  struct Span {
    std::size_t start;
    std::size_t end;
  };

  /// The runs of dashes in a line that has nothing else.
  static std::vector<Span> spans_of_rule(std::string_view line) {
    std::vector<Span> spans;
    if (line.size() > max_header_bytes || line.find_first_not_of("- ") != npos) return spans;
    for (std::size_t at = line.find('-'); at != npos; at = line.find('-', spans.back().end))
      spans.push_back({at, std::min(line.find(' ', at), line.size())});
    return spans;
  }

  static void append_cell(std::string& row, std::string_view cell) {
    row += row.empty() ? "\"" : "\t\"";
    for (const char byte : trim(cell)) row.append(byte == '"' ? 2 : 1, byte);
    row += '"';
  }

  /// Empty if the line has text between the columns.
  [[nodiscard]] std::optional<std::string> cells_of(std::string_view line) const {
    std::string row;
    std::size_t done = 0;
    for (const Span& span : spans_) {
      const std::size_t start = std::min(span.start, line.size());
      if (!trim(line.substr(done, start - done)).empty()) return std::nullopt;
      done = &span == &spans_.back() ? line.size() : std::min(span.end, line.size());
      append_cell(row, line.substr(start, done - start));
    }
    return row;
  }

  [[nodiscard]] bool is_nsys_header() const { return contains(previous_, "Total Time"); }

  /// nsys leaves at least two spaces between titles.
  std::string nsys_header() {
    std::string header;
    std::size_t titles = 0;
    for (std::string_view rest = trim(previous_); !rest.empty(); ++titles) {
      const std::size_t gap = std::min(rest.find("  "), rest.size());
      append_cell(header, rest.substr(0, gap));
      rest = trim(rest.substr(gap));
    }
    is_nsys_ = titles == spans_.size();
    return is_nsys_ ? header : "";
  }

  /// Each row starts with a number. In a shared log, other lines may come between the rows.
  void convert_nsys_row(std::string_view text, std::string& line, std::uint64_t number) const {
    std::string_view rest = trim(text);
    if (!looks_numeric(take_until(rest, ' '))) return;
    std::optional<std::string> row = cells_of(text);
    if (row && (!may_have_ended_ || text.size() > spans_.back().start)) {
      line = std::move(*row);
    } else if (!may_have_ended_ && contains(rest, " ")) {
      throw BadInput(
          "the row does not line up with the dashes above it. Keep the spaces that nsys prints, or "
          "export it with --format csv.",
          number);
    } else {
      line.clear();
    }
  }

  /// ncu begins a launch with "name (8, 1, 1)x(32, 1, 1), Context 1, Stream 7, Device 0, CC 9.0".
  /// Before 2022 it wrote "name, 2021-May-04 10:00:00, Context 1, Stream 7". In a summary, the
  /// sizes are followed by ", Device 0, CC 9.0, Invocations 14".
  bool read_launch(std::string_view line) {
    const std::size_t calls = line.rfind(", Invocations ");
    const bool is_summary = calls != npos;
    const std::string_view mark = is_summary ? ", Device " : ", Context ";
    const std::size_t end = line.rfind(mark);
    if (end == npos) return false;
    std::string_view rest = line.substr(end + mark.size());
    if (take_while(rest, is_digit).empty() || !starts_with(rest, ", ") ||
        !contains(rest, is_summary ? "CC " : "Stream ") || contains(rest, "\""))
      return false;
    std::string_view name = line.substr(0, end);
    if (const std::size_t cross = name.rfind(")x("); cross != npos) {
      name = name.substr(0, name.rfind(" (", cross));
    } else if (name.size() > 3 && name[name.size() - 3] == ':') {
      name = name.substr(0, name.rfind(", "));
    }
    const std::size_t device = line.find(", Device ", end);
    rest = device != npos ? line.substr(device + 9) : "";
    launch_ = is_summary ? std::string(trim(line.substr(calls + 14))) : fmt::to_string(launches_);
    ++launches_;
    append_cell(launch_, name);
    append_cell(launch_, take_while(rest, is_digit));
    launch_ += is_summary ? "\t\t\t\t\t" : "\t";
    ncu_header_ = is_summary ? summary_header : launches_header;
    spans_.clear();
    is_nsys_ = false;
    return true;
  }

  /// The cells of a row that has a kernel's time, however it is spaced.
  [[nodiscard]] std::optional<std::string> duration_cells(std::string_view line,
                                                          std::uint64_t number) const {
    std::vector<std::string_view> words;
    for (line = trim(line); !line.empty() && words.size() < 8; line = trim(line))
      words.push_back(take_until(line, ' '));
    const std::size_t columns = ncu_header_ == summary_header ? 5 : 3;
    if (words.size() < columns || !line.empty() || !looks_numeric(words.back()))
      return std::nullopt;
    const std::size_t first = words.size() - columns;
    if (words[first] != "Duration" && words[first] != "gpu__time_duration.sum") return std::nullopt;
    if (first != 0 && !std::isalpha(static_cast<unsigned char>(words[first - 1].back()))) {
      throw BadInput(
          "something comes before ncu's row, as under `srun -l`, so the rows of several processes "
          "may be mixed. Give each process a file with ncu's --log-file.",
          number);
    }
    std::string row;
    for (const std::string_view word : words) append_cell(row, word);
    return first == 0 ? std::optional(row) : std::nullopt;
  }

  /// Values are right-aligned, so a last line that is shorter was cut. Other indented lines are
  /// titles and advice.
  void convert_ncu_row(std::string& line, std::uint64_t number, bool is_whole) {
    const std::size_t columns = ncu_header_ == summary_header ? 5 : 3;
    std::optional<std::string> row;
    if (spans_.size() == columns && line.size() >= spans_.back().end) {
      const std::size_t length = line.find_last_not_of(' ') + 1;
      const std::size_t indent = length > spans_.back().end ? length - spans_.back().end : 0;
      row = cells_of(line);
      if (indent != 0 && line.find_first_not_of(' ') == spans_[0].start + indent)
        row = cells_of(line.substr(indent));
    }
    if (!row && is_whole) row = duration_cells(line, number);
    if (row) {
      line = launch_.substr(0, launch_.find_last_not_of('\t') + 2) + *row;
    } else if (starts_with(line, " ")) {
      line.clear();
    } else {
      is_stray_ = true;
    }
  }

  std::vector<Span> spans_;  ///< the columns of the current table
  std::string previous_;     ///< the start of the line before
  std::string launch_;       ///< the first cells of each row of ncu's current launch
  std::uint64_t launches_ = 0;
  const char* ncu_header_ = "";
  bool is_stray_ = false;
  bool is_nsys_ = false;
  bool may_have_ended_ = false;  ///< there was a blank line since the table began
};

}  // namespace command::import
