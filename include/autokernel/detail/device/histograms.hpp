// The trip counts of an inner loop whose count keeps changing. A thread collects them by itself and
// writes them when its scope ends, so that the outer loop has no lookup, atomic or call. Short
// entries are counted in a register, since a store to the stack costs as much as several trips.
#pragma once

#include <autokernel/detail/device/cells.hpp>
#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/record.hpp>
#include <autokernel/detail/device/slow_path.hpp>
#include <autokernel/detail/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

constexpr unsigned short_trips = 8;

/// The part in registers.
struct EarlierEntries {
  u64 short_ones = 0;  ///< a byte for each trip count below `short_trips`
  bool are_on_stack = false;
};

/// The part on the stack, which is not initialised until a loop needs it.
struct TripHistogram {
  // NOLINTNEXTLINE(*-member-init, *-use-equals-default): zeroing would cost stores
  AK_DETAIL_HOST_DEVICE TripHistogram() {}

  /// First, so that a list of records is one of histograms. Its `total` holds `short_ones`, and its
  /// `off` is `are_on_stack`.
  SlotRecord record;
  u64 inverted_min;  ///< these three as in Extremes
  u64 max;
  u64 bits;
  u64 words[row_words];  ///< as in a loop's row
};

/// A scope has one for each slot. Each refers to a separate temporary, so that only those that a
/// loop may need take space on the stack.
struct HistogramReference {
#ifdef __CUDACC_DEBUG__
  // Under -G all of them would, so there loops write to the table instead.
  struct Unused {};
  using Histogram = Unused;
#else
  using Histogram = TripHistogram;
#endif
  Histogram&& histogram;
};

/// Adds `entries` entries of `trips` trips each. `histogram` is volatile to stay out of registers.
AK_DETAIL_DEVICE void add_entries(EarlierEntries& earlier, volatile TripHistogram& histogram,
                                  u64 entries, u64 trips) {
  if (trips < short_trips) {
    const unsigned shift = 8 * static_cast<unsigned>(trips);
    const u64 before = earlier.short_ones >> shift & 0xFFU;
    const bool fits = entries + before <= 0xFF;
    earlier.short_ones += (fits ? entries : 0 - before) << shift;
    if (__builtin_expect(fits, 1)) return;
    entries += before;
  }
  if (!earlier.are_on_stack) {
    histogram.inverted_min = 0;
    histogram.max = 0;
    histogram.bits = 0;
#pragma unroll 1
    for (volatile u64& word : histogram.words) word = 0;
  }
  earlier.are_on_stack = true;
  volatile u64& bucket = histogram.words[1 + trip_bucket_index(trips)];
  bucket = bucket + entries;
  histogram.words[0] = histogram.words[0] + entries * trips;
  if (~trips > histogram.inverted_min) histogram.inverted_min = ~trips;
  if (trips > histogram.max) histogram.max = trips;
  if ((trips & ~histogram.bits) != 0) histogram.bits = histogram.bits | trips;
}

/// If there are earlier entries, completes `histogram` and pushes it on `list`.
AK_DETAIL_DEVICE void list_histogram(const EarlierEntries& earlier, TripHistogram& histogram,
                                     unsigned short slot, const char* const& text,
                                     StackPointer& list) {
  if (earlier.short_ones == 0 && !earlier.are_on_stack) return;
  histogram.record.text = text;
  histogram.record.total = earlier.short_ones;
  histogram.record.off = earlier.are_on_stack ? 1 : 0;
  histogram.record.next = list;
  histogram.record.slot = slot;
  list = stack_pointer_to(&histogram);
}

/// Adds `EarlierEntries::short_ones` to a loop's cell.
AK_DETAIL_DEVICE void write_short_entries(volatile SlowPathArgs& args) {
  if (record_of(args).total == 0) return;
  unsigned sum = 0;
  unsigned in_bucket = 0;
#pragma unroll 1
  for (unsigned trips = 0; trips < short_trips; ++trips) {
    const auto entries = static_cast<unsigned>(record_of(args).total >> (8 * trips)) & 0xFFU;
    sum += entries * trips;
    in_bucket += entries;
    if (trips >= 4 && trips < 7) continue;  // 4 to 7 trips share a bucket
    add_count(row_of(args.cell) + 1 + trip_bucket_index(trips), in_bucket);
    in_bucket = 0;
  }
  add_count(row_of(args.cell), sum);
  const u64 packed = record_of(args).total;
  constexpr u64 bytes_with_bit[] = {0xFF00FF00FF00FF00, 0xFFFF0000FFFF0000, 0xFFFFFFFF00000000};
  const unsigned bits = ((packed & bytes_with_bit[0]) != 0 ? 1U : 0U) |
                        ((packed & bytes_with_bit[1]) != 0 ? 2U : 0U) |
                        ((packed & bytes_with_bit[2]) != 0 ? 4U : 0U);
  widen_extremes(args.cell, ~u64{lowest_bit(packed) / 8}, highest_bit(packed) / 8, bits);
}

/// Adds the histograms that `args.record` lists to their cells.
AK_DETAIL_OUT_OF_LINE void write_histograms(volatile SlowPathArgs& args) {
  const auto histogram = [&] {
    return static_cast<const volatile TripHistogram*>(object_at(args.record));
  };
#pragma unroll 1
  for (; args.record != null_on_stack; args.record = record_of(args).next) {
    args.part = site_parts + record_of(args).slot;
    args.cell = find_cell_fast(cell_key(args.scope, args.variant, args.part), record_of(args).slot);
    if (args.cell == no_cell) find_cell_with_texts(args);
    write_short_entries(args);
    if (record_of(args).off == 0) continue;
#pragma unroll 1
    for (unsigned word = 0; word < row_words; ++word) {
      if (const u64 amount = histogram()->words[word]; amount != 0)
        add_count(row_of(args.cell) + word, amount);
    }
    widen_extremes(args.cell, histogram()->inverted_min, histogram()->max, histogram()->bits);
  }
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
