// A reference for a request's sectors and conflicts. It works byte by byte, and shares no code with
// the library.
#pragma once

#include <autokernel/model/profile.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

struct LanePlan {
  bool is_active;  ///< else it has returned
  bool on;
  bool is_shared;
  unsigned offset;
  unsigned bytes;
};

using Lanes = std::map<unsigned, LanePlan>;

inline std::uint64_t reference_conflicts(const Lanes& lanes, bool is_load) {
  unsigned piece = 16;
  for (const auto& [lane, plan] : lanes) {
    while (plan.offset % piece != 0 || plan.bytes % piece != 0) piece /= 2;
  }
  std::uint64_t conflicts = 0;
  for (unsigned done = 0; done < 64; done += piece) {
    std::map<unsigned, unsigned> offsets;
    for (const auto& [lane, plan] : lanes) {
      if (done < plan.bytes) offsets[lane] = plan.offset + done;
    }
    const auto pair_up = [&](unsigned distance) {
      return std::all_of(offsets.begin(), offsets.end(), [&](const auto& entry) {
        const auto other = offsets.find(entry.first ^ distance);
        return other == offsets.end() || other->second == entry.second;
      });
    };
    const unsigned group = 128 / piece * (is_load && (pair_up(1) || pair_up(2)) ? 2 : 1);
    std::map<unsigned, std::map<unsigned, std::set<unsigned>>> words;  // by group and bank
    for (const auto& [lane, offset] : offsets) {
      for (unsigned byte = offset; byte < offset + piece; ++byte)
        words[lane / group][byte / 4 % 32].insert(byte / 4);
    }
    for (const auto& entry : words) {
      std::size_t passes = 0;
      for (const auto& bank : entry.second) passes = std::max(passes, bank.second.size());
      conflicts += passes - 1;
    }
  }
  return conflicts;
}

/// Adds the request of 32 lanes.
inline void add_reference_request(autokernel::Requests& sum, const LanePlan* plans, bool is_load) {
  std::set<bool> masks;
  std::set<unsigned> bytes;
  std::set<unsigned> sectors;
  bool is_shared = false;
  Lanes banked;
  for (unsigned lane = 0; lane < 32; ++lane) {
    const LanePlan& plan = plans[lane];
    if (plan.is_active) masks.insert(plan.on);
    if (!plan.is_active || !plan.on || plan.bytes == 0) continue;
    is_shared |= plan.is_shared;
    if (plan.is_shared && plan.bytes <= 64) banked[lane] = plan;
    for (unsigned byte = plan.offset; !plan.is_shared && byte < plan.offset + plan.bytes; ++byte) {
      bytes.insert(byte);
      sectors.insert(byte / 32);
    }
  }
  if (masks.size() == 2) ++sum.warps_split;
  if (masks.size() == 1) ++(*masks.begin() ? sum.warps_on : sum.warps_off);
  sum.sectors += sectors.size();
  sum.ideal_sectors += (bytes.size() + 31) / 32;
  sum.shared_requests += is_shared ? 1 : 0;
  sum.bank_conflicts += reference_conflicts(banked, is_load);
}

/// Formats every field, so that one comparison checks them all and a failure shows them all.
inline std::string format_requests(const std::optional<autokernel::Requests>& requests) {
  if (!requests) return "none";
  using std::to_string;
  return to_string(requests->warps_on) + " on, " + to_string(requests->warps_off) + " off, " +
         to_string(requests->warps_split) + " split, " + to_string(requests->sectors) + '/' +
         to_string(requests->ideal_sectors) + " sectors, " + to_string(requests->bank_conflicts) +
         '/' + to_string(requests->shared_requests) + " conflicts";
}

/// The requests of the macros that begin with `start`, indexed by AK_KERNEL's first value.
inline std::vector<std::optional<autokernel::Requests>> requests_by_value(
    const autokernel::Profile& profile, std::size_t launches, const char* start = "") {
  std::vector<std::optional<autokernel::Requests>> all(launches);
  for (const autokernel::Site& site : profile.sites) {
    if (site.macro.rfind(start, 0) != 0) continue;
    for (const autokernel::SiteSplit& split : site.splits)
      all.at(static_cast<std::size_t>(split.values.at(0).value)) = split.requests;
  }
  return all;
}
