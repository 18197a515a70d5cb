// Reads a CSV file with both decimal marks at once, and picks one result at the end. "1,024" is
// 1024 with a decimal point and 1.024 with a decimal comma, and the deciding cell may come last.
#pragma once

#include <cli/import/csv/table.hpp>
#include <cli/import/totals.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace command::import {

class BothReadings {
 public:
  explicit BothReadings(std::unique_ptr<TableReader> (*make)(NumberStyle))
      : point_{make(NumberStyle('.')), {}, 0}, comma_{make(NumberStyle(',')), {}, 0} {}

  std::size_t begin(const Header& header, std::uint64_t line) {
    version_column_ = header.find({"cc"}).index;
    std::size_t needed_cells = 0;
    both(line, [&](TableReader& reader) { needed_cells = reader.begin(header); });
    return needed_cells;
  }

  void add(const Cells& row, std::uint64_t line) {
    constexpr std::uint64_t enough_votes = 1000;
    if (point_.votes + comma_.votes < enough_votes) vote(row, line);
    both(line, [&](TableReader& reader) { reader.add(row); });
  }

  /// A decimal comma is unlikely where commas separate the cells.
  LoadedFile finish(bool has_comma_delimiter) {
    constexpr std::uint64_t clear_majority = 10;  // a stray "0,1" may be a list
    if (point_.votes > clear_majority * comma_.votes || (comma_.votes == 0 && has_comma_delimiter))
      return result(point_);
    if (comma_.votes > clear_majority * point_.votes) return result(comma_);
    if (point_.failure || comma_.failure) {
      const bool is_comma =
          comma_.votes != point_.votes ? comma_.votes > point_.votes : point_.failure.has_value();
      return result(is_comma ? comma_ : point_);
    }
    LoadedFile file = result(point_);
    const Totals point = totals_of(file.profile);
    const Totals comma = totals_of(result(comma_).profile);
    if (point.calls == comma.calls && point.total_ns == comma.total_ns) return file;
    throw BadInput(fmt::format("numbers such as {} are ambiguous: the file does not show whether "
                               "its decimal mark is a point or a comma. Save it without thousands "
                               "separators, or use the file as the profiler wrote it.",
                               excerpt(ambiguous_cell_)),
                   ambiguous_line_);
  }

 private:
  struct Reading {
    std::unique_ptr<TableReader> reader;
    std::optional<BadInput> failure;
    std::uint64_t votes;  ///< cells that are numbers only in this reading
  };

  template <class Step>
  void both(std::uint64_t line, const Step& step) {
    for (Reading* reading : {&point_, &comma_}) {
      try {
        if (!reading->failure) step(*reading->reader);
      } catch (const BadInput& bad) {
        reading->failure.emplace(bad.what(), line);
      }
    }
    if (point_.failure && comma_.failure)
      throw BadInput(*(comma_.votes > point_.votes ? comma_ : point_).failure);
  }

  void vote(const Cells& row, std::uint64_t line) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (column == version_column_ || is_number(row[column])) continue;
      const std::optional<Decimal> with_point = NumberStyle('.').parse(row[column]);
      const std::optional<Decimal> with_comma = NumberStyle(',').parse(row[column]);
      if (with_point && !with_comma) ++point_.votes;
      if (with_comma && !with_point) ++comma_.votes;
      if (with_point && with_comma && with_point->value != with_comma->value &&
          ambiguous_cell_.empty()) {
        ambiguous_cell_ = row[column];
        ambiguous_line_ = line;
      }
    }
  }

  static LoadedFile result(Reading& reading) {
    if (reading.failure) throw BadInput(*reading.failure);
    return reading.reader->finish();
  }

  Reading point_;
  Reading comma_;
  std::size_t version_column_ = Column::nowhere;  ///< "CC", which is "8.9" in every locale
  std::string ambiguous_cell_;
  std::uint64_t ambiguous_line_ = 0;
};

}  // namespace command::import
