// The object behind AK_KERNEL and AK_SCOPE. It keeps a thread's counts in registers, and its
// destructor writes them to the table.
#pragma once

#include <autokernel/detail/device/cells.hpp>
#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/histograms.hpp>
#include <autokernel/detail/device/patterns.hpp>
#include <autokernel/detail/device/probes.hpp>
#include <autokernel/detail/device/record.hpp>
#include <autokernel/detail/device/scope_slow_path.hpp>
#include <autokernel/detail/device/table.hpp>
#include <autokernel/detail/device/unscoped.hpp>

#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// One macro's counts in one thread. Members without an initialiser are read only once `total` is
/// not zero: that lets the compiler fold each to the one constant that is ever stored in it.
struct Slot {     // NOLINT(cppcoreguidelines-pro-type-member-init)
  u64 total = 0;  ///< elements; for a loop, how many entries in a row made `trips` trips
  u64 off = 0;
  u64 extra_bytes = 0;     ///< of live elements whose size was given
  EarlierEntries earlier;  ///< of a loop
  u64 width;
  u64 trips;
  const char* text;
  bool is_loop;
  bool has_given_size;
};

/// Identifies a thread's pattern.
struct Summary {
  u64 fingerprint = 0;  ///< a hash of all the slots
  bool counted = false;
};

template <unsigned Index>
AK_DETAIL_DEVICE void summarise(const Slot& slot, Summary& summary) {
  if (slot.total == 0) return;
  constexpr u64 a = scramble(100 + Index) | 1U;
  constexpr u64 b = scramble(200 + Index) | 1U;
  constexpr u64 c = scramble(300 + Index) | 1U;
  constexpr u64 d = scramble(400 + Index) | 1U;
  // For masks that run once, this folds to one bit each and the other terms to a constant.
  const u64 off = ((slot.off & 1U) << Index) + (slot.off >> 1U) * b;
  summary.fingerprint +=
      slot.total * a +
      (slot.is_loop ? slot.trips * b : off + slot.extra_bytes * c + slot.width * d);
  summary.counted = true;
}

/// If the slot is used, copies it to `record` and pushes that on `list`.
template <unsigned Index>
AK_DETAIL_DEVICE void add_slot_record(const Slot& slot, StackPointer& list, SlotRecord&& record) {
  if (slot.total == 0) return;
  record.next = list;
  record.text = slot.text;
  record.total = slot.total;
  record.off = slot.is_loop ? slot.trips : slot.off;
  record.bytes = slot.is_loop ? 0 : (slot.total - slot.off) * slot.width + slot.extra_bytes;
  record.slot = Index;
  record.part = slot.is_loop ? site_parts + Index : Index / sites_per_cell;
  list = stack_pointer_to(&record);
}

/// Every thread that enters the scope is counted, and nothing is inferred from the grid: a guard
/// above AK_KERNEL can exclude any threads in any launch, and from sm_100 blocks can be cancelled.
template <bool IsKernel>
class Scope {
 public:
  using Histograms = const HistogramReference (&)[slots_per_scope];

  /// A kernel's `id` is an address. Addresses lie close together and a mask's bit is added to them,
  /// so they are spread out first to avoid collisions.
  AK_DETAIL_HOST_DEVICE Scope(Histograms histograms, u64 id, const char* function,
                              const KernelValues& kernel = {})
      : histograms_(histograms),
        id_{IsKernel ? id * (scramble(21) | 1U) : id, kernel.hash, function, 0},
        kernel_(kernel) {
#ifdef __CUDA_ARCH__
    if (!IsKernel) id_.variant = helper_variant(id);
    key_ = cell_key(id_.id + binding().mode, id_.variant, 0);
    // Here it overlaps the kernel's first loads. At the end, it would keep a short thread longer.
    if (IsKernel) key_ = computed_here(key_);
#endif
  }

  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  AK_DETAIL_HOST_DEVICE ~Scope() {
#ifdef __CUDA_ARCH__
    if constexpr (!IsKernel) {
      if (has_single_elements(ElementSlots{})) {
        write_elements(ElementSlots{});
        return;
      }
    }
    const Summary summary = summarise_all(AllSlots{});
    if (!IsKernel && !summary.counted) return;
    if (static_cast<unsigned>(binding().mode) == 0) return;
    if constexpr (IsKernel) {
      write_counts(summary);
    } else {
      const ReconvergeGuard reconverge;  // since the kernel goes on
      write_counts(summary);
    }
#endif
  }

  template <unsigned Index>
  AK_DETAIL_DEVICE void count_element(const char* text, bool on, ElementSize size) {
    // Nothing here may depend on whether this is the first time: the compiler would peel that trip
    // off the user's loop, and then no longer unroll it.
    Slot& slot = slots_[Index];
    ++slot.total;
    slot.off += on ? 0U : 1U;
    slot.extra_bytes += on ? size.given : 0;
    slot.width = size.fixed;
    slot.text = text;
    slot.is_loop = false;
    slot.has_given_size = size.is_given;
    if constexpr (Index >= element_slots) may_write_elements_ = false;
  }

