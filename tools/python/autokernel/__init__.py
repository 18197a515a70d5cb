"""A profiler for CUDA programs.

    with autokernel.profile() as p:
        train_step(batch)
    p.report()

`autokernel run -- python train.py` does the same for a whole script, with no change to it.
"""

from ._marks import range, step
from ._profile import Profile, profile

__all__ = ["Profile", "profile", "range", "step"]
