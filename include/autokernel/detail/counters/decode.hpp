// Turns a counter table into events. It sees the table only through a function that copies from it.
#pragma once

#include <autokernel/detail/counters/site_text.hpp>
#include <autokernel/detail/device/request_row.hpp>
#include <autokernel/detail/device/table.hpp>
#include <autokernel/detail/process/count_events.hpp>
#include <autokernel/detail/process/events.hpp>
#include <autokernel/detail/process/observers.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <unordered_map>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Copies `bytes` from `offset` in a CounterTable. False if it cannot.
using TableReader = std::function<bool(void* to, std::size_t offset, std::size_t bytes)>;

/// The claimed part of a table, with each cell's rows added up.
class TableCopy {
 public:
  /// False if a read failed.
  bool fetch(const TableReader& read) {
    std::vector<Head> heads;
    if (!fetch_array(read, heads, offsetof(CounterTable, heads), 0, cell_count)) return false;
    for (unsigned index = 0; index < cell_count; ++index) {
      if (heads[index].described != 0 || heads[index].key != 0) cells_.push_back({index});
    }
    if (cells_.empty()) return true;
    return fetch_labels(read) && fetch_rows(read) && fetch_patterns(read) && fetch_texts(read) &&
           fetch_pass_checksums(read);
  }

  /// Whether no kernel counted anything between the making of two copies.
  [[nodiscard]] bool agrees_with(const TableCopy& other) const {
    return std::equal(cells_.begin(), cells_.end(), other.cells_.begin(), other.cells_.end(),
                      [](const Cell& a, const Cell& b) {
                        return a.sums == b.sums && a.passes() == b.passes() &&
                               a.launches.count == b.launches.count;
                      });
  }

  /// Tells every key and count. `table_id` keeps this table's keys apart from any other's.
  void notify(const Observers& observers, std::uint64_t table_id, std::uint32_t context) const {
    const Families families = find_families();
    bool lost = false;
    for (const Cell& cell : cells_) {
      if (cell.index == overflow_cell) {
        lost = true;
      } else if (cell.owner.scope != 0) {  // else a running kernel is just signing it
        KeyEvent key = key_of(cell, families);
        key.id += table_id * cell_count;
        key.context = context;
        observers.notify(&Observer::key, &key);
        if (cell.owner.part >= first_request_part) {
          notify_requests(observers, cell);
        } else {
          lost |= !notify_counts(observers, cell);
        }
      }
    }
    if (lost) {
      observers.report(
          "The counter table ran out of room, so some masks and loops are missing or too low. "
          "Profile fewer annotated kernels in one session.",
          true);
    }
  }

 private:
  struct Tally {
    unsigned index;
    u64 threads;
    Pattern pattern;
  };

  struct Cell {
    unsigned index;
    Owner owner{};
    Launches launches{};
    Extremes extremes{};
    std::array<u64, row_words> sums{};
    std::vector<Tally> tallies{};
    u64 pass_checksum = 0;

    /// As in KeyEvent. Of a scope's cells, only part 0 has them.
    [[nodiscard]] u64 passes() const {
      if (is_unscoped_site(*this)) return unscoped_counts(*this).words[0];
      if (owner.part == unscoped_loop_part)
        return std::accumulate(sums.begin() + 1, sums.end(), u64{0});
      u64 threads = owner.part == 0 ? sums[recorded_word] : 0;
      for (const Tally& tally : tallies) threads += tally.threads;
      return threads;
    }
  };

  /// How the cells of scopes hang together: only part 0 knows the launches, passes and values.
  struct Families {
    std::unordered_map<u64, const Cell*> by_launch;
    std::unordered_map<u64, const Cell*> by_values;
  };

