#include <ptx/counts.hpp>

#include <ptx/control_flow.hpp>
#include <ptx/probes.hpp>

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/analysis/totals.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

namespace ptx {
namespace {

using autokernel::CountedLine;
using autokernel::Elements;
using autokernel::Requests;
using autokernel::SiteKind;

/// Reads a word of every row.
class Table {
 public:
  Table(const std::vector<std::uint64_t>& words, std::size_t row_words)
      : words_(words), row_words_(row_words) {}

  [[nodiscard]] std::uint64_t sum(std::size_t word) const { return fold(word, std::plus()); }
  [[nodiscard]] std::uint64_t bits(std::size_t word) const { return fold(word, std::bit_or()); }
  [[nodiscard]] std::uint64_t most(std::size_t word) const {
    return fold(word, [](std::uint64_t a, std::uint64_t b) { return std::max(a, b); });
  }

 private:
  template <class Combine>
  [[nodiscard]] std::uint64_t fold(std::size_t word, Combine combine) const {
    std::uint64_t result = 0;
    for (; word < words_.size(); word += row_words_) result = combine(result, words_[word]);
    return result;
  }

  const std::vector<std::uint64_t>& words_;
  std::size_t row_words_;
};

/// Adds up entries by their source line and their `macro`.
template <class Entry>
class ByLine {
 public:
  ByLine(std::vector<Entry>& entries, const DebugInfo& debug) : entries_(entries), debug_(debug) {}

  Entry& operator()(std::uint32_t ptx_line, const std::string& what) {
    const SourceLine& source = debug_.source_of(ptx_line);
    const auto [at, is_new] =
        positions_.try_emplace({source.file, source.line, what}, entries_.size());
    if (is_new)
      static_cast<autokernel::Place&>(entries_.emplace_back()) = {
          source.file, source.line, what, 0, {}};
    return entries_[at->second];
  }

