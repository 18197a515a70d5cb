// A thread's counts, kept in registers from AK_KERNEL or AK_SCOPE to the end of the block.
#pragma once

#include <autokernel/device/cells.hpp>
#include <autokernel/device/gpu.hpp>
#include <autokernel/device/patterns.hpp>
#include <autokernel/device/probes.hpp>
#include <autokernel/device/record.hpp>
#include <autokernel/device/table.hpp>

#include <type_traits>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// One macro's counts in one thread. Members without an initialiser are read only once `total` is
/// not zero: that lets the compiler fold each to the one constant that is ever stored in it.
struct Slot {      // NOLINT(cppcoreguidelines-pro-type-member-init)
  Word total = 0;  ///< elements; for a loop, how many entries in a row made `trips` trips
  Word off = 0;
  Word extra_bytes = 0;  ///< what `width` times the live elements leaves out, modulo 2^64
  Word width;
  Word trips;
  const char* text;
  bool is_loop;

  [[nodiscard]] AK_DETAIL_DEVICE Counts counts() const {
    return is_loop ? Counts{total, trips, 0}
                   : Counts{total, off, (total - off) * width + extra_bytes};
  }
};

/// Calls `visit(std::integral_constant<unsigned, i>)` for `First <= i < First + Count`. With
/// constant indices the slots dissolve into registers, and the unused ones into nothing, early on.
template <unsigned First, unsigned Count, class Visit>
AK_DETAIL_DEVICE void for_each_index(const Visit& visit) {
  visit(std::integral_constant<unsigned, First>{});
  if constexpr (Count > 1) for_each_index<First + 1, Count - 1>(visit);
}

/// The identity of code that has no static variable to stand for it.
AK_DETAIL_ANYWHERE Word place_id(const char* text, const char* function) {
  return reinterpret_cast<Word>(text) * scramble(5) +
         reinterpret_cast<Word>(function) * scramble(6);
}

/// `a || b` without a branch.
AK_DETAIL_DEVICE bool either(bool a, bool b) {
  return (static_cast<int>(a) | static_cast<int>(b)) != 0;
}

/// Under `IsKernel` every thread of the grid passes exactly once. So a warp that counted the key's
/// usual pattern can write nothing, and the host multiplies the pattern by the threads that did
/// not.
template <bool IsKernel>
class Scope {
 public:
  AK_DETAIL_ANYWHERE Scope(Word id, const char* function, const KernelValues& kernel = {})
      : id_(id), function_(function), kernel_(kernel) {
#ifdef __CUDA_ARCH__
    variant_ = IsKernel ? static_cast<Word>(kernel.values[0]) * scramble(7) +
                              static_cast<Word>(kernel.values[1]) * scramble(8) +
                              static_cast<Word>(kernel.values[2]) * scramble(9)
                        : copy_id() * scramble(7);
#endif
  }

  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  AK_DETAIL_ANYWHERE ~Scope() {
#ifdef __CUDA_ARCH__
    const Binding bound = binding();
    if constexpr (IsKernel) {
      // A kernel with loops is seldom short, so its registers matter more than an early load.
      if (has_loops() && bound.mode == 0) return;
      finish_kernel(bound);
    } else if (bound.mode != 0 && fingerprint() != 0) {
      const Rejoin rejoin;
      write(bound, in_first_block());
    }
#endif
  }

  template <unsigned Index>
  AK_DETAIL_DEVICE void count_element(const char* text, bool on, Word width) {
    Slot& slot = slots_[Index];
    if (slot.total != 0) slot.extra_bytes += (slot.total - slot.off) * (slot.width - width);
    ++slot.total;
    slot.off += on ? 0U : 1U;
    slot.width = width;
    slot.text = text;
    slot.is_loop = false;
  }

  /// Keeps only the latest run of equal trip counts, and writes the one before when it ends.
  template <unsigned Index>
  AK_DETAIL_DEVICE void count_loop(const char* text, Word trips) {
    Slot& slot = slots_[Index];
    slot.text = text;
    slot.is_loop = true;
    if (slot.total != 0 && slot.trips != trips) {
      write_loop(binding(), Index, slot);
      slot.total = 0;
    }
    ++slot.total;
    slot.trips = trips;
  }

 private:
  [[nodiscard]] AK_DETAIL_DEVICE Writer writer(const Binding& bound) const {
    return {id_ + bound.mode, variant_, function_};
  }

  AK_DETAIL_DEVICE void write_loop(const Binding& bound, unsigned index, const Slot& slot) const {
    if ((bound.mode & counts_loops) == 0) return;
    record_loop(writer(bound), index, slot.text, slot.total, slot.trips);
  }

  /// Calls `visit(index, slot)` for each slot in the range that this thread has used.
  template <unsigned First = 0, unsigned Count = slots_per_scope, class Visit>
  AK_DETAIL_DEVICE void for_each_used(const Visit& visit) const {
    for_each_index<First, Count>([&](auto index) {
      if (slots_[index.value].total != 0) visit(index.value, slots_[index.value]);
    });
  }

  /// A 64-bit hash of all the counts.
  [[nodiscard]] AK_DETAIL_DEVICE Word fingerprint() const {
    Word sum = 0;
    for_each_used([&](unsigned index, const Slot& slot) {
      const Counts counts = slot.counts();
      sum += counts.total * (scramble(100 + index) | 1U) +
             counts.off * (scramble(200 + index) | 1U) +
             counts.bytes * (scramble(300 + index) | 1U);
    });
    return sum;
  }

