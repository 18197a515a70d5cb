// One kernel on a GPU whose figures make the arithmetic easy.
#pragma once

#include <autokernel/detail/analysis/findings.hpp>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace scene {

using namespace autokernel;
using namespace autokernel::detail;

/// 100 SMs at 1 GHz, and 1,000 bytes in a nanosecond.
inline constexpr Gpu gpu{0, 9, 0, 100, 2048, 65536, 228 * 1024, 1024, 1'000'000, 1'000'000, 4000};

/// The kernel "k" in the op "op", timed in a build without counters.
struct Scene {
  explicit Scene(std::uint64_t total_ns = 1'000'000, std::uint64_t blocks = 80'000,
                 std::uint64_t calls = 1) {
    profile.gpus = {gpu};
    Kernel& added = profile.kernels.emplace_back();
    added.name = "k";
    added.timed_apart = true;
    add_op("op", total_ns, blocks, calls);
  }

  void add_op(const std::string& op, std::uint64_t total_ns, std::uint64_t blocks = 80'000,
              std::uint64_t calls = 1) {
    const Timing timing{calls, total_ns, {}, {}, {}};
    add(kernel(), timing);
    kernel().splits.push_back(
        {timing, op, {}, 0, {{blocks, 256, 32, 0, 0, {}, calls, total_ns, {}}}});
    profile.ops.push_back({op, calls, 0, total_ns, total_ns});
  }

  Kernel& kernel() { return profile.kernels[0]; }
  LaunchSetup& setup() { return kernel().splits[0].setups[0]; }

  SiteSplit& site(const char* macro, Elements counts, std::vector<NamedValue> values = {}) {
    Site& added = profile.sites.emplace_back();
    added.macro = macro;
    added.kind = counts.bytes != 0 ? SiteKind::load : SiteKind::mask;
    return added.splits.emplace_back(
        SiteSplit{{"k", "op", {}, std::move(values), 1, false}, counts});
  }

  LoopSplit& loop(const char* macro, const Trips& counts, std::vector<NamedValue> values = {}) {
    Loop& added = profile.loops.emplace_back();
    added.macro = macro;
    return added.splits.emplace_back(
        LoopSplit{{"k", "op", {}, std::move(values), 1, false}, counts});
  }

  /// Bytes that take this share of a millisecond at the peak.
  void use_bandwidth(double part) { profile.ops[0].work = Work{0, part * 1e9, ""}; }

  [[nodiscard]] std::vector<Finding> findings() const { return findings_of(profile).ranked; }

  [[nodiscard]] std::vector<RooflinePoint> roofline() const {
    return roofline_of(profile, workloads_of(profile));
  }

  Profile profile;
};

}  // namespace scene
