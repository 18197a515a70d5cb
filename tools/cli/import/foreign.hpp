// Recognising file types that cannot be imported, to tell the user how to convert them.
#pragma once

#include <cli/import/bad_input.hpp>
#include <cli/import/text.hpp>

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace command::import {

inline constexpr const char* nsys_export =
    "`nsys stats --report cuda_gpu_trace --format csv REPORT.nsys-rep > kernels.csv`";
inline constexpr const char* nsys_database_export = "`nsys export --type sqlite REPORT.nsys-rep`";
inline constexpr const char* ncu_export = "`ncu --import REPORT.ncu-rep --csv > kernels.csv`";
inline constexpr const char* what_is_read =
    "autokernel reads its own profiles, the traces of PyTorch and JAX, Proton's files, and the "
    "output of `nsys export --type sqlite`, `nsys stats --format csv` and `ncu --csv`.";

inline constexpr std::string_view sqlite_magic = "SQLite format 3";
inline constexpr std::string_view nsys_magic = "NVIDIA Tegra Profiler Report";

inline std::string unread_profiler(std::string_view profiler) {
  return fmt::format("this is the output of {}, which autokernel does not read. Record with {}.",
                     profiler,
                     profiler == "nvprof" ? "`autokernel run -- PROGRAM` or with nsys"
                                          : "torch.profiler or with Proton");
}

/// Throws BadInput if `start`, the beginning of a file, is not text. `name` only affects the
/// message.
inline void refuse_foreign(std::string_view start, std::string_view name) {
  using namespace std::string_view_literals;
  const auto refuse = [](std::string_view kind, std::string_view remedy) {
    throw BadInput(fmt::format("this is {}. {}", kind, remedy));
  };
  const auto begins = [&](std::string_view magic) { return starts_with(start, magic); };
  const bool is_binary = contains(start.substr(0, 512), "\0"sv);

  const auto* const needs_file =
      "It cannot be compressed or come from a pipe: name the file itself.";
  if (begins(nsys_magic)) refuse("an Nsight Systems report", needs_file);
  if (begins(sqlite_magic)) refuse("an SQLite database", needs_file);
  if (is_binary && (ends_with(name, ".nsys-rep") || ends_with(name, ".qdrep")))
    refuse("an Nsight Systems report", fmt::format("Export it: {}", nsys_database_export));
  if (is_binary && ends_with(name, ".xplane.pb"))
    refuse("a profile of XLA", "Name the trace.json.gz that is beside it.");
  if (begins("NVR\0"sv) || (is_binary && contains(name, ".ncu-rep")))
    refuse("an Nsight Compute report", fmt::format("Export it: {}", ncu_export));
  const bool is_zip = begins("PK\3\4") || begins("PK\5\6");
  if (begins("\xD0\xCF\x11\xE0") ||
      (is_zip && (ends_with(name, ".xlsx") || contains(start, "[Content_Types].xml") ||
                  contains(start, "xl/work") || contains(start, "opendocument.spreadsheet")))) {
    refuse("a spreadsheet's workbook", "Save the sheet as CSV.");
  }
  if (is_zip) refuse("a zip archive", "Unpack it: `unzip -p FILE | autokernel report -`");
  if (is_binary && start.size() > 262 && start.substr(257, 5) == "ustar")
    refuse("a tar archive", "Unpack it with `tar xf FILE`, and name the files in it.");
  const auto refuse_compressed = [&](const char* program) {
    refuse(fmt::format("compressed with {}", program),
           fmt::format("Unpack it: `{} -dc FILE | autokernel report -`", program));
  };
  if (begins("\x28\xB5\x2F\xFD")) refuse_compressed("zstd");
  if (begins("\xFD\x37zXZ")) refuse_compressed("xz");
  if (begins("BZh") && contains(start.substr(0, 10), "1AY&SY")) refuse_compressed("bzip2");
  if (begins("\x04\x22\x4D\x18")) refuse_compressed("lz4");
  if (begins("\x1F\x8B")) refuse("gzipped twice", "Unpack it: `zcat FILE | autokernel report -`");
  if (begins("\177ELF")) refuse("a program", "To profile it: `autokernel run -- PROGRAM`");
  if (is_binary) refuse("a binary file of an unknown kind", what_is_read);
}

}  // namespace command::import
