// The interface of a CSV importer, and helpers for finding its columns.
#pragma once

#include <cli/import/csv/lines.hpp>
#include <cli/import/csv/numbers.hpp>
#include <cli/import/loaded_file.hpp>

#include <autokernel/model/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace command::import {

/// The Timing of a summary row. The minimum and maximum are dropped if they are inconsistent.
inline autokernel::Timing summary_of(std::uint64_t calls, std::optional<std::uint64_t> total_ns,
                                     std::optional<std::uint64_t> min_ns,
                                     std::optional<std::uint64_t> max_ns) {
  if (!min_ns || min_ns > max_ns) return {calls, total_ns, {}, {}, {}};
  return {calls, total_ns, min_ns, max_ns, {}};
}

/// Whether the cell is a usual label of a totals row. A kernel may have such a name too.
inline bool is_word_for_total(std::string_view cell) {
  if (ends_with(cell, ":")) cell.remove_suffix(1);
  if (cell.size() > 16) return false;
  const std::string word = lower(cell);
  for (const std::string_view total : {"total", "totals", "grand total", "subtotal", "sum"}) {
    if (word == total) return true;
  }
  return false;
}

struct Column {
  static constexpr std::size_t nowhere = ~std::size_t{0};

  explicit operator bool() const { return index != nowhere; }

  std::size_t index = nowhere;  ///< so that an absent column's cells are empty
  std::string title;
  std::string unit;  ///< from the brackets that end the title
};

class Header {
 public:
  explicit Header(const Cells& cells) {
    for (std::size_t index = 0; index < cells.size(); ++index) {
      std::string_view title = cells[index];
      Column& column = columns_.emplace_back(Column{index, std::string(title), {}});
      const std::size_t open = title.find_last_of("([");
      if (open != std::string_view::npos && (title.back() == ')' || title.back() == ']')) {
        column.unit = title.substr(open + 1, title.size() - open - 2);
        title = trim(title.substr(0, open));
      }
      keys_.push_back(lower(title));
    }
  }

  /// Finds the first of `keys` that is present. A key is a title in lower case, without its unit.
  [[nodiscard]] Column find(std::initializer_list<std::string_view> keys) const {
    for (const std::string_view key : keys) {
      for (std::size_t index = 0; index < keys_.size(); ++index) {
        if (keys_[index] == key) return columns_[index];
      }
    }
    return {};
  }

  [[nodiscard]] bool has(std::initializer_list<std::string_view> keys) const {
    return static_cast<bool>(find(keys));
  }

 private:
  std::vector<Column> columns_;
  std::vector<std::string> keys_;
};

/// Reads all the tables of one file. `begin` starts each table.
class TableReader {
 public:
  virtual ~TableReader() = default;
  /// Returns how many cells a row must have.
  virtual std::size_t begin(const Header& header) = 0;
  virtual void add(const Cells& row) = 0;
  virtual LoadedFile finish() = 0;
};

/// One profiler's CSV output. find_tables.cpp lists them all. No member may be null.
struct TableFormat {
  const char* name;
  /// Called only for lines that contain "name" or "operation", in any letter case.
  bool (*matches)(const Header& header);
  /// For a kernel table that would give wrong totals, returns the cause and remedy; otherwise "".
  std::string (*problem)(const Header& header);
  /// Called twice for each file, once for each decimal mark (readings.hpp).
  std::unique_ptr<TableReader> (*make_reader)(NumberStyle style);
};

template <class Reader>
std::unique_ptr<TableReader> make_reader(NumberStyle style) {
  return std::make_unique<Reader>(style);
}

extern const TableFormat nsys_format;
extern const TableFormat ncu_format;

}  // namespace command::import