  static bool is_unscoped_site(const Cell& cell) {
    return cell.owner.part >= unscoped_part && cell.owner.part < first_request_part;
  }
  static bool knows_geometry(const Cell& cell) { return cell.index < tier_start(values_tier); }
  static bool knows_values(const Cell& cell) { return cell.index < tier_start(scope_tier); }
  static u64 values_id(const Owner& owner) { return scramble(owner.scope) + owner.variant; }

  static u64 launch_kind_id(const Owner& owner) {
    u64 id = values_id(owner);
    for (int axis = 0; axis < 3; ++axis)
      id = scramble(scramble(id + owner.grid[axis]) + owner.block[axis]);
    return id;
  }

  template <class T>
  static bool fetch_array(const TableReader& read, std::vector<T>& to, std::size_t array_offset,
                          std::size_t first, std::size_t count) {
    to.resize(count);
    return count == 0 || read(to.data(), array_offset + first * sizeof(T), count * sizeof(T));
  }

  bool fetch_labels(const TableReader& read) {
    const std::size_t count = cells_.back().index + 1;
    std::vector<Owner> owners;
    std::vector<Launches> launches;
    std::vector<Extremes> extremes;
    if (!fetch_array(read, owners, offsetof(CounterTable, owners), 0, count) ||
        !fetch_array(read, launches, offsetof(CounterTable, launches), 0, count) ||
        !fetch_array(read, extremes, offsetof(CounterTable, extremes), 0, count)) {
      return false;
    }
    for (Cell& cell : cells_) {
      cell.owner = owners[cell.index];
      cell.launches = launches[cell.index];
      cell.extremes = extremes[cell.index];
    }
    return true;
  }

  /// Adds up `rows` rows, word by word.
  static bool fetch_sums(const TableReader& read, std::array<u64, row_words>& sums,
                         std::size_t array_offset, std::size_t first_word, std::size_t rows) {
    std::vector<u64> words;
    if (!fetch_array(read, words, array_offset, first_word, rows * row_words)) return false;
    sums = {};
    for (std::size_t i = 0; i < words.size(); ++i) sums[i % row_words] += words[i];
    return true;
  }

  bool fetch_rows(const TableReader& read) {
    return std::all_of(cells_.begin(), cells_.end(), [&](Cell& cell) {
      return fetch_sums(read, cell.sums, offsetof(CounterTable, words),
                        first_row(cell.index) * row_words, row_count(cell.index));
    });
  }

  /// Adds up the SMs' words for the `row_words` places from `first`, in an array like `tallies`.
  static bool fetch_group(const TableReader& read, std::array<u64, row_words>& sums,
                          std::size_t array_offset, unsigned first) {
    return fetch_sums(read, sums, array_offset, tally_index(first, 0), rows_per_cell);
  }

  bool fetch_patterns(const TableReader& read) {
    std::vector<u64> ids;
    if (!fetch_array(read, ids, offsetof(CounterTable, pattern_ids), 0, pattern_count))
      return false;
    std::array<u64, row_words> threads{};
    std::vector<Pattern> patterns;
    for (unsigned first = 0; first < pattern_count; first += row_words) {
      const u64* group = ids.data() + first;
      if (std::all_of(group, group + row_words, [](u64 id) { return id == 0; })) continue;
      if (!fetch_array(read, patterns, offsetof(CounterTable, patterns), first, row_words) ||
          !fetch_group(read, threads, offsetof(CounterTable, tallies), first)) {
        return false;
      }
      for (unsigned i = 0; i < row_words; ++i) {
        if (Cell* cell = group[i] != 0 ? patterned_cell(patterns[i].cell - 1) : nullptr)
          cell->tallies.push_back({first + i, threads[i], patterns[i]});
      }
    }
    return true;
  }

