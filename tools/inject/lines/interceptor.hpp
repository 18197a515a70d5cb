// Connects `--lines` and `--stalls` to the recorder's CUPTI callbacks.
#pragma once

#include <autokernel/model/profile.hpp>

namespace lines {

/// Call it before recording begins, since each module must be seen as it loads.
void intercept(bool counts_lines, bool samples_stalls);

// Without `intercept`, these do nothing.

/// Ends our threads' use of CUDA, before the process exits.
void finish();

void add_to(autokernel::Profile& profile);

}  // namespace lines
