"""The `autokernel` command of the Python package, which starts the real one."""

import os
import signal
import sys

from ._library import COMMAND


def main() -> None:
    # Python ignores these, and the profiled program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(COMMAND, ["autokernel", *sys.argv[1:]])


if __name__ == "__main__":
    main()