 private:
  std::vector<Entry>& entries_;
  const DebugInfo& debug_;
  std::map<std::tuple<std::string, std::uint32_t, std::string>, std::size_t> positions_;
};

/// In lanes.
Elements mask_at(const Table& table, std::size_t word) {
  Requests requests;
  requests.warps_off = table.sum(word + off_warps);
  requests.warps_split = table.sum(word + split_warps);
  requests.warps_on = table.sum(word + warps_word) - requests.warps_off - requests.warps_split;
  return {table.sum(word + lanes_word), table.sum(word + off_lanes), 0, requests};
}

Elements access_at(const Table& table, const AccessProbe& probe) {
  Elements counts = mask_at(table, probe.word);
  Requests requests = counts.requests.value_or(Requests{});
  requests.sectors = table.sum(probe.word + sectors_word);
  requests.ideal_sectors = table.sum(probe.word + ideal_sectors_word);
  requests.shared_requests = table.sum(probe.word + shared_requests_word);
  requests.bank_conflicts = table.sum(probe.word + conflicts_word);
  const std::uint64_t on = counts.total - counts.false_count;
  if (probe.space != Space::shared)
    return {counts.total * probe.elements, counts.false_count * probe.elements, on * probe.bytes,
            requests};
  // Guards on shared memory pick the lanes that pass a value on, which is no waste.
  requests.warps_on += std::exchange(requests.warps_split, 0);
  requests.warps_off = 0;
  return {on * probe.elements, 0, on * probe.bytes, requests};
}

/// "ld.global.b128", with the bits of a lane, in place of a macro's text.
std::string name_of(const AccessProbe& probe) {
  constexpr const char* operations[] = {"ld", "st", "atom"};
  constexpr const char* spaces[] = {".global", ".shared", ".local", ""};
  return fmt::format("{}{}.b{}{}", operations[static_cast<int>(probe.direction)],
                     spaces[static_cast<int>(probe.space)], 8 * probe.bytes,
                     probe.is_indirect && probe.space == Space::global ? ", indirect" : "");
}

autokernel::Trips trips_at(const Table& table, std::size_t word) {
  autokernel::Trips trips{table.sum(word + entries_word),
                          table.sum(word + trips_word),
                          ~table.most(word + not_fewest_trips),
                          table.most(word + most_trips),
                          autokernel::detail::lowest_set_bit(table.bits(word + trip_bits)),
                          {},
                          table.sum(word + idle_trips_word)};
  for (std::size_t bucket = 0; bucket < loop_words - first_bucket; ++bucket) {
    const std::uint64_t fewest = bucket < 3 ? bucket + 1 : std::uint64_t{1} << (bucket - 1);
    autokernel::detail::add(trips.histogram, autokernel::detail::trip_bucket(
                                                 fewest, table.sum(word + first_bucket + bucket)));
  }
  return trips;
}

/// The addresses in global memory between which one access fell.
struct Extent {
  bool is_load;
  std::uint64_t begin;
  std::uint64_t end;
  std::uint64_t bytes;  ///< of its sectors, with repeats
  std::uint32_t line;
};

/// Accesses whose extents overlap are taken to be of one array.
void add_distinct_bytes(std::vector<Extent> extents, ByLine<CountedLine>& line_at) {
  std::sort(extents.begin(), extents.end(), [](const Extent& a, const Extent& b) {
    return std::tie(a.is_load, a.begin) < std::tie(b.is_load, b.begin);
  });
  for (auto first = extents.begin(), next = first; first != extents.end(); first = next) {
    std::uint64_t end = first->end;
    std::uint64_t bytes = 0;
    for (; next != extents.end() && next->is_load == first->is_load && next->begin < end; ++next) {
      end = std::max(end, next->end);
      bytes += next->bytes;
    }
    const double kept = std::min(autokernel::detail::share(end - first->begin, bytes), 1.0);
    for (auto each = first; each != next; ++each) {
      line_at(each->line, "").distinct_bytes +=
          static_cast<std::uint64_t>(std::llround(kept * static_cast<double>(each->bytes)));
    }
  }
}

/// The branches that mask some lanes and not others. One is minor unless its line guards half as
/// many elements of global memory as the largest access has: it then picks a lane for a small task,
/// or a path through a function such as sqrtf.
void add_branches(const Twin& twin, const DebugInfo& debug, const Table& table,
                  ByLine<autokernel::Site>& site_at) {
  const auto key_of = [&](const LineProbe& probe) {
    const SourceLine& source = debug.source_of(probe.line);
    return std::pair<std::string_view, std::uint32_t>(source.file, source.line);
  };
  using Key = decltype(key_of({}));
  std::vector<std::uint64_t> behind_block(twin.dominators.size());
  std::map<std::pair<Key, std::string>, std::uint64_t> by_access;
  std::uint64_t most = 0;
  for (const AccessProbe& probe : twin.accesses) {
    if (table.sum(probe.word + sectors_word) == 0) continue;
    const Elements counts = access_at(table, probe);
    const std::uint64_t on = counts.total - counts.false_count;
    most = std::max(most, by_access[{key_of(probe), name_of(probe)}] += on);
    for (std::size_t block = probe.block; block != no_block; block = twin.dominators[block])
      behind_block[block] += on;
  }
  std::vector<std::pair<const BranchProbe*, Elements>> masks;
  std::map<Key, std::uint64_t> behind_line;
  for (const BranchProbe& probe : twin.branches) {
    const Elements counts = mask_at(table, probe.word);
    if (counts.false_count == 0 || counts.false_count == counts.total) continue;
    masks.emplace_back(&probe, counts);
    behind_line[key_of(probe)] += behind_block[probe.on_block];
  }
  for (const auto& [probe, counts] : masks) {
    const bool is_minor = 2 * behind_line[key_of(*probe)] < most;
    autokernel::detail::add(site_at(probe->line, is_minor ? "bra, minor" : "bra"), counts);
  }
}

void add_instructions(CountedLine& line, const Instruction& instruction, std::uint64_t warps,
                      std::uint64_t lanes) {
  line.instructions += warps * instruction.length;
  line.lane_instructions += lanes * instruction.length;
  if (instruction.is_fp64) line.fp64 += warps * instruction.length;
  if (instruction.is_conversion) line.fp64_conversions += warps;
  if (instruction.is_special) line.special += warps;
  if (instruction.is_matrix) line.matrix += warps;
}

}  // namespace

std::optional<LaunchCounts> counts_of(const Twin& twin, const DebugInfo& debug,
                                      const std::vector<std::uint64_t>& words,
                                      std::uint64_t threads) {
  using autokernel::detail::add;
  const Table table(words, twin.row_words);
  if (table.sum(threads_begun) != threads || table.sum(threads_ended) != threads)
    return std::nullopt;
  LaunchCounts all;
  ByLine site_at(all.sites, debug);
  ByLine loop_at(all.loops, debug);
  ByLine line_at(all.lines, debug);
  std::vector<Extent> extents;
  for (const AccessProbe& probe : twin.accesses) {
    const Elements counts = access_at(table, probe);
    if (counts.total == 0) continue;
    autokernel::Site& site = site_at(probe.line, name_of(probe));
    site.kind = probe.direction == Direction::load ? SiteKind::load : SiteKind::store;
    add(site, counts);
    const std::uint64_t begin = ~table.most(probe.word + not_least_address);
    const std::uint64_t end = table.most(probe.word + most_address) + probe.bytes;
    const std::uint64_t sectors = table.sum(probe.word + sectors_word);
    if (sectors != 0 && begin < end)
      extents.push_back({probe.direction == Direction::load, begin, end, 32 * sectors, probe.line});
    if (probe.direction != Direction::atomic || counts.bytes == 0) continue;
    CountedLine& line = line_at(probe.line, "");
    line.atomics += counts.bytes / probe.bytes;
    line.atomic_collisions += table.sum(probe.word + collisions_word);
    if (sectors != 0) line.atomic_span = std::max(line.atomic_span, (end - begin) / probe.bytes);
  }
  add_distinct_bytes(std::move(extents), line_at);
  add_branches(twin, debug, table, site_at);
  for (const BranchProbe& probe : twin.branches) {
    if (const std::uint64_t warps = table.sum(probe.word + scattered_warps))
      line_at(probe.line, "").scattered_branches += warps;
  }
  for (const LineProbe& probe : twin.loops) {
    if (table.sum(probe.word + entries_word) != 0)
      add(loop_at(probe.line, "bra"), trips_at(table, probe.word));
  }
  for (const BlockProbe& probe : twin.blocks) {
    const std::uint64_t warps = table.sum(probe.word + warps_word);
    const std::uint64_t lanes = table.sum(probe.word + lanes_word);
    if (warps == 0) continue;
    for (const Instruction& instruction : probe.instructions)
      add_instructions(line_at(instruction.line, ""), instruction, warps, lanes);
  }
  return all;
}

}  // namespace ptx
