// Copies a counter table from the GPU and turns it into events. device/table.hpp defines the terms.
#pragma once

#include <autokernel/detail/base/numbering.hpp>
#include <autokernel/detail/counters/site_text.hpp>
#include <autokernel/detail/cuda/driver.hpp>
#include <autokernel/detail/device/request_row.hpp>
#include <autokernel/detail/device/table.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/detail/process/observers.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Reads from a CounterTable in the current context. After a call fails, reads return zeros.
struct DeviceTableReader {
  using Row = std::array<u64, row_words>;

  /// Holds raw bytes, which saves users the compile time of a std::vector for each type.
  template <class T>
  struct Array {
    std::string bytes;

    T operator[](std::size_t index) const {
      T item{};
      std::memcpy(&item, &bytes[index * sizeof(T)], sizeof(T));
      return item;
    }
  };

  const Driver& driver;
  DriverCalls& call;
  DeviceAddress table;
  Handle stream;

  [[nodiscard]] std::string bytes(std::size_t offset, std::size_t size) const {
    std::string copy(size, '\0');
    if (size == 0) return copy;
    call(driver.read, static_cast<void*>(copy.data()), table + offset, size, stream);
    call(driver.synchronize_stream, stream);
    return copy;
  }

  /// Reads `count` items from index `first` of the array at `offset`.
  template <class T>
  [[nodiscard]] Array<T> array(std::size_t offset, std::size_t count, std::size_t first = 0) const {
    return {bytes(offset + first * sizeof(T), count * sizeof(T))};
  }

  /// Adds up consecutive rows, word by word.
  [[nodiscard]] Row sum_rows(std::size_t offset, std::size_t first_word, std::size_t rows) const {
    const auto copies = array<Row>(offset + first_word * sizeof(u64), rows);
    Row sums{};
    for (std::size_t index = 0; index < rows; ++index) {
      const Row row = copies[index];
      for (unsigned word = 0; word < row_words; ++word) sums[word] += row[word];
    }
    return sums;
  }

  /// For an array indexed by per_sm_index(): the sums over all SMs of 16 entries from `first`.
  [[nodiscard]] Row sum_over_sms(std::size_t offset, unsigned first) const {
    return sum_rows(offset, per_sm_index(first, 0), rows_per_cell);
  }
};

/// The used cells of a table, with each cell's rows added up.
class TableCopy {
 public:
  TableCopy() = default;

  /// The copy is valid only if `read.call` has not failed afterwards.
  explicit TableCopy(const DeviceTableReader& read) {
    const auto headers = read.array<CellHeader>(offsetof(CounterTable, headers), cell_count);
    for (unsigned index = 0; index < cell_count; ++index) {
      const CellHeader header = headers[index];
      if (header.text_bits != 0 || header.key != 0) cells_.push_back({index});
    }
    if (cells_.empty()) return;
    read_cells(read);
    read_patterns(read);
    read_texts(read);
  }

  /// Whether no kernel counted anything between the making of two copies.
  [[nodiscard]] bool agrees_with(const TableCopy& other) const {
    return std::equal(cells_.begin(), cells_.end(), other.cells_.begin(), other.cells_.end(),
                      [](const Cell& a, const Cell& b) {
                        return a.sums == b.sums && a.passes() == b.passes() &&
                               a.launches.count == b.launches.count;
                      });
  }

  /// Sends an event for every key and count. `table_id` makes the key ids unique across tables.
  void notify(const Observers& observers, std::uint64_t table_id, std::uint32_t context) const {
    const FirstParts first_parts = find_first_parts();
    bool lost = false;
    for (const Cell& cell : cells_) {
      if (cell.index == overflow_cell) {
        lost = true;
      } else if (cell.info.scope != 0) {  // else a running kernel has yet to write its CellInfo
        KeyEvent key = key_of(cell, first_parts);
        key.id += table_id * cell_count;
        key.context = context;
        observers.notify(&Observer::key, &key);
        if (cell.info.part >= first_request_part && !cell.has_elements()) {
          notify_requests(observers, cell);
        } else {
          lost |= !notify_counts(observers, cell);
        }
      }
    }
    if (lost) {
      observers.report(
          "The counter table is full, so some masks and loops are missing or too low. "
          "Profile fewer annotated kernels in one session.",
          true);
    }
  }

 private:
  using Row = DeviceTableReader::Row;

  struct UsedPattern {
    unsigned index;
    u64 threads;
    Pattern pattern;
  };

  struct Cell {
    unsigned index;
    CellInfo info{};
    CellLaunches launches{};
    Extremes extremes{};
    Row sums{};
    std::vector<UsedPattern> patterns{};
    u64 pass_checksum = 0;
    bool scoped = true;
    u64 width = 0;  ///< of an element part's type

    [[nodiscard]] bool has_elements() const { return info.part >= first_element_part; }

