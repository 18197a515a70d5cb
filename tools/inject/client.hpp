// A process's part in `autokernel run`.
#pragma once

namespace inject {

/// Takes a seat, and from then on follows the launcher's window and keeps a file up to date. Later
/// calls do nothing. False outside `autokernel run`.
bool join_run();

/// Neither CUDA nor our threads and locks survive a fork that comes after we have begun.
bool is_forked();

/// Tells the launcher, if any, that this forked process uses the GPU.
void report_forked_process();

/// Notes that we have begun in this process.
void mark_process();

}  // namespace inject
