// How device code adds counts to a cell, with as few atomics as the warp's state allows.
#pragma once

#include <autokernel/device/cells.hpp>
#include <autokernel/device/gpu.hpp>
#include <autokernel/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// Whether 32 such counts can be summed in 32 bits.
AK_DETAIL_DEVICE bool is_small(Word count) { return (count >> 27U) == 0; }

/// Adds to one of `CounterTable::words`, from any set of lanes and by any amount.
AK_DETAIL_OUT_OF_LINE void add_count(unsigned word, Word amount) {
  const unsigned lanes = lanes_sharing(active_lanes(), word);
  const unsigned sum = sum_over(lanes, is_small(amount) ? static_cast<unsigned>(amount) : 0);
  const Word mine = (is_small(amount) ? 0 : amount) + (leads(lanes) ? sum : 0);
  if (mine != 0) add_to(table().words + word, mine);
}

/// Gathers a whole warp's sums, one word in each lane, for a single coalesced write to a row.
class RowWrite {
 public:
  AK_DETAIL_DEVICE explicit RowWrite(unsigned row) : row_(row) {}
  RowWrite(const RowWrite&) = delete;
  RowWrite& operator=(const RowWrite&) = delete;

  AK_DETAIL_DEVICE ~RowWrite() {
    if (mine_ != 0) add_to(table().words + (row_ + lane_id()), mine_);
  }

  AK_DETAIL_DEVICE void add(unsigned word, const Counts& counts) {
    if (is_whole_warp(is_small(counts.total | counts.bytes))) {
      gather(word, counts.total);
      gather(word + 1, counts.off);
      gather(word + 2, counts.bytes);
    } else {
      add_count(row_ + word, counts.total);
      add_count(row_ + word + 1, counts.off);
      add_count(row_ + word + 2, counts.bytes);
    }
  }

  /// Counts the calling threads as having written.
  AK_DETAIL_DEVICE void sign() {
    if (!is_whole_warp(true)) {
      add_count(row_ + recorded_word, 1);
    } else if (lane_id() == recorded_word) {
      mine_ = 32;
    }
  }

 private:
  /// Lanes that came from different macros can meet in one function, so the rows are compared.
  [[nodiscard]] AK_DETAIL_DEVICE bool is_whole_warp(bool takes_part) const {
    return lanes_sharing(active_lanes(), takes_part ? row_ : ~lane_id()) == whole_warp;
  }

  AK_DETAIL_DEVICE void gather(unsigned word, Word count) {
    const unsigned sum = sum_over(whole_warp, static_cast<unsigned>(count));
    if (lane_id() == word) mine_ = sum;
  }

  unsigned row_;
  unsigned mine_ = 0;
};

/// The cell of a macro that has one to itself: a loop, or a site outside any scope.
AK_DETAIL_DEVICE Cell labelled_cell(const Writer& writer, unsigned part, unsigned slot,
                                    const char* text) {
  const Cell cell(writer, part);
  cell.label(slot, text);
  if (in_first_block()) note_launch(cell.index());
  return cell;
}

/// Counts one element of a site outside any scope.
AK_DETAIL_OUT_OF_LINE void record_element(Word scope, Word variant, const char* function,
                                          const char* text, bool on, Word bytes) {
  const Rejoin rejoin;
  const unsigned row = labelled_cell({scope, variant, function}, 0, 0, text).row();
  RowWrite(row).add(0, {1, on ? Word{0} : Word{1}, on ? bytes : 0});
}

AK_DETAIL_DEVICE void widen(unsigned cell, Word trips) {
  const Rejoin rejoin;
  Extremes* extremes = table().extremes + cell;
  const WordPair range = load_cached(extremes);
  const Word bits = load_cached(&extremes->bits).first;
  if (~trips <= range.first && trips <= range.second && (trips & ~bits) == 0) return;
  if (!leads(lanes_sharing(lanes_sharing(active_lanes(), cell), trips))) return;
  atomicMax(&extremes->inverted_min, ~trips);
  atomicMax(&extremes->max, trips);
  atomicOr(&extremes->bits, trips);
}

/// Counts `entries` entries of a loop that made `trips` trips each.
AK_DETAIL_OUT_OF_LINE void add_trips(unsigned cell, Word entries, Word trips) {
  widen(cell, trips);
  add_count(Cell::row_of(cell) + 1 + trip_bucket_index(trips), entries);
  add_count(Cell::row_of(cell), entries * trips);
}

AK_DETAIL_DEVICE void record_loop(const Writer& writer, unsigned slot, const char* text,
                                  Word entries, Word trips) {
  const Rejoin rejoin;
  add_trips(labelled_cell(writer, site_parts + slot, slot, text).index(), entries, trips);
}

/// Counts a launch of an AK_KERNEL scope, from its first thread.
AK_DETAIL_OUT_OF_LINE void record_launch(unsigned cell) {
  Launches& launches = table().launches[cell];
  add_to(&launches.count, 1);
  add_to(&launches.threads,
         Word{gridDim.x} * (gridDim.y * gridDim.z) * (blockDim.x * blockDim.y * blockDim.z));
}

AK_DETAIL_OUT_OF_LINE void record_launch_id(unsigned cell) {
  add_to(&table().launches[cell].checksum, scramble(launch_id()));
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
