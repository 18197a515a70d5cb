// The PTX that counts, and the words of the table that it adds to.
//
// A probe has no branch, so that ptxas sees the kernel's own basic blocks and lanes converge where
// they did. It synchronizes only the lanes that are running together anyway, so it cannot hang.
#pragma once

#include <ptx/accesses.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace ptx {

/// The name of the twin's table: `table_rows` rows of 64-bit words. An SM uses one row, since
/// atomics from all SMs on one word would run one after another.
inline constexpr const char* table_name = "autokernel_counts";
inline constexpr std::size_t table_rows = 32;

// A probe's words, counted from its first. Those named `not_...` hold the greatest complement of a
// value, so that a table of zeros is empty. Those and `most_...` combine by their maximum, and
// `trip_bits` by OR.

/// The table's first words. If both equal the threads of the launch, its counts are whole.
enum ThreadWord : std::uint8_t { threads_begun, threads_ended, thread_words };

enum BlockWord : std::uint8_t { warps_word, lanes_word, block_words };

/// For a branch or an access, after those of a block. A lane is off if its guard is false, or if it
/// goes the way that has less to do.
enum MaskWord : std::uint8_t { off_lanes = block_words, off_warps, split_warps, mask_words };

/// A warp is scattered if its lanes that are on and off change places more than once.
enum BranchWord : std::uint8_t { scattered_warps = mask_words, branch_words };

enum AccessWord : std::uint8_t {
  sectors_word = mask_words,
  ideal_sectors_word,
  shared_requests_word,
  conflicts_word,
  collisions_word,  ///< atomics on an address that a lower lane of the warp has too
  most_address,     ///< in global memory
  not_least_address,
  access_words,
};

enum LoopWord : std::uint8_t {
  entries_word,
  trips_word,
  idle_trips_word,
  most_trips,
  not_fewest_trips,
  trip_bits,
  first_bucket,  ///< for 1 trip, then 2, 3, and one for each power of two from 4 to 4,096
  loop_words = first_bucket + 14,
};

/// Appends probes to a function's text. `word` is always the position of a probe's first word.
class ProbeWriter {
 public:
  explicit ProbeWriter(std::string& out) : out_(out) {}

  /// `row_words` is a number, as text.
  void begin_function(std::string_view row_words, std::size_t loops);

  /// Counts the lanes for which `guard`, such as "!%p1", is true; all of them if it is empty.
  void count_threads(ThreadWord word, std::string_view guard);
  void count_block(std::size_t word);
  /// `guard` is true for the lanes that are on.
  void count_branch(std::size_t word, std::string_view guard);

  /// `base_bits` is 0 for a variable or a number. `size_is_predicate` is about `Access::size`.
  void count_access(std::size_t word, const Access& access, std::string_view base, int base_bits,
                    std::string_view guard, bool size_is_predicate);

  /// Records the trips of the thread's last entry to the loop, if it has had one.
  void end_loop(std::size_t word, std::size_t loop, std::string_view guard);
  void enter_loop(std::size_t word, std::size_t loop);
  void count_trip(std::size_t word, std::size_t loop);

 private:
  void find_lanes();
  void set_on(std::string_view guard);
  void add(std::size_t word, std::string_view count);
  void add_if(std::size_t word, std::string_view predicate);
  void count_mask(std::size_t word);
  void find_firsts(std::string_view key);
  void count_global(std::size_t word, const Access& access);
  void count_shared(std::size_t word, const Access& access);
  void count_atomic(std::size_t word);

  std::string& out_;
};

}  // namespace ptx
