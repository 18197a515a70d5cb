// What an importer returns: a Profile, and the data for detecting files that overlap.
#pragma once

#include <autokernel/model/profile.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace command::import {

/// One of the files that a merged profile was made from.
struct Part {
  std::string id;    ///< a checksum of its totals
  std::string name;  ///< without its folder
};

/// The nsys reports that we read. Of several reports of one run, the first listed is preferred.
enum class NsysReport : std::uint8_t {
  database,  ///< the SQLite export
  gpu_trace,
  exec_trace,
  kernel_sum,
  gpu_sum,
  exec_sum,
  memory_sum,
  api_sum,
  api_trace,
};

/// Call counts from nsys's table of CUDA API calls.
struct LaunchCalls {
  std::uint64_t kernels = 0;
  std::uint64_t graphs = 0;
  std::uint64_t captures = 0;
};

struct LoadedFile {
  autokernel::Profile profile;
  std::vector<Part> parts = {};
  std::optional<NsysReport> kernels_from = {};
  std::optional<NsysReport> transfers_from = {};
  LaunchCalls calls = {};
};

/// By default nsys records a CUDA graph launch without the graph's kernels.
void warn_of_missing_graphs(autokernel::Profile& profile, const LaunchCalls& calls);

}  // namespace command::import
