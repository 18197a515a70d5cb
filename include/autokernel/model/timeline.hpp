// What happened when, under `SessionOptions::timeline`. See docs/file-format.md.
#pragma once

#include <autokernel/detail/base/config.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

AK_DETAIL_NAMESPACE_BEGIN

struct TimeSpan {
  std::uint32_t name = 0;  ///< in `Timeline::names`
  std::uint64_t start_ns = 0;
  std::uint64_t duration_ns = 0;
};

/// One opening of an op's range.
struct RangeSpan : TimeSpan {
  std::uint32_t thread = 0;
};

/// One kernel, copy or memset.
struct GpuSpan : TimeSpan {
  std::uint32_t device = 0;
  std::uint32_t stream = 0;
  bool is_kernel = true;
  std::optional<std::uint64_t> called_ns;  ///< when its launch call began
  std::uint32_t thread = 0;                ///< of that call
};

/// One process's events. Times are relative to the earliest event.
struct Timeline {
  std::vector<std::string> names;  ///< of ops, kernels and kinds of transfer
  std::vector<RangeSpan> ranges;
  std::vector<GpuSpan> gpu;
};

AK_DETAIL_NAMESPACE_END
