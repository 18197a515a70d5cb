// Accumulates AUTOKERNEL_DEEP's request counts in a scope, and writes those of unscoped macros.
#pragma once

#include <autokernel/detail/device/cells.hpp>
#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/request_row.hpp>
#include <autokernel/detail/device/requests.hpp>
#include <autokernel/detail/device/scope.hpp>
#include <autokernel/detail/device/unscoped.hpp>

#include <utility>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A simple request's counts take a byte for each RequestWord. That of bank conflicts is always 0.
AK_DETAIL_DEVICE constexpr u64 packed(RequestWord word, unsigned amount) {
  return u64{amount} << (8U * word);
}

/// Extracts one word's byte. Returns 0 if `word` is out of range.
AK_DETAIL_DEVICE unsigned unpacked(u64 words, unsigned word) {
  constexpr unsigned empty = bank_conflicts_word;
  return byte_of(words, word < empty ? word : empty, empty);
}

/// Counts simple requests in registers. Each lane accumulates one RequestWord of one macro, so one
/// variable serves four macros, and one warp instruction writes them all.
template <bool IsKernel>
class DeepScope : public Scope<IsKernel> {
 public:
  /// `stack` is indexed at run time, so as a member it would force the whole scope onto the stack.
  AK_DETAIL_HOST_DEVICE DeepScope(StackRows<slots_per_scope>& stack,
                                  typename Scope<IsKernel>::Histograms histograms, u64 id,
                                  const char* function, const KernelValues& kernel = {})
      : Scope<IsKernel>(histograms, id, function, spread(kernel)), stack_rows_(stack.rows) {
    // The host joins the requests to the scope's part 0, which single elements would not have.
    this->may_write_elements_ = false;
  }

  DeepScope(const DeepScope&) = delete;
  DeepScope& operator=(const DeepScope&) = delete;

  AK_DETAIL_HOST_DEVICE ~DeepScope() {
#ifdef __CUDA_ARCH__
    if (binding().mode == 0) return;
    const ReconvergeGuard reconverge;
    write_registers(std::make_integer_sequence<unsigned, register_count>{});
    write_stack_rows(this->id_, stack_rows_, used_);
#endif
  }

  /// All 32 lanes must pass the same packed words.
  template <unsigned Index>
  AK_DETAIL_DEVICE void count_simple(u64 words) {
    registers_[Index / slots_per_register] +=
        unpacked(words, lane_id() - Index % slots_per_register * request_words);
  }

  /// `add(rows, used, index)` updates the stack rows and returns `used`, like add_to_stack_row().
  template <unsigned Index, class Add>
  AK_DETAIL_DEVICE void count_general(const Add& add) {
    used_ = add(stack_rows_, used_, Index);
  }

 private:
  static constexpr unsigned slots_per_register = 32 / request_words;
  static constexpr unsigned register_count =
      (slots_per_scope + slots_per_register - 1) / slots_per_register;

  /// A scope has more cells here, so neighbouring values must hash further apart.
  static AK_DETAIL_HOST_DEVICE KernelValues spread(KernelValues kernel) {
    kernel.hash = scramble(kernel.hash);
    return kernel;
  }

  template <unsigned... Index>
  AK_DETAIL_DEVICE void write_registers(std::integer_sequence<unsigned, Index...>) const {
    (write(Index * 32 + lane_id(), registers_[Index]), ...);
  }

  AK_DETAIL_DEVICE void write(unsigned word, u64 amount) const {
    if (amount != 0) add_to(word_of(this->id_, word), amount);
  }

  u64 registers_[register_count] = {};
  RequestRow* stack_rows_;
  unsigned used_ = 0;
};

AK_DETAIL_OUT_OF_LINE void write_packed(ScopeId owner, u64 words) {
  u64* first = word_of(owner, 0);
  if (const unsigned amount = unpacked(words, lane_id()); amount != 0)
    add_to(first + lane_id(), amount);
  wait_for_lanes(whole_warp);
}

AK_DETAIL_OUT_OF_LINE void write_unscoped(ScopeId owner, const RequestRow& row) {
  write_row(word_of(owner, 0), row);
}

// DeepScope's two functions for a macro outside any scope. They write to the table immediately.

AK_DETAIL_DEVICE void count_simple_unscoped(const char* text, const char* function, u64 words) {
  write_packed(unscoped_id(text, function), words);
}

template <class Add>
AK_DETAIL_DEVICE void count_general_unscoped(const char* text, const char* function,
                                             const Add& add) {
  const ReconvergeGuard reconverge;
  StackRows<1> stack;
  if (add(stack.rows, 0, 0) != 0) write_unscoped(unscoped_id(text, function), stack.rows[0]);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
