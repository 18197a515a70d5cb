// Compares call sites, and finds the main one of each op.
#pragma once

#include <autokernel/model/profile.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

AK_DETAIL_NAMESPACE_BEGIN
namespace detail {

/// The same text for equal sites, and an empty one for none.
inline std::string call_site_key(const std::optional<CallSite>& site) {
  if (!site) return {};
  std::string key = fmt::format("{}\n{}\n{}\n{}", site->phase, site->file, site->line, site->code);
  for (const Module& module : site->modules)
    key += fmt::format("\n{} {} {}", module.model, module.path, module.type);
  return key;
}

/// Gives each op that launched kernels itself the site where they took the most time.
inline void choose_call_sites(Profile& profile) {
  struct Share {
    const std::optional<CallSite>* site = nullptr;
    std::uint64_t time_ns = 0;
  };
  // Sorted by key, so that a tie does not depend on the order of the kernels.
  std::unordered_map<std::string_view, std::map<std::string, Share>> by_op;
  for (const Kernel& kernel : profile.kernels) {
    for (const KernelSplit& split : kernel.splits) {
      if (!split.call_site) continue;
      Share& share = by_op[split.op][call_site_key(split.call_site)];
      share = {&split.call_site, share.time_ns + split.total_ns.value_or(0)};
    }
  }
  if (by_op.empty()) return;
  for (Op& op : profile.ops) {
    const Share* best = nullptr;
    for (const auto& [key, share] : by_op[op.name]) {
      if (best == nullptr || share.time_ns > best->time_ns) best = &share;
    }
    op.call_site = best != nullptr ? *best->site : std::nullopt;
  }
}

}  // namespace detail
AK_DETAIL_NAMESPACE_END
