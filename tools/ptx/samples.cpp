#include <ptx/samples.hpp>

#include <autokernel/detail/analysis/order.hpp>
#include <autokernel/detail/names/text.hpp>
#include <common/merge.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>
#include <utility>

namespace ptx {
namespace {

namespace ak = autokernel::detail;
using autokernel::Profile;

/// Triton also guards a store to choose one of the threads that hold the same value, and that is no
/// waste.
void drop_owner_guard(autokernel::Site& site) {
  if (site.kind != autokernel::SiteKind::store || !ak::names::ends_with(site.file, ".py") ||
      !is_unmasked_store(site.code) || !site.requests)
    return;
  site.total -= std::exchange(site.false_count, 0);
  site.requests->warps_on += std::exchange(site.requests->warps_split, 0);
  site.requests->warps_off = 0;
}

struct Scale {
  long double factor;

  void operator()(std::uint64_t& count) const {
    count = static_cast<std::uint64_t>(std::min(std::roundl(factor * count), 0x1p62L));
  }

  void operator()(autokernel::Elements& elements) const {
    for (std::uint64_t* count : {&elements.total, &elements.false_count, &elements.bytes})
      (*this)(*count);
    if (!elements.requests) return;
    for (const auto& count : ak::request_counts) (*this)(*elements.requests.*count.second);
  }

  void operator()(autokernel::Trips& trips) const {
    (*this)(trips.trips);
    if (trips.idle_trips) (*this)(*trips.idle_trips);
    trips.entries = 0;
    for (autokernel::Bucket& bucket : trips.histogram) {
      (*this)(bucket.count);
      bucket.count = std::max<std::uint64_t>(bucket.count, 1);
      trips.entries += bucket.count;
    }
  }
};

/// The counts that `launches` launches like the sample's would have.
Profile scaled(const Sample& sample, long double launches) {
  const Scale scale{launches / sample.counted};
  autokernel::Origin origin{sample.kernel, sample.op, {}, {}, std::llround(launches)};
  origin.sampled = sample.counted;
  Profile part = sample.sum;
  for (autokernel::Site& site : part.sites) {
    scale(site);
    site.splits.push_back({origin, site});
  }
  for (autokernel::Loop& loop : part.loops) {
    scale(loop);
    loop.splits.push_back({origin, loop});
  }
  for (autokernel::CountedLine& line : part.lines) {
    for (const auto& sum : ak::line_sums) scale(line.*sum.second);
    line.kernel = sample.kernel;
    line.op = sample.op;
  }
  return part;
}

/// `samples` are those of the kernel in one op.
void add_op(ak::Merger& merger, const autokernel::Kernel& kernel,
            const std::vector<const Sample*>& samples) {
  std::vector<long double> launches(samples.size());
  std::uint64_t all_ns = 0;
  std::uint64_t covered_ns = 0;
  std::uint64_t all_calls = 0;
  std::uint64_t covered_calls = 0;
  for (const autokernel::KernelSplit& split : kernel.splits) {
    if (split.op != samples[0]->op) continue;
    all_calls += split.calls;
    all_ns += split.total_ns.value_or(0);
    for (const autokernel::LaunchSetup& setup : split.setups) {
      const auto weight_of = [&](const Sample* sample) {
        const bool fits =
            sample->blocks == setup.blocks && sample->block_threads == setup.block_threads;
        return fits ? static_cast<long double>(std::max<std::uint64_t>(sample->launches, 1)) : 0;
      };
      long double weights = 0;
      for (const Sample* sample : samples) weights += weight_of(sample);
      if (weights == 0) continue;
      covered_ns += setup.total_ns;
      covered_calls += setup.calls;
      for (std::size_t at = 0; at < samples.size(); ++at)
        launches[at] += setup.calls * weight_of(samples[at]) / weights;
    }
  }
  if (covered_ns == 0 || covered_ns < all_ns / 2) return;
  // A launch with no time is in no setup.
  const long double factor = covered_ns == all_ns
                                 ? static_cast<long double>(all_calls) / covered_calls
                                 : static_cast<long double>(all_ns) / covered_ns;
  for (std::size_t at = 0; at < samples.size(); ++at) {
    if (launches[at] != 0) merger.add(scaled(*samples[at], launches[at] * factor));
  }
}

template <class Item>
void append(std::vector<Item>& items, std::vector<Item>& more) {
  std::move(more.begin(), more.end(), std::back_inserter(items));
}

}  // namespace

void Sample::add(LaunchCounts counts, Statements& statements) {
  Profile launch;
  launch.sites = std::move(counts.sites);
  launch.loops = std::move(counts.loops);
  launch.lines = std::move(counts.lines);
  const auto quote = [&](auto& places) {
    for (autokernel::Place& place : places) place.code = statements.at(place.file, place.line);
  };
  quote(launch.sites);
  quote(launch.loops);
  quote(launch.lines);
  for (autokernel::Site& site : launch.sites) drop_owner_guard(site);
  ak::Merger merger;
  merger.add(sum);
  merger.add(launch);
  sum = std::move(merger).result();
  ++counted;
}

void add_samples(Profile& profile, const std::vector<const Sample*>& samples) {
  std::map<std::string_view, std::map<std::string_view, std::vector<const Sample*>>> by_kernel;
  for (const Sample* sample : samples) {
    if (sample->counted != 0) by_kernel[sample->kernel][sample->op].push_back(sample);
  }
  ak::Merger merger;
  for (const autokernel::Kernel& kernel : profile.kernels) {
    for (const auto& [op, in_op] : by_kernel[kernel.name]) add_op(merger, kernel, in_op);
  }
  Profile counts = std::move(merger).result();
  append(profile.sites, counts.sites);
  append(profile.loops, counts.loops);
  append(profile.lines, counts.lines);
}

}  // namespace ptx
