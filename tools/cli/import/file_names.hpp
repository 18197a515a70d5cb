// What the names of several files say about how they belong together.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace command::import {

inline std::string_view file_name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

bool share_folder(const std::string& a, const std::string& b);

/// Whether the numbers in names such as "trace_rank3.json" are the ranks of one run, and not a
/// setting, as in "lora_rank8.csv" and "lora_rank16.csv".
bool names_give_ranks(const std::vector<std::string>& paths);

/// `nsys stats -o sim` writes "sim_cuda_gpu_trace.csv", "sim_cuda_api_sum.csv" and so on. This is
/// the path without the report's name, and so the same for all of them. Empty for other names.
std::string nsys_run_of(const std::string& path);

/// Whether nsys wrote it beside a file of kernels, and it has nothing for us: it is of another
/// subject, or is the empty file of a report with no data.
bool is_spare_nsys_report(const std::string& path, const std::vector<std::string>& paths);

}  // namespace command::import
