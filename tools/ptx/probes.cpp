// The probes' registers:
//   %ak_table   this SM's row          %ak_below  the lanes below this one
//   %ak_lanes   the active lanes       %ak_lead   whether this is the lowest of them
//   %ak_is_on   whether this lane is on, and %ak_on those that are
//   %ak_first   whether no lower lane that is on has the same key, and %ak_same those that have
#include <ptx/probes.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

namespace ptx {
namespace {

template <class... Arguments>
void emit(std::string& out, fmt::format_string<Arguments...> text, Arguments&&... arguments) {
  fmt::format_to(std::back_inserter(out), text, std::forward<Arguments>(arguments)...);
  out += '\n';
}

std::string cell(std::size_t word) { return fmt::format("[%ak_table+{}]", 8 * word); }

int log2_of(std::uint32_t power) { return __builtin_ctz(power); }

}  // namespace

void ProbeWriter::begin_function(std::string_view row_words, std::size_t loops) {
  emit(out_, ".reg .b32 %ak_lane, %ak_below, %ak_lanes, %ak_on, %ak_same, %ak_a, %ak_b, %ak_c;");
  emit(out_, ".reg .b64 %ak_table, %ak_address, %ak_x, %ak_y;");
  emit(out_, ".reg .pred %ak_lead, %ak_is_on, %ak_was_on, %ak_first, %ak_p, %ak_q;");
  emit(out_, "mov.u32 %ak_lane, %laneid; mov.u32 %ak_below, %lanemask_lt;");
  emit(out_, "mov.u32 %ak_a, %smid; and.b32 %ak_a, %ak_a, {}; mul.wide.u32 %ak_x, %ak_a, {};",
       table_rows - 1, row_words);
  emit(out_, "shl.b64 %ak_x, %ak_x, 3; mov.u64 %ak_table, {}; add.s64 %ak_table, %ak_table, %ak_x;",
       table_name);
  for (std::size_t loop = 0; loop < loops; ++loop) {
    emit(out_,
         ".reg .b32 %ak_trips{0}, %ak_entered{0}; mov.u32 %ak_trips{0}, 0; mov.u32 %ak_entered{0}, "
         "0;",
         loop);
  }
}

void ProbeWriter::find_lanes() {
  emit(out_,
       "activemask.b32 %ak_lanes; and.b32 %ak_a, %ak_lanes, %ak_below; "
       "setp.eq.u32 %ak_lead, %ak_a, 0;");
}

void ProbeWriter::set_on(std::string_view guard) {
  if (guard.empty()) return emit(out_, "setp.eq.u32 %ak_is_on, %ak_lane, %ak_lane;");
  if (guard[0] == '!') return emit(out_, "not.pred %ak_is_on, {};", guard.substr(1));
  emit(out_, "mov.pred %ak_is_on, {};", guard);
}

/// The leader adds a 32-bit count, unless that is 0.
void ProbeWriter::add(std::size_t word, std::string_view count) {
  emit(out_,
       "setp.ne.and.u32 %ak_p, {0}, 0, %ak_lead; cvt.u64.u32 %ak_y, {0}; "
       "@%ak_p red.global.add.u64 {1}, %ak_y;",
       count, cell(word));
}

void ProbeWriter::add_if(std::size_t word, std::string_view predicate) {
  emit(out_, "and.pred %ak_p, {}, %ak_lead; @%ak_p red.global.add.u64 {}, 1;", predicate,
       cell(word));
}

void ProbeWriter::count_threads(ThreadWord word, std::string_view guard) {
  find_lanes();
  set_on(guard);
  emit(out_, "vote.sync.ballot.b32 %ak_a, %ak_is_on, %ak_lanes; popc.b32 %ak_a, %ak_a;");
  add(word, "%ak_a");
}

void ProbeWriter::count_block(std::size_t word) {
  find_lanes();
  add_if(word + warps_word, "%ak_lead");
  emit(out_, "popc.b32 %ak_a, %ak_lanes;");
  add(word + lanes_word, "%ak_a");
}

void ProbeWriter::count_mask(std::size_t word) {
  emit(out_, "vote.sync.ballot.b32 %ak_on, %ak_is_on, %ak_lanes;");
  emit(out_, "xor.b32 %ak_b, %ak_on, %ak_lanes; popc.b32 %ak_b, %ak_b;");
  add(word + off_lanes, "%ak_b");
  emit(out_, "setp.eq.u32 %ak_q, %ak_on, 0;");
  add_if(word + off_warps, "%ak_q");
  emit(out_, "setp.ne.and.u32 %ak_q, %ak_b, 0, !%ak_q;");
  add_if(word + split_warps, "%ak_q");
}

void ProbeWriter::count_branch(std::size_t word, std::string_view guard) {
  count_block(word);
  set_on(guard);
  count_mask(word);
  // Each bit says whether a lane differs from the next, if both are active.
  emit(out_,
       "shr.u32 %ak_a, %ak_on, 1; xor.b32 %ak_a, %ak_a, %ak_on; shr.u32 %ak_b, %ak_lanes, 1; "
       "and.b32 %ak_b, %ak_b, %ak_lanes; and.b32 %ak_a, %ak_a, %ak_b; popc.b32 %ak_a, %ak_a; "
       "setp.gt.u32 %ak_q, %ak_a, 1;");
  add_if(word + scattered_warps, "%ak_q");
}

/// Leaves the first lanes in %ak_a, and their number in %ak_c. `key` is a 64-bit register.
void ProbeWriter::find_firsts(std::string_view key) {
  emit(out_, "match.any.sync.b64 %ak_same, {}, %ak_lanes; and.b32 %ak_same, %ak_same, %ak_on;",
       key);
  emit(out_, "and.b32 %ak_a, %ak_same, %ak_below; setp.eq.and.u32 %ak_first, %ak_a, 0, %ak_is_on;");
  emit(out_, "vote.sync.ballot.b32 %ak_a, %ak_first, %ak_lanes; popc.b32 %ak_c, %ak_a;");
}

/// An access is aligned to its size, so it lies in one sector, and two are equal or disjoint.
void ProbeWriter::count_global(std::size_t word, const Access& access) {
  find_firsts("%ak_address");
  emit(out_, "mad.lo.u32 %ak_c, %ak_c, {}, 31; shr.u32 %ak_c, %ak_c, 5;", access.bytes);
  add(word + ideal_sectors_word, "%ak_c");
  emit(out_, "shr.u64 %ak_x, %ak_address, 5;");
  find_firsts("%ak_x");
  add(word + sectors_word, "%ak_c");
  // The lowest lane that is on has the least address as a rule, and the highest the greatest.
  emit(out_,
       "and.b32 %ak_a, %ak_on, %ak_below; setp.eq.and.u32 %ak_p, %ak_a, 0, %ak_is_on; "
       "not.b64 %ak_x, %ak_address; @%ak_p red.global.max.u64 {}, %ak_x;",
       cell(word + not_least_address));
  emit(out_,
       "shr.u32 %ak_a, %ak_on, %ak_lane; setp.eq.u32 %ak_p, %ak_a, 1; "
       "@%ak_p red.global.max.u64 {}, %ak_address;",
       cell(word + most_address));
}

/// By the rules in docs/macros.md. The distinct pieces in one bank of one group are ranked, and
/// each rank above 0 that a group has is one more pass.
void ProbeWriter::count_shared(std::size_t word, const Access& access) {
  const int piece = log2_of(std::max(access.bytes, 4U));
  emit(out_, "setp.ne.u32 %ak_q, %ak_on, 0;");
  add_if(word + shared_requests_word, "%ak_q");
  emit(out_, "shr.u64 %ak_address, %ak_address, {}; mov.u32 %ak_b, {};", piece, 7 - piece);
  if (piece > 2 && access.direction == Direction::load && !access.is_matrix) {
    find_firsts("%ak_address");
    emit(out_, "xor.b32 %ak_c, %ak_same, %ak_on; selp.b32 %ak_c, %ak_c, 0, %ak_is_on;");
    for (const int partner : {1, 2}) {
      emit(out_,
           "xor.b32 %ak_a, %ak_lane, {}; shr.u32 %ak_a, %ak_c, %ak_a; and.b32 %ak_a, %ak_a, 1;",
           partner);
      emit(out_,
           "setp.eq.u32 %ak_p, %ak_a, 0; vote.sync.all.pred %ak_p, %ak_p, %ak_lanes; "
           "selp.b32 %ak_b, {}, %ak_b, %ak_p;",
           8 - piece);
    }
  }
  // From here on %ak_b is the group, as the high bits of each key.
  emit(out_, "shr.u32 %ak_b, %ak_lane, %ak_b; shl.b32 %ak_b, %ak_b, 24;");
  emit(out_,
       "cvt.u32.u64 %ak_c, %ak_address; and.b32 %ak_c, %ak_c, 0xFFFFFF; "
       "or.b32 %ak_c, %ak_c, %ak_b; cvt.u64.u32 %ak_x, %ak_c;");
  find_firsts("%ak_x");
  emit(out_,
       "cvt.u32.u64 %ak_c, %ak_address; and.b32 %ak_c, %ak_c, {}; or.b32 %ak_c, %ak_c, %ak_b;",
       (128 >> piece) - 1);
  emit(out_,
       "match.any.sync.b32 %ak_c, %ak_c, %ak_lanes; and.b32 %ak_c, %ak_c, %ak_a; "
       "and.b32 %ak_c, %ak_c, %ak_below; popc.b32 %ak_c, %ak_c;");
  emit(out_,
       "setp.ne.and.u32 %ak_is_on, %ak_c, 0, %ak_first; "
       "vote.sync.ballot.b32 %ak_on, %ak_is_on, %ak_lanes;");
  emit(out_, "or.b32 %ak_c, %ak_c, %ak_b; cvt.u64.u32 %ak_x, %ak_c;");
  find_firsts("%ak_x");
  add(word + conflicts_word, "%ak_c");
}

void ProbeWriter::count_atomic(std::size_t word) {
  find_firsts("%ak_address");
  emit(out_, "popc.b32 %ak_a, %ak_on; sub.u32 %ak_c, %ak_a, %ak_c;");
  add(word + collisions_word, "%ak_c");
}

void ProbeWriter::count_access(std::size_t word, const Access& access, std::string_view base,
                               int base_bits, std::string_view guard, bool size_is_predicate) {
  count_block(word);
  set_on(guard);
  if (size_is_predicate) {
    emit(out_, "not.pred %ak_p, {}; and.pred %ak_is_on, %ak_is_on, %ak_p;", access.size);
  } else if (!access.size.empty()) {
    emit(out_, "mov.b32 %ak_a, {}; setp.ne.and.u32 %ak_is_on, %ak_a, 0, %ak_is_on;", access.size);
  }
  if (access.lanes < 32)
    emit(out_, "setp.lt.and.u32 %ak_is_on, %ak_lane, {}, %ak_is_on;", access.lanes);
  count_mask(word);
  if (access.space == Space::local) return;
  emit(out_, "{} %ak_address, {}; add.s64 %ak_address, %ak_address, {};",
       base_bits == 32 ? "cvt.u64.u32" : "mov.u64", base, access.offset);
  if (access.direction == Direction::atomic) count_atomic(word);
  if (access.space == Space::global) return count_global(word, access);
  if (access.space == Space::shared) return count_shared(word, access);
  const auto keep_lanes_in = [&](const char* space) {
    emit(out_,
         "isspacep.{} %ak_p, %ak_address; and.pred %ak_is_on, %ak_was_on, %ak_p; "
         "vote.sync.ballot.b32 %ak_on, %ak_is_on, %ak_lanes;",
         space);
  };
  emit(out_, "mov.pred %ak_was_on, %ak_is_on;");
  keep_lanes_in("global");
  count_global(word, access);
  keep_lanes_in("shared");
  count_shared(word, access);
}

/// One lane writes for all that made the same number of trips.
void ProbeWriter::end_loop(std::size_t word, std::size_t loop, std::string_view guard) {
  find_lanes();
  set_on(guard);
  emit(out_,
       "setp.ne.and.u32 %ak_is_on, %ak_trips{0}, 0, %ak_is_on; cvt.u64.u32 %ak_x, %ak_trips{0};",
       loop);
  emit(out_, "vote.sync.ballot.b32 %ak_on, %ak_is_on, %ak_lanes;");
  find_firsts("%ak_x");
  emit(out_, "@%ak_first red.global.max.u64 {}, %ak_x; @%ak_first red.global.or.b64 {}, %ak_x;",
       cell(word + most_trips), cell(word + trip_bits));
  emit(out_, "not.b64 %ak_y, %ak_x; @%ak_first red.global.max.u64 {}, %ak_y;",
       cell(word + not_fewest_trips));
  emit(out_, "popc.b32 %ak_a, %ak_same; cvt.u64.u32 %ak_y, %ak_a; mul.lo.u64 %ak_x, %ak_x, %ak_y;");
  emit(out_, "@%ak_first red.global.add.u64 {}, %ak_y; @%ak_first red.global.add.u64 {}, %ak_x;",
       cell(word + entries_word), cell(word + trips_word));
  emit(out_,
       "bfind.u32 %ak_a, %ak_trips{0}; add.u32 %ak_a, %ak_a, 2; min.u32 %ak_a, %ak_a, 14; "
       "setp.lt.u32 %ak_p, %ak_trips{0}, 4; selp.b32 %ak_a, %ak_trips{0}, %ak_a, %ak_p;",
       loop);
  emit(out_,
       "mul.wide.u32 %ak_x, %ak_a, 8; add.s64 %ak_x, %ak_x, %ak_table; "
       "@%ak_first red.global.add.u64 [%ak_x+{}], %ak_y;",
       8 * (word + first_bucket - 1));
}

void ProbeWriter::enter_loop(std::size_t word, std::size_t loop) {
  end_loop(word, loop, "");
  emit(out_, "mov.u32 %ak_trips{0}, 0; mov.u32 %ak_entered{0}, %ak_lanes;", loop);
}

void ProbeWriter::count_trip(std::size_t word, std::size_t loop) {
  find_lanes();
  emit(out_,
       "add.u32 %ak_trips{0}, %ak_trips{0}, 1; not.b32 %ak_a, %ak_lanes; "
       "and.b32 %ak_a, %ak_a, %ak_entered{0}; popc.b32 %ak_a, %ak_a;",
       loop);
  add(word + idle_trips_word, "%ak_a");
}

}  // namespace ptx