  /// After the rows, patterns and texts.
  bool fetch_pass_checksums(const TableReader& read) {
    std::unordered_map<unsigned, std::array<u64, row_words>> groups;
    const auto add = [&](Cell& cell, unsigned place) {
      const auto [group, is_new] = groups.try_emplace(place / row_words);
      if (is_new && !fetch_group(read, group->second, offsetof(CounterTable, pass_checksums),
                                 place / row_words * row_words)) {
        return false;
      }
      cell.pass_checksum += group->second[place % row_words];
      return true;
    };
    for (Cell& cell : cells_) {
      if (!knows_geometry(cell) || cell.passes() == 0) continue;
      if (is_unscoped_site(cell)) {
        for (unsigned word = 0; word < row_words; word += unscoped_words_each)
          cell.pass_checksum += cell.sums[word + 3];
      } else if (text_of(cell, value_names_slot) == nullptr) {
        if (!add(cell, pattern_count + cell.index)) return false;
        for (const Tally& tally : cell.tallies) {
          if (!add(cell, tally.index)) return false;
        }
      }
    }
    return true;
  }

  /// Null while a running kernel is still claiming it.
  Cell* patterned_cell(u64 index) {
    const auto at =
        std::lower_bound(cells_.begin(), cells_.end(), index,
                         [](const Cell& cell, u64 wanted) { return cell.index < wanted; });
    return index < patterned_cells && at != cells_.end() && at->index == index ? &*at : nullptr;
  }

  bool fetch_texts(const TableReader& read) {
    std::vector<TextEntry> entries;
    std::vector<char> text;
    unsigned used = 0;
    if (!fetch_array(read, entries, offsetof(CounterTable, text_entries), 0,
                     1U << text_entry_bits) ||
        !read(&used, offsetof(CounterTable, text_bytes), sizeof used) ||
        !fetch_array(read, text, offsetof(CounterTable, text), 0,
                     std::min(used, text_capacity_bytes))) {
      return false;
    }
    for (const TextEntry& entry : entries) {
      if (entry.size != 0 && std::size_t{entry.offset} + entry.size <= text.size()) {
        texts_[entry.key].assign(text.data() + entry.offset, entry.size);
      }
    }
    return true;
  }

  [[nodiscard]] const char* text_of(const Cell& cell, unsigned slot) const {
    const auto found = texts_.find(text_key(cell.owner.scope, slot));
    return found != texts_.end() ? found->second.c_str() : nullptr;
  }

  [[nodiscard]] Families find_families() const {
    Families families;
    for (const Cell& cell : cells_) {
      if (cell.owner.part != 0) continue;
      if (knows_geometry(cell)) families.by_launch[launch_kind_id(cell.owner)] = &cell;
      if (knows_values(cell)) families.by_values[values_id(cell.owner)] = &cell;
    }
    return families;
  }

  [[nodiscard]] KeyEvent key_of(const Cell& part, const Families& families) const {
    const auto whole = families.by_launch.find(launch_kind_id(part.owner));
    const bool joins = knows_geometry(part) && whole != families.by_launch.end();
    const Cell& cell = joins ? *whole->second : part;
    const char* function = text_of(cell, function_slot);

    KeyEvent key{};
    key.id = cell.index;
    key.scope = cell.owner.scope;
    key.function = function != nullptr ? function : "";
    key.launches = cell.launches.count;
    key.checksum = cell.launches.checksum;
    key.grid_threads = cell.launches.threads;
    key.passes = cell.passes();
    key.pass_checksum = cell.pass_checksum;
    key.unit = cell.owner.mode >> unit_shift;
    key.knows_geometry = knows_geometry(cell);
    key.knows_values = knows_values(cell);
    key.scoped = cell.owner.part < unscoped_loop_part;
    std::copy_n(cell.owner.launch_ids, 8, key.launch_ids);
    std::copy_n(cell.owner.grid, 3, key.geometry.grid);
    std::copy_n(cell.owner.block, 3, key.geometry.block);
    key.value_names = text_of(cell, value_names_slot);
    const auto valued = families.by_values.find(values_id(cell.owner));
    if (key.knows_values && valued != families.by_values.end()) {
      key.value_count = valued->second->launches.value_count;
      std::copy_n(valued->second->launches.values, 3, key.values);
    }
    return key;
  }

