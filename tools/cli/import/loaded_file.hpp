// A file's profile, with what is needed to tell whether other files hold the same launches.
#pragma once

#include <autokernel/model/profile.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace command::import {

/// A file that went into a merged one.
struct Part {
  std::string id;    ///< a checksum of its totals
  std::string name;  ///< without its folder
};

/// The tables of nsys that are read, in the order of preference where several describe one run.
enum class NsysReport : std::uint8_t {
  gpu_trace,
  exec_trace,
  kernel_sum,
  gpu_sum,
  exec_sum,
  memory_sum,
  api_sum,
  api_trace,
};

/// From nsys's table of CUDA calls.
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

/// By default nsys records a graph as a whole, and none of its kernels.
void warn_of_missing_graphs(autokernel::Profile& profile, const LaunchCalls& calls);

}  // namespace command::import
