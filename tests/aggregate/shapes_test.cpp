// With far more shapes than rows, the aggregators stay small and their totals stay exact.
#include <autokernel/detail/aggregate/kernel_aggregator.hpp>
#include <autokernel/detail/aggregate/range_aggregator.hpp>
#include <autokernel/detail/ranges/range_tree.hpp>

#include <doctest/doctest.h>

#include <cstdint>
#include <string>

using namespace autokernel::detail;

namespace {

KernelEvent run_of(const char* name, RangeId range, std::uint64_t start_ns) {
  KernelEvent event{};
  event.name = name;
  event.range = range;
  event.start_ns = start_ns;
  event.end_ns = start_ns + 7;
  return event;
}

}  // namespace

TEST_CASE("50,000 distinct shapes stay within max_rows, and their totals are exact") {
  constexpr std::uint64_t shapes = 50'000;
  constexpr std::size_t max_rows = 300;
  RangeTree tree;
  tree.reserve_rows(max_rows);
  CallCounts& counts = tree.acquire_counts();
  KernelAggregator kernels(max_rows);
  for (std::uint64_t shape = 1; shape <= shapes; ++shape) {
    RangeKey key;
    key.add(KeyToken::title, "op");
    key.add_extent(static_cast<std::int64_t>(shape));
    const RangeId id = tree.child(tree.root(), key.data(), key.size()).id;
    tree.count_call(counts, id);
    kernels.add(run_of("k", id, 10 * shape));
  }

  RangeAggregator ranges;
  std::size_t nodes = 0;
  tree.for_each([&](const RangeEvent& range) {
    ranges.update(range);
    ++nodes;
  });
  autokernel::Profile profile;
  kernels.fill(profile, ranges, 0);
  CHECK(ranges.fill(profile, true, max_rows));

  CHECK(nodes == max_rows + 2);  // with the root and "other"
  CHECK(profile.ops.size() == max_rows + 1);
  CHECK(profile.kernels.at(0).splits.size() == max_rows + 1);
  std::uint64_t calls = 0;
  std::uint64_t gpu_ns = 0;
  for (const autokernel::Op& op : profile.ops) {
    calls += op.calls;
    gpu_ns += op.gpu_ns.value_or(0);
  }
  CHECK(calls == shapes);
  CHECK(gpu_ns == 7 * shapes);
  CHECK(profile.run.gpu_busy_ns == 7 * shapes);
}

TEST_CASE("a kernel is identified by the text of its name, not by its address") {
  KernelAggregator kernels(10);
  char name[] = "a";
  for (const char letter : std::string("aabab")) {
    name[0] = letter;
    CHECK(kernels.name(kernels.add(run_of(name, no_range, 1)).kernel) == name);
  }
}