  /// False if a count has no text to say whose it is.
  [[nodiscard]] bool notify_counts(const Observers& observers, const Cell& cell) const {
    bool all_named = true;
    const auto notify_one = [&](CountEvent& event) {
      event.text = text_of(cell, event.slot);
      all_named &= event.text != nullptr;
      if (event.text != nullptr) observers.notify(&Observer::count, &event);
    };
    for (CountEvent& event : written_counts(cell)) notify_one(event);
    for (const Tally& tally : cell.tallies) {
      for (CountEvent& event : tallied_counts(cell, tally)) notify_one(event);
    }
    return all_named;
  }

  /// A text comes with the plain counts, at the end of the scope. Without it the words must wait.
  void notify_requests(const Observers& observers, const Cell& cell) const {
    const unsigned first = (cell.owner.part - first_request_part) * requests_per_cell;
    for (std::size_t i = 0; i < requests_per_cell; ++i) {
      CountEvent event{};
      event.slot = (first + static_cast<unsigned>(i)) % slots_per_scope;
      event.share = request_share;
      event.text = text_of(cell, event.slot);
      std::copy_n(cell.sums.data() + i * request_words, request_words, event.words);
      if (event.text != nullptr && event.words[covered_word] != 0)
        observers.notify(&Observer::count, &event);
    }
  }

  static CountEvent unscoped_counts(const Cell& cell) {
    CountEvent site{};
    for (unsigned word = 0; word < row_words; word += unscoped_words_each) {
      const u64 live = cell.sums[word];
      site.words[0] += live + cell.sums[word + 1];
      site.words[1] += cell.sums[word + 1];
      site.words[2] += cell.sums[word + 2] + live * (cell.owner.part - unscoped_part);
    }
    return site;
  }

  static std::vector<CountEvent> written_counts(const Cell& cell) {
    std::vector<CountEvent> events;
    if (cell.owner.part >= unscoped_part) {
      events.push_back(unscoped_counts(cell));
      return events;
    }
    if (cell.owner.part >= site_parts) {
      CountEvent& loop = events.emplace_back();
      loop.slot = slot_of_loop(cell.owner.part);
      std::copy(cell.sums.begin(), cell.sums.end(), loop.words);
      loop.min_trips = ~cell.extremes.inverted_min;
      loop.max_trips = cell.extremes.max;
      loop.trip_bits = cell.extremes.bits;
      return events;
    }
    for (unsigned site = 0; site < sites_per_cell; ++site) {
      const u64* words = cell.sums.data() + site * words_per_site;
      if (words[0] == 0) continue;
      CountEvent& event = events.emplace_back();
      event.slot = cell.owner.part * sites_per_cell + site;
      std::copy_n(words, words_per_site, event.words);
    }
    return events;
  }

  /// A pattern times its threads.
  [[nodiscard]] std::vector<CountEvent> tallied_counts(const Cell& cell, const Tally& tally) const {
    const u64 threads = tally.threads;
    std::vector<CountEvent> events;
    for (unsigned slot = 0; slot < slots_per_scope; ++slot) {
      const Counts& each = tally.pattern.slots[slot];
      if (each.total == 0) continue;
      const char* text = text_of(cell, slot);
      CountEvent& event = events.emplace_back();
      event.slot = slot;
      event.share = tally.index + 1;
      if (text != nullptr && is_loop_text(text)) {
        event.words[0] = threads * each.total * each.off;
        event.words[1 + trip_bucket_index(each.off)] = threads * each.total;
        event.min_trips = event.max_trips = event.trip_bits = each.off;
      } else {
        event.words[0] = threads * each.total;
        event.words[1] = threads * each.off;
        event.words[2] = threads * each.bytes;
      }
    }
    return events;
  }

  std::vector<Cell> cells_;
  std::unordered_map<u64, std::string> texts_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
