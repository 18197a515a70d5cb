// The object behind AK_KERNEL and AK_SCOPE. It keeps a thread's counts in registers, and its
// destructor writes them to the table.
#pragma once

#include <autokernel/detail/device/cells.hpp>
#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/patterns.hpp>
#include <autokernel/detail/device/probes.hpp>
#include <autokernel/detail/device/record.hpp>
#include <autokernel/detail/device/scope_slow_path.hpp>
#include <autokernel/detail/device/table.hpp>

#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// One macro's counts in one thread. Members without an initialiser are read only once `total` is
/// not zero: that lets the compiler fold each to the one constant that is ever stored in it.
struct Slot {     // NOLINT(cppcoreguidelines-pro-type-member-init)
  u64 total = 0;  ///< elements; for a loop, how many entries in a row made `trips` trips
  u64 off = 0;
  u64 extra_bytes = 0;  ///< of live elements whose size was given
  u64 width;
  u64 trips;
  const char* text;
  bool is_loop;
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
AK_DETAIL_DEVICE void add_slot_record(const Slot& slot, const volatile SlotRecord*& list,
                                      SlotRecord&& record) {
  if (slot.total == 0) return;
  record.next = list;
  record.text = slot.text;
  record.total = slot.total;
  record.off = slot.is_loop ? slot.trips : slot.off;
  record.bytes = slot.is_loop ? 0 : (slot.total - slot.off) * slot.width + slot.extra_bytes;
  record.slot = Index;
  record.part = slot.is_loop ? site_parts + Index : Index / sites_per_cell;
  list = &record;
}

/// Every thread that enters the scope is counted, and nothing is inferred from the grid: a guard
/// above AK_KERNEL can exclude any threads in any launch, and from sm_100 blocks can be cancelled.
template <bool IsKernel>
class Scope {
 public:
  /// A kernel's `id` is an address. Addresses lie close together and a mask's bit is added to them,
  /// so they are spread out first to avoid collisions.
  AK_DETAIL_HOST_DEVICE Scope(u64 id, const char* function, const KernelValues& kernel = {})
      : id_(IsKernel ? id * (scramble(21) | 1U) : id), function_(function), kernel_(kernel) {
#ifdef __CUDA_ARCH__
    variant_ = IsKernel ? kernel.hash : inlined_copy_id() * scramble(7);
#endif
  }

  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  AK_DETAIL_HOST_DEVICE ~Scope() {
#ifdef __CUDA_ARCH__
    const Binding bound = binding();
    const Summary summary = summarise_all(AllSlots{});
    if (static_cast<unsigned>(bound.mode) == 0) return;
    if constexpr (IsKernel) {
      finish_kernel(bound, summary);
    } else if (summary.counted) {
      finish_helper(bound, summary);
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
  }

  /// A slot holds the latest run of equal trip counts. A different count flushes it to the table.
  template <unsigned Index>
  AK_DETAIL_DEVICE void count_loop(const char* text, u64 trips) {
    Slot& slot = slots_[Index];
    slot.text = text;
    slot.is_loop = true;
    if (slot.total != 0 && slot.trips != trips) {
      if (const u64 mode = binding().mode; (mode & counts_loops) != 0)
        record_loop(id_ + mode, variant_, site_parts + Index, function_, text, slot.total,
                    slot.trips);
      slot.total = 0;
    }
    ++slot.total;
    slot.trips = trips;
  }

 private:
  // With constant indices, used slots become registers and unused ones are eliminated. But the
  // compiler first processes all thirty, so there are only two loops over the slots, both small.
  using AllSlots = std::make_integer_sequence<unsigned, slots_per_scope>;

  template <unsigned... Index>
  AK_DETAIL_DEVICE Summary summarise_all(std::integer_sequence<unsigned, Index...>) const {
    Summary summary;
    (summarise<Index>(slots_[Index], summary), ...);
    return summary;
  }

  [[nodiscard]] AK_DETAIL_DEVICE u64 key(const Binding& bound) const {
    return cell_key(id_ + bound.mode, variant_, 0);
  }

  /// Every instruction slows a short kernel, so the fast path is one load and one test before the
  /// atomic. The grid's first thread also counts the launch, for which it needs the cell.
  AK_DETAIL_DEVICE void finish_kernel(const Binding& bound, const Summary& summary) const {
    const u64 id = key(bound) + summary.fingerprint;
    const unsigned home = home_index(id, pattern_bits);
    const bool is_first = is_first_thread();
    const bool is_at_home = load_cached_word(bound.table->pattern_ids + home) == id;
    if (__builtin_expect(!either(!is_at_home, is_first), 1))
      return count_pattern(*bound.table, home, true);

    const unsigned pattern = is_at_home ? home : search_pattern(id);
    unsigned cell = pattern == no_pattern ? no_cell : 0;
    if (is_first && cell == 0) cell = cell_of_pattern(pattern);
    if (__builtin_expect(cell == no_cell, 0)) {
      cell = write_slow(bound, id, AllSlots{});
    } else {
      count_pattern(table(), pattern, true);
    }
    if (is_first) count_launch(cell);
  }

  /// The first block always takes the slow path, to store the launch id.
  AK_DETAIL_DEVICE void finish_helper(const Binding& bound, const Summary& summary) const {
    const ReconvergeGuard reconverge;
    const u64 id = key(bound) + summary.fingerprint;
    const unsigned pattern = find_pattern_fast(id);
    if (__builtin_expect(pattern == no_pattern || in_first_block(), 0)) {
      write_slow(bound, id, AllSlots{});
    } else {
      count_pattern(table(), pattern, false);
    }
  }

  static AK_DETAIL_DEVICE void count_launch(unsigned cell) {
    record_launch(cell);
    record_launch_id(cell);
    store_launch_id(cell);
  }

  template <unsigned... Index>
  AK_DETAIL_DEVICE unsigned write_slow(const Binding& bound, u64 id,
                                       std::integer_sequence<unsigned, Index...>) const {
    // Each record is a separate temporary, so that unused slots take no stack space.
    const volatile SlotRecord* list = nullptr;
    return (add_slot_record<Index>(slots_[Index], list, SlotRecord()), ...,
            call_slow_path(bound, id, list));
  }

  AK_DETAIL_DEVICE unsigned call_slow_path(const Binding& bound, u64 id,
                                           const volatile SlotRecord* list) const {
    SlotRecord names;
    names.next = list;
    names.text = kernel_.names;
    names.slot = value_names_slot;
    names.total = static_cast<u64>(kernel_.values[0]);
    names.off = static_cast<u64>(kernel_.values[1]);
    names.bytes = static_cast<u64>(kernel_.values[2]);
    names.part = kernel_.count;
    volatile ScopeSlowPathArgs args{
        {id_ + bound.mode, variant_, function_, IsKernel ? &names : list, 0, 0},
        id,
        IsKernel,
        0,
        0};
    return slow_epilogue(args);
  }

  template <bool>
  friend class DeepScope;

  Slot slots_[slots_per_scope];
  u64 id_;
  u64 variant_ = 0;
  const char* function_;
  KernelValues kernel_;
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
