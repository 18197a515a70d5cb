// How device code counts what a warp did at a macro, where that is not the simple case.
//
// It goes to the stack first, and to the table when the scope ends. Code that looks into the table
// yields, and then lanes that wait for it at the end of a branch or loop go on alone: so the later
// requests would be those of a broken warp. `lanes` have always met by themselves, so waiting for
// them cannot hang.
#pragma once

#include <autokernel/detail/device/cells.hpp>
#include <autokernel/detail/device/footprint.hpp>
#include <autokernel/detail/device/gpu.hpp>
#include <autokernel/detail/device/request_row.hpp>
#include <autokernel/detail/device/slow_path.hpp>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// One macro's words, for the requests that this thread has led.
struct alignas(16) LedWords {
  u64 words[request_words];
};

/// Each row is undefined until its first request.
template <unsigned Rows>
struct LedRows {
  AK_DETAIL_ANYWHERE LedRows() {}  // NOLINT(*-member-init, *-use-equals-default): as for Note

  LedWords rows[Rows];
};

/// `used` has a bit for each row that is defined. Adds to row `index` in the first of `lanes`, and
/// returns `used` anew.
AK_DETAIL_DEVICE unsigned add_led(LedWords* rows, unsigned used, unsigned index, unsigned lanes,
                                  const LedWords& more) {
  if (leads(lanes)) {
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

AK_DETAIL_OUT_OF_LINE unsigned add_request(LedWords* rows, unsigned used, unsigned index,
                                           unsigned lanes, LaneRequest mine) {
  const auto bytes_in = [&](Space space) {
    return mine.on && mine.space == space ? mine.bytes : 0;
  };
  Footprint footprint;
  if (const unsigned global = lanes_where(lanes, bytes_in(Space::global) != 0); global != 0)
    footprint = footprint_of(lanes, global, mine.address, bytes_in(Space::global));
  const bool is_shared = !all_of(lanes, bytes_in(Space::shared) == 0);
  const unsigned conflicts = is_shared ? conflicts_of(lanes, static_cast<unsigned>(mine.address),
                                                      bytes_in(Space::shared), mine.is_load)
                                       : 0;
  const RequestWord kind = mask_word(lanes, lanes_where(lanes, mine.on));
  const auto one_if = [](bool holds) { return holds ? 1U : 0U; };
  return add_led(
      rows, used, index, lanes,
      {{lane_count(lanes), one_if(kind == warps_on_word), one_if(kind == warps_off_word),
        one_if(kind == warps_split_word), footprint.sectors,
        (footprint.bytes + sector_bytes - 1) / sector_bytes, one_if(is_shared), conflicts}});
}

/// For lanes that leave a loop together. `count` is each one's idle trips, or if `is_trips` the
/// trips that it made.
AK_DETAIL_OUT_OF_LINE unsigned add_exit(LedWords* rows, unsigned used, unsigned index,
                                        unsigned lanes, u64 count, bool is_trips) {
  u64 sum = 0;
  u64 most = 0;
#pragma unroll 1
  for (unsigned rest = lanes; rest != 0;) {
    const u64 theirs = from_lane(lanes, count, static_cast<unsigned>(leader_of(rest)));
    const unsigned alike = lanes_where(lanes, count == theirs);
    sum += theirs * lane_count(alike);
    most = theirs > most ? theirs : most;
    rest &= ~alike;
  }
  return add_led(rows, used, index, lanes,
                 {{lane_count(lanes), is_trips ? most * lane_count(lanes) - sum : sum}});
}

/// Whose request words they are.
struct RequestOwner {
  u64 scope;
  u64 variant;
  const char* function;
};

/// The macros' own texts reach the table with their plain counts.
AK_DETAIL_OUT_OF_LINE void open_request_cell(SlowPathArgs& slow_args) {
  find_cell(slow_args);
  label(slow_args, true);
  if (in_first_block()) note_launch(slow_args.cell);
}

/// This SM's copy of a word, which is counted from the first of `first_request_part`.
AK_DETAIL_DEVICE u64* word_of(const RequestOwner& owner, unsigned word) {
  const ReconvergeGuard reconverge;
  const u64 scope = owner.scope + binding().mode;
  const unsigned part = first_request_part + word / row_words;
  unsigned cell = known_cell(cell_key(scope, owner.variant, part), function_slot);
  if (__builtin_expect(cell == no_cell || in_first_block(), 0)) {
    SlowPathArgs slow_args{scope, owner.variant, owner.function, nullptr, part, 0};
    open_request_cell(slow_args);
    cell = slow_args.cell;
  }
  return table().words + row_of(cell) + word % row_words;
}

AK_DETAIL_OUT_OF_LINE void write_row(u64* words, const LedWords& row) {
#pragma unroll
  for (unsigned word = 0; word < request_words; ++word) {
    if (row.words[word] != 0) add_to(words + word, row.words[word]);
  }
}

AK_DETAIL_DEVICE void write_led(const RequestOwner& owner, const LedWords* rows, unsigned used) {
#pragma unroll 1
  for (; used != 0; used &= used - 1) {
    const auto index = static_cast<unsigned>(leader_of(used));
    write_row(word_of(owner, index * request_words), rows[index]);
  }
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