  /// Whether this thread counted something, and neither a false mask nor an empty loop.
  [[nodiscard]] AK_DETAIL_DEVICE bool was_busy() const {
    bool counted = false;
    bool idled = false;
    for_each_used([&](unsigned, const Slot& slot) {
      counted = true;
      idled |= slot.is_loop ? slot.trips == 0 : slot.off != 0;
    });
    return counted && !idled;
  }

  [[nodiscard]] AK_DETAIL_DEVICE bool has_loops() const {
    bool found = false;
    for_each_used([&](unsigned, const Slot& slot) { found |= slot.is_loop; });
    return found;
  }

  [[nodiscard]] AK_DETAIL_DEVICE Word pattern_id(const Binding& bound) const {
    return cell_key(writer(bound), 0) + fingerprint();
  }

  /// Most warps leave at the first test, and nothing before it branches or waits for the kernel's
  /// stores: a short kernel pays for every cycle by which its threads live longer.
  AK_DETAIL_DEVICE void finish_kernel(const Binding& bound) const {
    const unsigned home = home_of(cell_key(writer(bound), 0));
    const Word id = pattern_id(bound);
    const WordPair usual = load_early(usual_of(bound.table, home), bound.mode != 0);
    const bool is_usual = either(usual.first == id, usual.second == id);
    if (in_all(active_lanes(), either(bound.mode == 0, !either(!is_usual, is_first_thread()))))
      return;
    if (!in_all(active_lanes(), is_usual)) {
      write(bound, is_first_thread());
    } else if (is_first_thread()) {
      count_launch(usual.first == id ? home : home + 1);
    }
  }

  /// Tallies the pattern if it is known, unless this thread must also note the launch.
  AK_DETAIL_DEVICE void write(const Binding& bound, bool notes_launch) const {
    const unsigned pattern = known_pattern(pattern_id(bound));
    if (__builtin_expect(pattern != no_pattern && !notes_launch, 1)) {
      tally(pattern);
    } else {
      write_in_full(bound);
    }
  }

  AK_DETAIL_DEVICE void count_launch(unsigned cell) const {
    Launches& launches = table().launches[cell];
    launches.value_count = kernel_.count;
    for_each_index<0, 3>([&](auto i) { launches.values[i.value] = kernel_.values[i.value]; });
    record_launch(cell);
    record_launch_id(cell);
    note_launch(cell);
  }

  AK_DETAIL_DEVICE void write_in_full(const Binding& bound) const {
    const Cell cell(writer(bound), 0);
    for_each_used([&](unsigned index, const Slot& slot) { cell.label(index, slot.text); });
    if constexpr (IsKernel) {
      cell.label(value_names_slot, kernel_.names);
      if (is_first_thread()) count_launch(cell.index());
    } else if (in_first_block()) {
      note_launch(cell.index());
    }
    const bool may_tally = (bound.mode & uses_patterns) != 0 && cell.index() < patterned_cells;
    if (!may_tally || !tally_new(cell.index())) write_rows(bound, cell.index());
  }

  /// False if there is no room for the pattern.
  [[nodiscard]] AK_DETAIL_DEVICE bool tally_new(unsigned cell) const {
    const Word id = key_of(cell) + fingerprint();
    const unsigned found = find_pattern(id, cell);
    if (found == no_pattern) return false;
    if (found >= new_pattern) {
      add_to(table().patterns_made + cell, 1);
      Pattern& pattern = table().patterns[found - new_pattern];
      pattern.cell = cell + 1;
      for_each_used(
          [&](unsigned index, const Slot& slot) { pattern.slots[index] = slot.counts(); });
    }
    tally(found % new_pattern);
    if constexpr (IsKernel) offer_as_usual(id, cell, was_busy());
    return true;
  }

  AK_DETAIL_DEVICE void write_rows(const Binding& bound, unsigned first_cell) const {
    {
      RowWrite row(Cell::row_of(first_cell));
      if constexpr (IsKernel) row.sign();
      write_sites<0>(row);
    }
    for_each_index<1, site_parts - 1>([&](auto part) {
      if (!has_sites<part.value>()) return;
      RowWrite row(Cell(writer(bound), part.value).row());
      write_sites<part.value>(row);
    });
    for_each_used([&](unsigned index, const Slot& slot) {
      if (!slot.is_loop || (bound.mode & counts_loops) == 0) return;
      add_trips(Cell(writer(bound), site_parts + index).index(), slot.total, slot.trips);
    });
  }

  template <unsigned Part, class Visit>
  AK_DETAIL_DEVICE void for_each_site(const Visit& visit) const {
    for_each_used<Part * sites_per_cell, sites_per_cell>([&](unsigned index, const Slot& slot) {
      if (!slot.is_loop) visit(index, slot);
    });
  }

  template <unsigned Part>
  [[nodiscard]] AK_DETAIL_DEVICE bool has_sites() const {
    bool found = false;
    for_each_site<Part>([&](unsigned, const Slot&) { found = true; });
    return found;
  }

  template <unsigned Part>
  AK_DETAIL_DEVICE void write_sites(RowWrite& row) const {
    for_each_site<Part>([&](unsigned index, const Slot& slot) {
      row.add(index % sites_per_cell * words_per_site, slot.counts());
    });
  }

  Slot slots_[slots_per_scope];
  Word id_;
  Word variant_ = 0;
  const char* function_;
  KernelValues kernel_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
