// SessionOptions: what a session records.
#pragma once

#include <autokernel/detail/base/config.hpp>
#include <autokernel/ops/tensor_meta.hpp>

#include <cstddef>
#include <optional>
#include <string>

AK_DETAIL_NAMESPACE_BEGIN

struct SessionOptions {
  /// Shown at the top of the report.
  std::string model = {};
  std::optional<TensorMeta> input = {};
  /// All that happens until `step()` has been called this often is left out.
  unsigned warmup_steps = 0;
  /// Whether to time kernels, which needs CUPTI.
  bool cupti = true;
  bool masks = true;
  bool loops = true;
  /// Bounds memory: past this many ops, or pairs of op and kernel, new ones merge into "other".
  std::size_t max_rows = 20'000;
  /// If not empty, the profile so far replaces this file every `snapshot_seconds`, and the final
  /// one does at `stop()`, at the session's destruction or at exit.
  std::string snapshot_path = {};
  double snapshot_seconds = 60;
  /// Keeps the time and counts of each of the first `max_launches` apart, in `Profile::launches`.
  /// For the counts it waits for the GPU after each.
  bool per_launch = false;
  std::size_t max_launches = 1000;
  /// Keeps the first `max_events` ranges, and as many kernels and copies, in `Profile::timeline`.
  bool timeline = false;
  std::size_t max_events = 100'000;
};

AK_DETAIL_NAMESPACE_END
