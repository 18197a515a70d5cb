// Connects `--lines` and `--stalls` to the recorder's CUPTI callbacks.
#pragma once

#include <autokernel/model/profile.hpp>

namespace lines {

/// Call it before recording begins, since each module must be seen as it loads.
void intercept(bool counts_lines, bool samples_stalls);

// Without `intercept`, these do nothing.

/// Call it before the program pauses or resumes the recording.
void before_switch();

/// The program has discarded what was recorded so far.
void restart();

/// Ends our threads' use of CUDA for good. Call it before the recording's window closes.
void finish();

void add_to(autokernel::Profile& profile);

}  // namespace lines