    /// See KeyEvent::passes. Only the cells of part 0 and of the first element part count them.
    [[nodiscard]] u64 passes() const {
      if (info.part == first_element_part) return sums[live_word] + sums[false_word];
      u64 threads = info.part == 0 ? sums[passes_word] : 0;
      for (const UsedPattern& used : patterns) threads += used.threads;
      return threads;
    }
  };

  /// The positions in `cells_` of each scope's part 0, which has its launches, passes and values.
  struct FirstParts {
    IntegerMap by_launch;
    IntegerMap by_values;
  };

  static bool knows_geometry(const Cell& cell) { return cell.index < level_start(values_level); }
  static bool knows_values(const Cell& cell) { return cell.index < level_start(scope_level); }
  static u64 values_id(const CellInfo& info) { return scramble(info.scope) + info.variant; }

  static u64 launch_kind_id(const CellInfo& info) {
    u64 id = values_id(info);
    for (int axis = 0; axis < 3; ++axis)
      id = scramble(scramble(id + info.grid[axis]) + info.block[axis]);
    return id;
  }

  void read_cells(const DeviceTableReader& read) {
    const std::size_t count = cells_.back().index + 1;
    const auto infos = read.array<CellInfo>(offsetof(CounterTable, infos), count);
    const auto launches = read.array<CellLaunches>(offsetof(CounterTable, launches), count);
    const auto extremes = read.array<Extremes>(offsetof(CounterTable, extremes), count);
    for (Cell& cell : cells_) {
      cell.info = infos[cell.index];
      cell.width = cell.info.part / parts_per_byte;
      cell.scoped = cell.info.part % parts_per_byte < unscoped_parts;
      cell.info.part %= unscoped_parts;
      cell.launches = launches[cell.index];
      cell.extremes = extremes[cell.index];
      cell.sums = read.sum_rows(offsetof(CounterTable, words), first_row(cell.index) * row_words,
                                row_count(cell.index));
      if (cell.info.part == 0) cell.pass_checksum = cell.sums[checksum_word];
      if (cell.has_elements()) cell.pass_checksum = cell.sums[element_checksum_word];
    }
  }

  void read_patterns(const DeviceTableReader& read) {
    const auto headers =
        read.array<PatternHeader>(offsetof(CounterTable, pattern_headers), pattern_count);
    for (unsigned first = 0; first < pattern_count; first += row_words) {
      bool is_used = false;
      for (unsigned i = 0; i < row_words; ++i) is_used |= headers[first + i].id != 0;
      if (!is_used) continue;
      const auto patterns = read.array<Pattern>(offsetof(CounterTable, patterns), row_words, first);
      const Row threads = read.sum_over_sms(offsetof(CounterTable, pattern_threads), first);
      const Row checksums = read.sum_over_sms(offsetof(CounterTable, pattern_checksums), first);
      for (unsigned i = 0; i < row_words; ++i) {
        Cell* cell = find_pattern_cell(headers[first + i].cell - 1);
        if (cell == nullptr) continue;
        cell->patterns.push_back({first + i, threads[i], patterns[i]});
        cell->pass_checksum += checksums[i];
      }
    }
  }

  /// Returns null if a running kernel is still inserting the cell.
  Cell* find_pattern_cell(u64 index) {
    const auto at =
        std::lower_bound(cells_.begin(), cells_.end(), index,
                         [](const Cell& cell, u64 wanted) { return cell.index < wanted; });
    return index < cells_with_patterns && at != cells_.end() && at->index == index ? &*at : nullptr;
  }

  void read_texts(const DeviceTableReader& read) {
    const auto entries =
        read.array<TextEntry>(offsetof(CounterTable, text_entries), text_entry_count);
    const unsigned used = read.array<unsigned>(offsetof(CounterTable, text_bytes), 1)[0];
    const std::string text =
        read.bytes(offsetof(CounterTable, text), std::min(used, text_capacity_bytes));
    for (unsigned index = 0; index < text_entry_count; ++index) {
      const TextEntry entry = entries[index];
      if (entry.size == 0 || std::size_t{entry.offset} + entry.size > text.size()) continue;
      text_offsets_[entry.key] = texts_.size();
      texts_.append(text, entry.offset, entry.size).push_back('\0');
    }
  }

  [[nodiscard]] const char* text_of(const Cell& cell, unsigned slot) const {
    const auto found = text_offsets_.find(text_key(cell.info.scope, slot));
    return found != text_offsets_.end() ? &texts_[found->second] : nullptr;
  }

  [[nodiscard]] FirstParts find_first_parts() const {
    FirstParts first_parts;
    for (std::size_t position = 0; position < cells_.size(); ++position) {
      const Cell& cell = cells_[position];
      if (cell.info.part != 0) continue;
      if (knows_geometry(cell)) first_parts.by_launch[launch_kind_id(cell.info)] = position;
      if (knows_values(cell)) first_parts.by_values[values_id(cell.info)] = position;
    }
    return first_parts;
  }

