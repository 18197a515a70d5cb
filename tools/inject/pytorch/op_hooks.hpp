// Follows PyTorch's ops through its RecordFunction callbacks, and connects them to the recorder.
#pragma once

#include <autokernel/detail/ranges/range_key.hpp>

#include <string>
#include <string_view>

namespace pytorch {

/// Call it once, when PyTorch has been imported and `SharedState::has_ops` is final.
void start_hooks();

/// Tells the hooks whether recording is on. While it is off, PyTorch does not call them.
void switch_hooks(bool is_recording);

/// Whether an NVTX range is `emit_nvtx`'s copy of an op that we have already.
bool is_known_op(std::string_view nvtx_message);

/// Adds an NVTX range's name to `key`. In a PyTorch program each name repeats all the ops inside
/// it, so the numbers in new names become `*` once there are very many ranges.
void add_nvtx_name(autokernel::detail::RangeKey& key, const std::string& name);

}  // namespace pytorch
