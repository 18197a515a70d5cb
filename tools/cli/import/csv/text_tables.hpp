// Converts the tables that nsys and ncu print by default, whose columns are aligned with spaces, to
// the tab-separated form of their CSV exports.
#pragma once

#include <cli/import/bad_input.hpp>
#include <cli/import/csv/numbers.hpp>
#include <cli/import/text.hpp>

#include <fmt/format.h>

#include <algorithm>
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
  /// lines stay as they are. Returns the header if a table begins here, or else "".
  std::string convert(std::string& line, std::uint64_t number) {
    const bool is_first_launch = launches_ == 0;
    const std::string text = with_plain_spaces(line);
    if (read_launch(text)) {
      line = launch_;
      return is_first_launch ? "ID\tKernel Name\tDevice\tMetric Name\tMetric Unit\tMetric Value"
                             : "";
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
      convert_ncu_row(line = text);
    }
    return "";
  }

  /// Leaves the lines as they are, until the next table begins.
  void skip_table() { spans_.clear(); }

 private:
  static constexpr std::size_t max_header_bytes = 4096;
  static constexpr std::size_t npos = std::string_view::npos;

  struct Span {
    std::size_t start;
    std::size_t end;
  };

  /// Text that was pasted from a web page has non-breaking spaces.
  static std::string with_plain_spaces(std::string_view line) {
    constexpr std::string_view space = "\u00A0";
    std::string text;
    for (std::size_t at = line.find(space); at != npos; at = line.find(space)) {
      text.append(line.substr(0, at)) += ' ';
      line.remove_prefix(at + space.size());
    }
    return text.append(line);
  }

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
  /// Before 2022 it wrote "name, 2021-May-04 10:00:00, Context 1, Stream 7".
  bool read_launch(std::string_view line) {
    const std::size_t context = line.rfind(", Context ");
    if (context == npos) return false;
    std::string_view rest = line.substr(context + 10);
    if (take_while(rest, is_digit).empty() || !starts_with(rest, ", ") ||
        !contains(rest, "Stream ") || contains(rest, "\""))
      return false;
    std::string_view name = line.substr(0, context);
    if (const std::size_t cross = name.rfind(")x("); cross != npos) {
      name = name.substr(0, name.rfind(" (", cross));
    } else if (name.size() > 3 && name[name.size() - 3] == ':') {
      name = name.substr(0, name.rfind(", "));
    }
    const std::size_t device = rest.find(", Device ");
    rest = device != npos ? rest.substr(device + 9) : "";
    launch_ = fmt::format("{}", launches_++);
    append_cell(launch_, name);
    append_cell(launch_, take_while(rest, is_digit));
    launch_ += "\t";
    spans_.clear();
    is_nsys_ = false;
    return true;
  }

  /// Values are right-aligned, so a shorter line was cut. Indented lines are titles and advice.
  void convert_ncu_row(std::string& line) const {
    const bool may_be_row = spans_.size() == 3 && line.size() >= spans_.back().end;
    if (const auto row = may_be_row ? cells_of(line) : std::nullopt) {
      line = launch_ + *row;
    } else if (starts_with(line, " ")) {
      line.clear();
    }
  }

  std::vector<Span> spans_;  ///< the columns of the current table
  std::string previous_;     ///< the start of the line before
  std::string launch_;       ///< the first cells of each row of ncu's current launch
  std::uint64_t launches_ = 0;
  bool is_nsys_ = false;
  bool may_have_ended_ = false;  ///< there was a blank line since the table began
};

}  // namespace command::import
