// What AUTOKERNEL_DEEP counts for a macro, on a GPU and in the emulator. docs/deep.md has the
// rules.
#pragma once

#include <autokernel/detail/device/qualifiers.hpp>
#include <autokernel/detail/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// A macro's words. The first is the elements or entries that the others cover, by which the host
/// knows that it has them all. A site's others are as in Requests.
enum RequestWord : unsigned char {
  covered_word,
  warps_on_word,
  warps_off_word,
  warps_split_word,
  sectors_word,
  ideal_sectors_word,
  shared_requests_word,
  bank_conflicts_word,
  request_words,
  idle_trips_word = 1,  ///< a loop's only other
};

/// These words have cells of their own, whose parts follow all others.
constexpr unsigned requests_per_cell = row_words / request_words;
constexpr unsigned first_request_part = unscoped_part + max_unscoped_width + 1;
/// A macro outside any scope has the words after those of the last slot.
constexpr unsigned unscoped_slot = slots_per_scope;

/// `other` is local or constant memory, or what is no address.
enum class Space : unsigned { other, global, shared };

constexpr unsigned sector_bytes = 32;
constexpr unsigned bank_bytes = 4;
constexpr unsigned bank_count = 32;
/// The most that one instruction moves for a lane. A wider element goes in pieces.
constexpr unsigned widest_piece_bytes = 16;
/// A still wider one is taken for a bulk copy, which has no bank conflicts.
constexpr unsigned widest_banked_bytes = 64;
/// Elements are cut to this, so that a warp's bytes add up in 32 bits.
constexpr unsigned widest_element_bytes = 1U << 26U;

AK_DETAIL_ANYWHERE constexpr unsigned element_bytes(u64 bytes) {
  return bytes < widest_element_bytes ? static_cast<unsigned>(bytes) : widest_element_bytes;
}

/// The widest piece that divides all sizes and addresses, which are or-ed in `bits`.
AK_DETAIL_ANYWHERE constexpr unsigned piece_bytes(unsigned bits) {
  return (bits | widest_piece_bytes) & (0U - (bits | widest_piece_bytes));
}

/// How many neighbouring lanes the banks serve together: only those can conflict. A load is
/// `paired` if each lane's address is also that of lane ^ 1, or each one's that of lane ^ 2, where
/// that lane takes part.
AK_DETAIL_ANYWHERE constexpr unsigned lanes_served_together(unsigned piece, bool paired) {
  if (piece <= bank_bytes) return 32;
  return bank_count * bank_bytes / piece * (paired ? 2 : 1);
}

AK_DETAIL_ANYWHERE constexpr RequestWord mask_word(unsigned lanes, unsigned live) {
  if (live == 0) return warps_off_word;
  return live == lanes ? warps_on_word : warps_split_word;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
