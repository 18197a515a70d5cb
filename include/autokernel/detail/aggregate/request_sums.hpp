// Turns a macro's request words into what a Profile holds.
#pragma once

#include <autokernel/detail/device/request_row.hpp>
#include <autokernel/model/profile.hpp>

#include <array>
#include <cstdint>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// They are counted apart from elements and entries, and so may cover other passes: where a helper
/// also ran without AUTOKERNEL_DEEP, a kernel was running, or a full table merged only one of them.
class RequestSums {
 public:
  template <class Words>
  static RequestSums of(const Words& words) {
    RequestSums sums;
    for (unsigned word = 0; word < request_words; ++word) sums.words_[word] = words[word];
    return sums;
  }

  void add(const RequestSums& more) {
    for (unsigned word = 0; word < request_words; ++word) words_[word] += more.words_[word];
  }

  [[nodiscard]] bool empty() const { return words_[covered_word] == 0; }

  /// These two do nothing, and return false, unless the words cover just what was counted.
  bool give_to(Elements& elements) const {
    if (empty() || words_[covered_word] != elements.total) return false;
    elements.requests = {words_[warps_on_word],      words_[warps_off_word],
                         words_[warps_split_word],   words_[sectors_word],
                         words_[ideal_sectors_word], words_[shared_requests_word],
                         words_[bank_conflicts_word]};
    return true;
  }

  bool give_to(Trips& trips) const {
    if (empty() || words_[covered_word] != trips.entries) return false;
    trips.idle_trips = words_[idle_trips_word];
    return true;
  }

 private:
  std::array<std::uint64_t, request_words> words_{};
};

}  // namespace detail
AK_DETAIL_NAMESPACE_END