  /// A slot holds the latest run of equal trip counts. A different count moves it to a histogram.
  template <unsigned Index>
  AK_DETAIL_DEVICE void count_loop(const char* text, u64 trips) {
    Slot& slot = slots_[Index];
    slot.text = text;
    slot.is_loop = true;
    may_write_elements_ = false;
    // In this form nvcc sees that a constant count never differs, even two loops deep.
    if (slot.total == 0) slot.trips = trips;
    if (slot.total != 0 && slot.trips != trips) {
      // With a plain test, the compiler would make a copy of the outer loop for each mode.
      if ((computed_here(binding().mode) & counts_loops) != 0) {
#ifdef __CUDACC_DEBUG__
        const ReconvergeGuard reconverge;
        record_loop(id_, Index, text, slot.total, slot.trips);
#else
        add_entries(slot.earlier, histograms_[Index].histogram, slot.total, slot.trips);
#endif
      }
      slot.total = 0;
    }
    ++slot.total;
    slot.trips = trips;
  }

 private:
  // With constant indices, used slots become registers and unused ones are eliminated. But the
  // compiler first processes all thirty, so there are only three loops over the slots, all small.
  using AllSlots = std::make_integer_sequence<unsigned, slots_per_scope>;
  using ElementSlots = std::make_integer_sequence<unsigned, element_slots>;

  template <unsigned... Index>
  AK_DETAIL_DEVICE Summary summarise_all(std::integer_sequence<unsigned, Index...>) const {
    Summary summary;
    (summarise<Index>(slots_[Index], summary), ...);
    return summary;
  }

  template <unsigned... Index>
  AK_DETAIL_DEVICE StackPointer list_histograms(std::integer_sequence<unsigned, Index...>) const {
    StackPointer list = null_on_stack;
#ifndef __CUDACC_DEBUG__
    (list_histogram(slots_[Index].earlier, histograms_[Index].histogram, Index, slots_[Index].text,
                    list),
     ...);
#endif
    return list;
  }

  /// Whether the thread reached the first site once, and no other macro except, at most once each,
  /// the next few sites. This is usually known at compile time.
  template <unsigned... Index>
  AK_DETAIL_DEVICE bool has_single_elements(std::integer_sequence<unsigned, Index...>) const {
    return may_write_elements_ && slots_[0].total == 1 && (... | slots_[Index].total) == 1;
  }

  template <unsigned... Index>
  AK_DETAIL_DEVICE void write_elements(std::integer_sequence<unsigned, Index...>) const {
    (write_element<Index>(slots_[Index]), ...);
  }

  template <unsigned Index>
  AK_DETAIL_DEVICE void write_element(const Slot& slot) const {
    if (slot.total == 0) return;
    const ElementSize size{slot.width, slot.extra_bytes, slot.has_given_size};
    record_element<Index>(id_, slot.text, slot.off == 0, size);
  }

  AK_DETAIL_DEVICE void write_counts(const Summary& summary) const {
    const StackPointer histograms = list_histograms(AllSlots{});
    write_pattern(summary);
    if (histograms == null_on_stack) return;
    volatile SlowPathArgs args{
        id_.id + binding().mode, id_.variant, id_.function, histograms, 0, 0};
    write_histograms(args);
  }

  /// Every instruction slows a short kernel, so the fast path is one load and one test before the
  /// atomic. The first block also identifies the launch, for which it needs the cell.
  AK_DETAIL_DEVICE void write_pattern(const Summary& summary) const {
    const Binding bound = binding();
    const u64 id = key_ + summary.fingerprint;
    const unsigned home = pattern_home(id);
    const bool is_at_home = load_cached_word(&bound.table->pattern_headers[home].id) == id;
    if (__builtin_expect(!either(!is_at_home, in_first_block()), 1))
      return count_pattern(*bound.table, home, IsKernel);

    const unsigned pattern = is_at_home ? home : search_pattern(id, home);
    unsigned cell = pattern == no_pattern ? no_cell : cell_of_pattern(pattern);
    if (__builtin_expect(cell == no_cell, 0)) {
      cell = write_slow(id, AllSlots{});
    } else {
      count_pattern(table(), pattern, IsKernel);
    }
    if (IsKernel && is_first_thread()) count_launch(cell);
    if (!IsKernel && in_first_block()) store_launch_id(cell);
  }

  template <unsigned... Index>
  AK_DETAIL_DEVICE unsigned write_slow(u64 id, std::integer_sequence<unsigned, Index...>) const {
    // Each record is a separate temporary, so that unused slots take no stack space.
    StackPointer list = null_on_stack;
    return (add_slot_record<Index>(slots_[Index], list, SlotRecord()), ...,
            call_slow_path(id, list));
  }

  AK_DETAIL_DEVICE unsigned call_slow_path(u64 id, StackPointer list) const {
    SlotRecord names;
    names.next = list;
    names.text = kernel_.names;
    names.slot = value_names_slot;
    names.total = static_cast<u64>(kernel_.values[0]);
    names.off = static_cast<u64>(kernel_.values[1]);
    names.bytes = static_cast<u64>(kernel_.values[2]);
    names.part = kernel_.count;
    volatile ScopeSlowPathArgs args{{id_.id + binding().mode, id_.variant, id_.function,
                                     IsKernel ? stack_pointer_to(&names) : list, 0, 0},
                                    id,
                                    IsKernel,
                                    0,
                                    0};
    return slow_epilogue(args);
  }

  template <bool>
  friend class DeepScope;

  Slot slots_[slots_per_scope];
  bool may_write_elements_ = true;  ///< until a loop, or a slot from `element_slots` on, is reached
  Histograms histograms_;
  ScopeId id_;
  u64 key_ = 0;  ///< of part 0
  KernelValues kernel_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