  [[nodiscard]] KeyEvent key_of(const Cell& part, const FirstParts& first_parts) const {
    const auto first = first_parts.by_launch.find(launch_kind_id(part.info));
    const bool has_first =
        knows_geometry(part) && !part.has_elements() && first != first_parts.by_launch.end();
    const Cell& cell = has_first ? cells_[first->second] : part;
    const char* function = text_of(cell, function_slot);

    KeyEvent key{};
    key.id = cell.index;
    key.scope = cell.info.scope;
    key.function = function != nullptr ? function : "";
    key.launches = cell.launches.count;
    key.checksum = cell.launches.checksum;
    key.grid_threads = cell.launches.threads;
    key.passes = cell.passes();
    key.pass_checksum = cell.pass_checksum;
    key.unit = cell.info.mode >> unit_shift;
    key.knows_geometry = knows_geometry(cell);
    key.knows_values = knows_values(cell);
    key.scoped = cell.scoped;
    std::copy_n(cell.info.launch_ids, 8, key.launch_ids);
    std::copy_n(cell.info.grid, 3, key.geometry.grid);
    std::copy_n(cell.info.block, 3, key.geometry.block);
    key.value_names = text_of(cell, value_names_slot);
    const auto with_values = first_parts.by_values.find(values_id(cell.info));
    if (key.knows_values && with_values != first_parts.by_values.end()) {
      key.value_count = cells_[with_values->second].launches.value_count;
      std::copy_n(cells_[with_values->second].launches.values, 3, key.values);
    }
    return key;
  }

  /// Returns false if a count was dropped because its macro's text is missing.
  [[nodiscard]] bool notify_counts(const Observers& observers, const Cell& cell) const {
    bool all_named = true;
    const auto send = [&](unsigned slot, CountEvent event) {
      event.slot = slot;
      event.text = text_of(cell, slot);
      all_named &= event.text != nullptr;
      if (event.text != nullptr) observers.notify(&Observer::count, &event);
    };
    if (cell.has_elements()) {
      send(cell.info.part - first_element_part, element_counts(cell));
    } else if (cell.info.part >= site_parts) {
      send(cell.info.part - site_parts, loop_counts(cell));
    } else {
      for (unsigned site = 0; site < sites_per_cell; ++site) {
        CountEvent event{};
        std::copy_n(cell.sums.data() + site * words_per_site, words_per_site, event.words);
        if (event.words[0] != 0) send(cell.info.part * sites_per_cell + site, event);
      }
    }
    for (const UsedPattern& used : cell.patterns) {
      for (unsigned slot = 0; slot < slots_per_scope; ++slot) {
        if (used.pattern.slots[slot].total != 0) send(slot, pattern_counts(cell, used, slot));
      }
    }
    return all_named;
  }

  /// Skips a macro whose text is not there yet: the plain counts store it at the end of the scope.
  void notify_requests(const Observers& observers, const Cell& cell) const {
    const unsigned first = (cell.info.part - first_request_part) * requests_per_cell;
    for (std::size_t i = 0; i < requests_per_cell; ++i) {
      CountEvent event{};
      event.slot = first + static_cast<unsigned>(i);
      event.share = request_share;
      event.text = text_of(cell, event.slot);
      std::copy_n(cell.sums.data() + i * request_words, request_words, event.words);
      if (event.text != nullptr && event.words[total_word] != 0)
        observers.notify(&Observer::count, &event);
    }
  }

  static CountEvent element_counts(const Cell& cell) {
    CountEvent site{};
    site.words[0] = cell.sums[live_word] + cell.sums[false_word];
    site.words[1] = cell.sums[false_word];
    site.words[2] = cell.sums[given_bytes_word] + cell.sums[live_word] * cell.width;
    return site;
  }

  static CountEvent loop_counts(const Cell& cell) {
    CountEvent loop{};
    std::copy_n(cell.sums.data(), row_words, loop.words);
    loop.min_trips = ~cell.extremes.inverted_min;
    loop.max_trips = cell.extremes.max;
    loop.trip_bits = cell.extremes.bits;
    return loop;
  }

  /// One slot of a pattern, multiplied by the pattern's number of threads.
  [[nodiscard]] CountEvent pattern_counts(const Cell& cell, const UsedPattern& used,
                                          unsigned slot) const {
    const SlotCounts& each = used.pattern.slots[slot];
    const char* text = text_of(cell, slot);
    CountEvent event{};
    event.share = used.index + 1;
    if (text != nullptr && is_loop_text(text)) {
      event.words[0] = used.threads * each.total * each.off;
      event.words[1 + trip_bucket_index(each.off)] = used.threads * each.total;
      event.min_trips = event.max_trips = event.trip_bits = each.off;
    } else {
      event.words[0] = used.threads * each.total;
      event.words[1] = used.threads * each.off;
      event.words[2] = used.threads * each.bytes;
    }
    return event;
  }

  std::vector<Cell> cells_;
  std::string texts_;        ///< each followed by a zero byte
  IntegerMap text_offsets_;  ///< by text_key()
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
