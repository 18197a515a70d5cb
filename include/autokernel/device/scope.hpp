// A thread's counts, kept in registers from AK_KERNEL or AK_SCOPE to the end of the block.
#pragma once

#include <autokernel/device/cells.hpp>
#include <autokernel/device/gpu.hpp>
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

/// What AK_KERNEL knows of its launch.
struct KernelValues {
  const char* names;
  unsigned count;
  long long values[3];
};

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
    if (bound.mode != 0) finish(bound);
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

  AK_DETAIL_DEVICE void finish(const Binding& bound) const {
    const Writer to = writer(bound);
    if constexpr (IsKernel) {
      const Word key = cell_key(to, 0);
      const Word counted = fingerprint();
      const Word pattern = key + counted;
      const WordPair usual = load_cached(table().usual + home_of(key));
      const bool is_usual = (usual.first == pattern) | (usual.second == pattern);
      if (in_all(active_lanes(), is_usual & !is_first_thread())) return;

      const Cell cell(to, 0);
      if (is_first_thread()) {
        cell.label(value_names_slot, kernel_.names);
        record_launch(cell.index(), kernel_.count, kernel_.values[0], kernel_.values[1],
                      kernel_.values[2]);
      }
      if ((bound.mode & skips_usual) != 0 && settles_as_usual(cell.index(), counted)) return;
      label_sites<0>(cell);
      RowWrite row(cell.row());
      row.sign();
      if ((bound.mode & counts_masks) != 0) write_sites<0>(row);
    }
    constexpr unsigned first_part = IsKernel ? 1 : 0;
    for_each_index<first_part, site_parts - first_part>([&](auto part) {
      if ((bound.mode & counts_masks) == 0 || !has_sites<part.value>()) return;
      const Cell cell(to, part.value);
      label_sites<part.value>(cell);
      RowWrite row(cell.row());
      write_sites<part.value>(row);
    });
    for_each_used([&](unsigned index, const Slot& slot) {
      if (slot.is_loop) write_loop(bound, index, slot);
    });
  }

  /// For a cell away from its home, tests the pattern again. For one with no pattern, offers this.
  [[nodiscard]] AK_DETAIL_DEVICE bool settles_as_usual(unsigned cell, Word counted) const {
    if (cell >= patterned_cells) return false;
    const Word key = load_cached(table().heads + cell).first;
    if (key == 0) return false;  // L1 has not seen the claim yet
    const Word pattern = key + counted;
    const WordPair pair = load_cached(table().usual + (cell & ~1U));
    const Word usual = cell % 2 == 0 ? pair.first : pair.second;
    if (usual == 0 && claim_usual(cell, pattern, was_busy())) {
      for_each_used(
          [&](unsigned index, const Slot& slot) { table().patterns[cell][index] = slot.counts(); });
    }
    return in_all(active_lanes(), usual == pattern);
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
  AK_DETAIL_DEVICE void label_sites(const Cell& cell) const {
    for_each_site<Part>([&](unsigned index, const Slot& slot) { cell.label(index, slot.text); });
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
