// The layout of AUTOKERNEL_DEEP's counts, and the rules for sectors and banks that the GPU and the
// emulator share. docs/macros.md explains the rules.
#pragma once

#include <autokernel/detail/device/qualifiers.hpp>
#include <autokernel/detail/device/table.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The counters of one macro. The first is the number of elements or loop entries that the others
/// include; the host compares it with the plain total to check that none is missing. A site's other
/// words are the fields of Requests.
enum RequestWord : unsigned char {
  total_word,
  warps_on_word,
  warps_off_word,
  warps_split_word,
  sectors_word,
  ideal_sectors_word,
  shared_requests_word,
  bank_conflicts_word,
  request_words,
  idle_trips_word = 1,  ///< a loop has only this word and the first
};

/// Request words have their own cells, whose parts are numbered after all other parts.
constexpr unsigned requests_per_cell = row_words / request_words;
constexpr unsigned first_request_part = site_parts + slots_per_scope;
static_assert(first_request_part + slots_per_scope / requests_per_cell <= first_element_part);

/// `other` is local memory, constant memory, or a value that is not an address.
enum class Space : unsigned { other, global, shared };

constexpr unsigned sector_bytes = 32;
constexpr unsigned bank_bytes = 4;
constexpr unsigned bank_count = 32;
/// The most that one instruction moves per lane. A wider element is split into pieces.
constexpr unsigned widest_piece_bytes = 16;
/// An element wider than this counts as a bulk copy, which has no bank conflicts.
constexpr unsigned widest_banked_bytes = 64;
/// Element sizes are clamped to this, so that a warp's bytes add up in 32 bits.
constexpr unsigned widest_element_bytes = 1U << 26U;

AK_DETAIL_HOST_DEVICE constexpr unsigned element_bytes(u64 bytes) {
  return bytes < widest_element_bytes ? static_cast<unsigned>(bytes) : widest_element_bytes;
}

/// The widest piece that divides all sizes and addresses. `bits` is their bitwise OR.
AK_DETAIL_HOST_DEVICE constexpr unsigned piece_bytes(unsigned bits) {
  return (bits | widest_piece_bytes) & (0U - (bits | widest_piece_bytes));
}

/// How many neighbouring lanes the banks serve together: only those can conflict. A load is
/// `paired` if every active lane has the same address as lane ^ 1, or every one as lane ^ 2,
/// ignoring inactive partners.
AK_DETAIL_HOST_DEVICE constexpr unsigned lanes_served_together(unsigned piece, bool paired) {
  if (piece <= bank_bytes) return 32;
  return bank_count * bank_bytes / piece * (paired ? 2 : 1);
}

struct Footprint {
  unsigned sectors = 0;
  unsigned bytes = 0;  ///< distinct ones
};

/// What an element adds to the footprint of the elements before it in address order. `reached` is
/// the highest end address of those, or 0 if there are none.
AK_DETAIL_HOST_DEVICE Footprint footprint_beyond(u64 reached, u64 start, unsigned bytes) {
  const u64 end = start + bytes;
  if (bytes == 0 || end <= reached) return {};
  const auto fresh = static_cast<unsigned>(end - (start > reached ? start : reached));
  const unsigned offset = (static_cast<unsigned>(end) - fresh) % sector_bytes;
  const bool shares_first = offset != 0 && end - fresh - offset < reached;
  return {(offset + fresh + sector_bytes - 1) / sector_bytes - (shares_first ? 1 : 0), fresh};
}

AK_DETAIL_HOST_DEVICE constexpr RequestWord mask_word(unsigned lanes, unsigned live) {
  if (live == 0) return warps_off_word;
  return live == lanes ? warps_on_word : warps_split_word;
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
