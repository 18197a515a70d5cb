// The side of `autokernel run` that runs inside each profiled process.
#pragma once

namespace inject {

/// Claims a slot in the control block, and starts a thread that follows the launcher's requests and
/// saves the profile. Later calls do nothing. Returns false outside `autokernel run`.
bool join_run();

/// Whether this process was forked after `mark_process`. CUDA and our threads and locks do not
/// survive that.
bool is_forked();

/// Notifies the launcher, if any, that this forked process uses the GPU.
void report_forked_process();

/// Records the first process in which the library is used, for `is_forked`.
void mark_process();

}  // namespace inject
