// Records the program's NVTX ranges as ops.
#pragma once

#include "inject/nvtx_abi.hpp"

#include <string_view>

namespace inject {

/// Called for each executable or library that uses NVTX. False if its NVTX version is unsupported.
bool attach_to_nvtx(nvtx::GetTable get_table);

/// Called for each NVTX extension in use. Only the payload extension has ranges.
void attach_to_nvtx_extension(const nvtx::Extension& extension);

// Both return the range's depth in its domain, from 0; a pop without an open range returns -1.
int push_range(const void* domain, std::string_view message);
int pop_range(const void* domain);

/// Passes the ranges that this thread opened before the session started to the recorder. Each push
/// and pop does this too.
void adopt_open_ranges();

}  // namespace inject
