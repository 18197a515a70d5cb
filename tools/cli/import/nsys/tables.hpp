// Identifies an nsys report by its header. Most reports list no kernels, but have similar headers.
#pragma once

#include <cli/import/csv/table.hpp>
#include <cli/import/loaded_file.hpp>
#include <cli/import/text.hpp>

#include <algorithm>
#include <iterator>
#include <optional>
#include <string_view>

namespace command::import {

/// Detects summaries of MPI calls and of ranges, which have an "Instances" column as kernels do.
inline bool is_other_nsys_summary(const Header& header) {
  return header.has({"total time"}) && header.has({"source", "style", "range", "nvtx range"});
}

inline std::optional<NsysReport> nsys_report_of(const Header& header) {
  using Report = NsysReport;
  if (header.has({"name"}) && header.has({"duration"})) {
    if (header.has({"grdx", "strm"})) return Report::gpu_trace;
    if (header.has({"corrid"}) && header.has({"result"})) return Report::api_trace;
  }
  if (header.has({"kernel name"}) && header.has({"kernel dur"})) return Report::exec_trace;
  if (header.has({"kernel name"}) && header.has({"kavg"}) && header.has({"count"}))
    return Report::exec_sum;
  if (!header.has({"total time"}) || is_other_nsys_summary(header)) return std::nullopt;
  // The tables of OS and OpenACC calls look the same, and their rows are skipped.
  if (header.has({"num calls"}) && header.has({"name"})) return Report::api_sum;
  if (header.has({"instances"}) && header.has({"name"}) && !header.has({"category"}))
    return Report::kernel_sum;
  if (header.has({"operations"}) && header.has({"name"})) return Report::memory_sum;  // until 2021
  if (!header.has({"operation"})) return std::nullopt;
  if (header.has({"instances"}) && header.has({"category"})) return Report::gpu_sum;
  return header.has({"count", "operations"}) ? std::optional(Report::memory_sum) : std::nullopt;
}

/// Whether the report with this lower-case name is about something other than CUDA.
inline bool is_other_nsys_report(std::string_view name) {
  constexpr std::string_view subjects[] = {"mpi",    "nvtx",    "osrt",    "openacc", "openmp",
                                           "opengl", "vulkan",  "dx1",     "wddm",    "ucx",
                                           "um_",    "syscall", "nvvideo", "network"};
  return std::any_of(std::begin(subjects), std::end(subjects),
                     [&](std::string_view subject) { return starts_with(name, subject); });
}

/// Returns the text from the report's name onward in a banner such as "Processing [a.sqlite] with
/// [/opt/reports/mpi_event_sum.py]...", or "" for any other line.
inline std::string_view report_in_banner(std::string_view line) {
  if (contains(line, "Executing '") && contains(line, "' stats report"))
    return line.substr(line.find('\'') + 1);
  if (starts_with(line, " ** ") && ends_with(line, "):")) return line.substr(line.rfind('(') + 1);
  if (!contains(line, "Processing [") && !contains(line, "Running [")) return {};
  const std::size_t end = line.rfind(".py");
  if (end == std::string_view::npos) return {};
  return line.substr(line.find_last_of("/\\[", end) + 1);
}

}  // namespace command::import
