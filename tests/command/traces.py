"""Events of PyTorch (Kineto) traces, for the tests that write their own."""


def event(cat, name, ts, dur, tid=1, **args):
    return {"ph": "X", "cat": cat, "name": name, "pid": 9, "tid": tid, "ts": ts, "dur": dur, "args": args}


def call(correlation, ts, tid=1):
    return event("cuda_runtime", "cudaLaunchKernel", ts, 2, tid, correlation=correlation)


def launch(name, correlation, ts, dur=1, tid=1, device=0):
    return [
        event("kernel", name, ts + 5000, dur, 7, correlation=correlation, device=device),
        call(correlation, ts, tid),
    ]


def splits(profile):
    """Calls by kernel and stack."""
    return {
        (kernel["name"], *split["parents"], split["op"]): split["calls"]
        for kernel in profile["kernels"]
        for split in kernel["splits"]
    }
