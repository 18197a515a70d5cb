// The least that any tracer costs: CUPTI's kernel records, in reused buffers, counted and
// discarded.
#pragma once

#include <cstdint>

namespace bare {

void start();
/// Also records copies and memsets. Without them CUPTI loses kernels of graphs that have some.
void add_transfers();
/// Delivers the finished records, to whichever tracer asked for them.
void flush();
/// Returns the number of kernel records.
std::uint64_t stop();

}  // namespace bare
