// Periodic snapshots on the faked GPU.
#pragma once

#include "fake/driver.hpp"
#include "fake/session.hpp"
#include "support/snapshot_file.hpp"

#include <algorithm>
#include <cstdint>
#include <string>

namespace fake {

/// Takes snapshots as often as possible.
inline Options snapshots_to(const std::string& path, Options options = {}) {
  options.snapshot_path = path;
  options.snapshot_seconds = 0.001;
  return options;
}

/// Whether the first brace closes, for JSON with no brace in a string.
inline bool is_whole(const std::string& json) {
  return !json.empty() && json.back() == '}' &&
         std::count(json.begin(), json.end(), '{') == std::count(json.begin(), json.end(), '}');
}

inline std::uint64_t number_after(const std::string& json, const std::string& key) {
  return std::stoull(json.substr(json.find(key)).substr(key.size()));
}

/// Waits until `count` more snapshots have begun. The session must time kernels.
inline void wait_for_snapshots(std::uint64_t count) {
  const std::uint64_t goal = calls_of("cuptiActivityFlushAll") + count;
  wait_until([&] { return calls_of("cuptiActivityFlushAll") >= goal; });
}

}  // namespace fake
