// Inferring from their names which files are ranks of one run, or reports of one nsys run.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace command::import {

inline std::string_view file_name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

bool share_folder(const std::string& a, const std::string& b);

/// Whether `numbers` start at 0 or, as on the later nodes of a job, are consecutive.
inline bool could_be_ranks(const std::set<std::uint32_t>& numbers) {
  return !numbers.empty() &&
         (*numbers.begin() == 0 || *numbers.rbegin() - *numbers.begin() == numbers.size() - 1);
}

/// Whether the numbers in names such as "trace_rank3.json" are the ranks of one run, and not a
/// setting, as in "lora_rank8.csv" and "lora_rank16.csv".
bool names_give_ranks(const std::vector<std::string>& paths);

/// `nsys stats -o sim` writes "sim_cuda_gpu_trace.csv", "sim_cuda_api_sum.csv" and so on. Returns
/// the path without the report's name, which is the same for all of them, or "" for other files.
std::string nsys_run_of(const std::string& path);

/// Whether `path` is an nsys report that can be skipped: `paths` has a CUDA report of the same run,
/// and this one is either empty or not about CUDA kernels and copies.
bool is_spare_nsys_report(const std::string& path, const std::vector<std::string>& paths);

}  // namespace command::import
