// Intercepts the ways of exiting that skip `atexit` handlers. Python ends its forked workers with
// `_exit`, and after Ctrl-C it sends SIGINT to itself.
#pragma once

namespace inject {

/// Runs `hook` before any currently loaded object calls `_exit` or `_Exit`, or ends the process
/// with `kill` or `raise`. It patches the objects' GOT entries, because LD_PRELOAD would affect
/// every process and abort those built with ASan.
void on_sudden_exit(void (*hook)());

}  // namespace inject
