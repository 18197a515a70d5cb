#include <cli/import/file_names.hpp>

#include <cli/import/load.hpp>
#include <cli/import/nsys/tables.hpp>
#include <cli/import/text.hpp>

#include <algorithm>
#include <filesystem>
#include <set>

namespace command::import {
namespace {

namespace fs = std::filesystem;

/// The current report names, and those from before nsys 2023.
constexpr std::string_view cuda_reports[] = {"cuda_gpu_trace",
                                             "cuda_gpu_kern_sum",
                                             "cuda_gpu_kern_gb_sum",
                                             "cuda_gpu_sum",
                                             "cuda_gpu_mem_time_sum",
                                             "cuda_kern_exec_sum",
                                             "cuda_kern_exec_trace",
                                             "cuda_api_sum",
                                             "cuda_api_trace",
                                             "cuda_api_gpu_sum",
                                             "cudaapisum",
                                             "cudaapitrace",
                                             "apigpusum",
                                             "gputrace",
                                             "gpukernsum",
                                             "gpusum",
                                             "gpumemtimesum",
                                             "kernexecsum",
                                             "kernexectrace"};

}  // namespace

bool share_folder(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return fs::equivalent(fs::path(a).replace_filename("."), fs::path(b).replace_filename("."),
                        ignored);
}

bool names_give_ranks(const std::vector<std::string>& paths) {
  std::set<std::uint32_t> numbers;
  bool follows_word = false;
  for (const std::string& path : paths) {
    const std::optional<std::uint32_t> number = rank_in_name(path);
    if (!number) continue;
    numbers.insert(*number);
    const std::string name = lower(file_name_of(path));
    follows_word |= !starts_with(name, "rank") && !contains(name, ".rank");
  }
  // Two consecutive numbers above 0 may just as well be settings.
  return !follows_word ||
         (could_be_ranks(numbers) && (numbers.size() != 2 || *numbers.begin() == 0));
}

std::string nsys_run_of(const std::string& path) {
  if (ends_with(path, ".sqlite") || ends_with(path, ".nsys-rep"))
    return path.substr(0, path.rfind('.')) + "_.csv";
  const std::string_view name = file_name_of(path);
  for (const std::string_view report : cuda_reports) {
    const std::size_t start = name.rfind(report);
    if (start == std::string_view::npos) continue;
    std::string_view rest = name.substr(start + report.size());
    for (const std::string_view option : {"_nvtx-name", "_base", "_mangled"}) {
      const std::string_view next = rest.substr(std::min(option.size(), rest.size()), 1);
      if (starts_with(rest, option) && (next == "." || next == "_"))
        rest.remove_prefix(option.size());
    }
    return path.substr(0, path.size() - name.size() + start).append(rest);
  }
  return {};
}

bool is_spare_nsys_report(const std::string& path, const std::vector<std::string>& paths) {
  constexpr std::string_view ending = ".csv";
  if (!ends_with(path, "sum.csv") && !ends_with(path, "trace.csv")) return false;
  std::error_code ignored;
  const bool is_empty = fs::file_size(path, ignored) == 0;
  return std::any_of(paths.begin(), paths.end(), [&](const std::string& other) {
    const std::string run = nsys_run_of(other);
    if (!ends_with(run, "_.csv")) return false;
    const std::string_view stem = std::string_view(run).substr(0, run.size() - ending.size());
    if (!starts_with(path, stem) || fs::file_size(other, ignored) == 0) return false;
    const std::string_view report = std::string_view(path).substr(stem.size());
    if (const std::string own = nsys_run_of(path); !own.empty()) return own == run && is_empty;
    return is_other_nsys_report(report) || report == "cuda_gpu_mem_size_sum.csv" ||
           report == "gpumemsizesum.csv";
  });
}

}  // namespace command::import
