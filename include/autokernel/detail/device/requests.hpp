// The general path of AUTOKERNEL_DEEP: counts the requests that are not simple (see deep.hpp).
//
// Counts accumulate on the leader lane's stack, and are written to the table when the scope ends. A
// table lookup makes a lane yield, and then the lanes that wait for it at the end of a branch or
// loop continue without it, so later requests would be measured on a diverged warp. `lanes` have
// always converged by themselves, so synchronizing them cannot hang.
#pragma once

#include <autokernel/detail/device/cells.hpp>
#include <autokernel/detail/device/footprint.hpp>
#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/request_row.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// One macro's counts for the requests in which this thread was the leader lane.
struct alignas(16) RequestRow {
  u64 words[request_words];
};

/// Each row is uninitialised until its first request.
template <unsigned Rows>
struct StackRows {
  AK_DETAIL_HOST_DEVICE StackRows() {
  }  // NOLINT(*-member-init, *-use-equals-default): see SlotRecord

  RequestRow rows[Rows];
};

/// Adds `more` to row `index` in the leader of `lanes`. `used` has a bit for each initialised row.
/// Returns the updated `used`.
AK_DETAIL_DEVICE unsigned add_to_stack_row(RequestRow* rows, unsigned used, unsigned index,
                                           unsigned lanes, const RequestRow& more) {
  if (is_leader(lanes)) {
    const bool is_new = (used >> index & 1U) == 0;
#pragma unroll
    for (unsigned word = 0; word < request_words; ++word)
      rows[index].words[word] = (is_new ? 0 : rows[index].words[word]) + more.words[word];
    used |= 1U << index;
  }
  wait_for_lanes(lanes);
  return used;
}

/// One lane's part in a request.
struct LaneRequest {
  u64 address;
  unsigned bytes;
  Space space;
  bool on;
  bool is_load;
};

AK_DETAIL_OUT_OF_LINE unsigned add_request(RequestRow* rows, unsigned used, unsigned index,
                                           unsigned lanes, LaneRequest mine) {
  const auto bytes_in = [&](Space space) {
    return mine.on && mine.space == space ? mine.bytes : 0;
  };
  Footprint footprint;
  if (const unsigned global = ballot(lanes, bytes_in(Space::global) != 0); global != 0)
    footprint = footprint_of(lanes, global, mine.address, bytes_in(Space::global));
  const bool is_shared = !vote_all(lanes, bytes_in(Space::shared) == 0);
  const unsigned conflicts = is_shared ? conflicts_of(lanes, static_cast<unsigned>(mine.address),
                                                      bytes_in(Space::shared), mine.is_load)
                                       : 0;
  const RequestWord kind = mask_word(lanes, ballot(lanes, mine.on));
  const auto one_if = [](bool predicate) { return predicate ? 1U : 0U; };
  return add_to_stack_row(
      rows, used, index, lanes,
      {{lane_count(lanes), one_if(kind == warps_on_word), one_if(kind == warps_off_word),
        one_if(kind == warps_split_word), footprint.sectors,
        (footprint.bytes + sector_bytes - 1) / sector_bytes, one_if(is_shared), conflicts}});
}

/// Counts the lanes that leave a loop together. `count` is each lane's idle trips, or, if
/// `is_trips`, the trips that it made.
AK_DETAIL_OUT_OF_LINE unsigned add_exit(RequestRow* rows, unsigned used, unsigned index,
                                        unsigned lanes, u64 count, bool is_trips) {
  u64 sum = 0;
  u64 most = 0;
#pragma unroll 1
  for (unsigned rest = lanes; rest != 0;) {
    const u64 theirs = shuffle_from(lanes, count, static_cast<unsigned>(leader_of(rest)));
    const unsigned alike = ballot(lanes, count == theirs);
    sum += theirs * lane_count(alike);
    most = theirs > most ? theirs : most;
    rest &= ~alike;
  }
  return add_to_stack_row(rows, used, index, lanes,
                          {{lane_count(lanes), is_trips ? most * lane_count(lanes) - sum : sum}});
}

/// The address of this SM's copy of a request word. `word` counts from the start of the row of
/// `first_request_part`. It stores no macro texts, since the plain counts do that.
AK_DETAIL_DEVICE u64* word_of(const ScopeId& owner, unsigned word) {
  const ReconvergeGuard reconverge;
  const unsigned cell =
      cell_of(owner, first_request_part + word / row_words, function_slot, owner.function);
  return table().words + row_of(cell) + word % row_words;
}

AK_DETAIL_OUT_OF_LINE void write_row(u64* words, const RequestRow& row) {
#pragma unroll
  for (unsigned word = 0; word < request_words; ++word) {
    if (row.words[word] != 0) add_to(words + word, row.words[word]);
  }
}

AK_DETAIL_DEVICE void write_stack_rows(const ScopeId& owner, const RequestRow* rows,
                                       unsigned used) {
#pragma unroll 1
  for (; used != 0; used &= used - 1) {
    const auto index = static_cast<unsigned>(leader_of(used));
    write_row(word_of(owner, index * request_words), rows[index]);
  }
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
