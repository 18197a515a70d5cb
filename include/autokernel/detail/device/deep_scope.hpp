// What AK_KERNEL and AK_SCOPE keep under AUTOKERNEL_DEEP, and what stands in for that outside them.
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

/// A whole warp's simple request has a byte for each word, and no bank conflicts.
AK_DETAIL_DEVICE constexpr u64 packed(RequestWord word, unsigned amount) {
  return u64{amount} << (8U * word);
}

/// 0 past the last.
AK_DETAIL_DEVICE unsigned unpacked(u64 words, unsigned word) {
  constexpr unsigned empty = bank_conflicts_word;
  return byte_of(words, word < empty ? word : empty, empty);
}

/// Keeps simple requests in registers. Each lane holds one word, so one variable serves four
/// macros, and one instruction writes it.
template <bool IsKernel>
class DeepScope : public Scope<IsKernel> {
 public:
  /// `led` is no member, or the whole scope would be on the stack.
  AK_DETAIL_ANYWHERE DeepScope(LedRows<slots_per_scope>& led, u64 id, const char* function,
                               const KernelValues& kernel = {})
      : Scope<IsKernel>(id, function, kernel), led_(led.rows) {
    // With more cells to a key, neighbouring values must not crowd together.
    if (IsKernel) this->variant_ = scramble(this->variant_);
  }

  DeepScope(const DeepScope&) = delete;
  DeepScope& operator=(const DeepScope&) = delete;

  AK_DETAIL_ANYWHERE ~DeepScope() {
#ifdef __CUDA_ARCH__
    if (binding().mode == 0) return;
    const ReconvergeGuard reconverge;
    write_held(std::make_integer_sequence<unsigned, held_count>{});
    write_led(owner(), led_, used_);
#endif
  }

  /// All 32 lanes must pass the same packed words.
  template <unsigned Index>
  AK_DETAIL_DEVICE void hold(u64 words) {
    held_[Index / slots_per_held] +=
        unpacked(words, lane_id() - Index % slots_per_held * request_words);
  }

  /// `add` is as add_led().
  template <unsigned Index, class Add>
  AK_DETAIL_DEVICE void lead(const Add& add) {
    used_ = add(led_, used_, Index);
  }

 private:
  static constexpr unsigned slots_per_held = 32 / request_words;
  static constexpr unsigned held_count = (slots_per_scope + slots_per_held - 1) / slots_per_held;

  [[nodiscard]] AK_DETAIL_DEVICE RequestOwner owner() const {
    return {this->id_, this->variant_, this->function_};
  }

  template <unsigned... Index>
  AK_DETAIL_DEVICE void write_held(std::integer_sequence<unsigned, Index...>) const {
    (write(Index * 32 + lane_id(), held_[Index]), ...);
  }

  AK_DETAIL_DEVICE void write(unsigned word, u64 amount) const {
    if (amount != 0) add_to(word_of(owner(), word), amount);
  }

  u64 held_[held_count] = {};
  LedWords* led_;
  unsigned used_ = 0;
};

AK_DETAIL_OUT_OF_LINE void write_packed(RequestOwner owner, u64 words) {
  u64* first = word_of(owner, unscoped_slot * request_words);
  if (const unsigned amount = unpacked(words, lane_id()); amount != 0)
    add_to(first + lane_id(), amount);
  wait_for_lanes(whole_warp);
}

AK_DETAIL_OUT_OF_LINE void write_unscoped(RequestOwner owner, const LedWords& row) {
  write_row(word_of(owner, unscoped_slot * request_words), row);
}

AK_DETAIL_DEVICE RequestOwner unscoped_owner(const char* text, const char* function) {
  return {place_id(text, function), copy_id() * scramble(7), function};
}

// A scope's two calls, for a macro outside any. They write at once.

AK_DETAIL_DEVICE void hold_unscoped(const char* text, const char* function, u64 words) {
  write_packed(unscoped_owner(text, function), words);
}

template <class Add>
AK_DETAIL_DEVICE void lead_unscoped(const char* text, const char* function, const Add& add) {
  const ReconvergeGuard reconverge;
  LedRows<1> led;
  if (add(led.rows, 0, 0) != 0) write_unscoped(unscoped_owner(text, function), led.rows[0]);
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
