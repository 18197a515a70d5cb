"""peers.py BUILD [decode]: what each profiler costs a launch-bound PyTorch model, while on and after.

The model is a chain of small ops or, with `decode`, a Llama of 8 layers that generates text.
Each runs in its own processes, which take turns at short bursts on one CPU, so that drift affects
them equally. Exits with 1 if we miss a kernel, or if the baseline moved by more than 5%.
"""

import ctypes
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch  # type: ignore[import-not-found]

LAYERS = 32
TOKENS = 4
STEPS = 3
ROUNDS = {"chain": 15, "decode": 5}  # torch.profiler needs seconds to stop for each round of decoding
COPIES = 2
RUN = "autokernel run"
UNHOOKED = "autokernel run --no-python"

# Starting a tool gives the function that stops it, which returns the kernels timed, if it knows.
Stop = Callable[[], int | None]


def untraced() -> Stop:
    return lambda: None


def from_library(name: str) -> Stop:
    library = ctypes.CDLL(os.path.abspath(f"{sys.argv[1]}/bench/host/libtracers.so"))
    library[f"start_{name}"]()
    return lambda: int(library[f"stop_{name}"]())


def under_run() -> Stop:
    library = ctypes.CDLL(os.environ["AUTOKERNEL_LIBRARY"])
    library.autokernel_start()

    def stop() -> None:
        library.autokernel_stop()

    return stop


def torch_profiler(with_ops: bool) -> Stop:
    kinds = torch.profiler.ProfilerActivity
    activities = [kinds.CUDA, kinds.CPU] if with_ops else [kinds.CUDA]
    profiler = torch.profiler.profile(activities=activities, record_shapes=with_ops)
    warnings.filterwarnings("ignore", ".*clears events")
    profiler.start()

    def stop() -> None:
        profiler.stop()
        profiler.key_averages()

    return stop


def proton() -> Stop:
    from triton import profiler  # type: ignore[import-not-found]

    folder = tempfile.TemporaryDirectory()
    profiler.start(os.path.join(folder.name, "profile"), backend="cupti")

    def stop() -> None:
        profiler.finalize()
        folder.cleanup()

    return stop


TOOLS: dict[str, Callable[[], Stop]] = {
    "Untraced": untraced,
    "Bare CUPTI": partial(from_library, "bare"),
    "A session": partial(from_library, "session"),
    UNHOOKED: under_run,
    RUN: under_run,
    "Proton": proton,
    "torch.profiler, CUDA only": partial(torch_profiler, False),
    "torch.profiler with shapes": partial(torch_profiler, True),
    "Untraced again": untraced,
}


def chain() -> Callable[[], object]:
    start, weight = torch.rand(2, 64, 256, device="cuda")

    def step() -> None:
        x = start
        for _ in range(LAYERS):
            x = torch.tanh(x * weight) + x

    return step


def decode() -> Callable[[], object]:
    import transformers  # type: ignore[import-not-found]

    sizes = {"hidden_size": 1024, "intermediate_size": 2816, "num_hidden_layers": 8, "num_attention_heads": 16}
    with torch.device("cuda"):
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=32000, **sizes)).bfloat16().eval()
        prompt = torch.randint(32000, (1, 64))
    return lambda: model.generate(prompt, max_new_tokens=TOKENS, min_new_tokens=TOKENS, do_sample=False, pad_token_id=0)


def serve(workload: str, tool: str, parent: Connection) -> None:
    step = decode() if workload == "decode" else chain()

    def step_seconds() -> float:
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    for _ in range(STEPS):
        step_seconds()
    stop = TOOLS[tool]()
    step_seconds()
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cpus)})  # the tool's threads have started, so stay unpinned
    parent.send(None)
    while order := parent.recv():
        if order == "burst":
            parent.send([step_seconds() for _ in range(STEPS)])
        else:
            os.sched_setaffinity(0, cpus)  # all the tools stop at once
            start = time.perf_counter()
            parent.send((stop(), time.perf_counter() - start))
            os.sched_setaffinity(0, {max(cpus)})


def step_us(workers: list[tuple[str, Any]], rounds: int) -> dict[str, float]:
    times: dict[str, list[float]] = {tool: [] for tool in TOOLS}
    for _ in range(rounds):
        for tool, worker in workers:
            worker.send("burst")
            times[tool] += worker.recv()
    return {tool: 1e6 * statistics.median(steps) for tool, steps in times.items()}


def print_ratios(title: str, us: dict[str, float]) -> None:
    untraced_us = statistics.mean([us["Untraced"], us["Untraced again"]])
    rows = [f"  {tool:<28}{us[tool]:>9.0f} us{us[tool] / untraced_us:>7.3f}x" for tool in TOOLS]
    print(title, *rows, sep="\n", flush=True)


def start_worker(workload: str, tool: str, profile: str) -> tuple[Any, subprocess.Popen[bytes]]:
    ours, theirs = multiprocessing.Pipe()
    command = [sys.executable, __file__, sys.argv[1], workload, tool, str(theirs.fileno())]
    options = {RUN: ["-o", profile], UNHOOKED: ["--no-python"]}
    if tool in options:
        command[:0] = [f"{sys.argv[1]}/autokernel", "run", *options[tool], "--"]
    messages = subprocess.DEVNULL if tool in options else None
    with theirs:
        return ours, subprocess.Popen(command, pass_fds=[theirs.fileno()], stderr=messages)


def main() -> None:
    if len(sys.argv) == 5:
        return serve(sys.argv[2], sys.argv[3], Connection(int(sys.argv[4])))
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["decode"]):
        sys.exit(__doc__)
    workload = "decode" if sys.argv[2:] else "chain"
    folder = tempfile.TemporaryDirectory()
    profile = Path(folder.name, "run.json")
    started = [(tool, *start_worker(workload, tool, str(profile))) for tool in [*TOOLS] * COPIES]
    workers = [(tool, worker) for tool, worker, _ in started]
    for _, worker in workers:
        worker.recv()
    during = step_us(workers, ROUNDS[workload])
    print_ratios("A step, while on:", during)
    for _, worker in workers:
        worker.send("stop")
    stops = {tool: worker.recv() for tool, worker in workers}
    print("Seconds to stop:", *(f"  {tool:<28}{stops[tool][1]:>9.3f}" for tool in TOOLS), sep="\n", flush=True)
    after = step_us(workers, ROUNDS[workload])
    print_ratios("A step, after the stop:", after)
    for _, worker in workers:
        worker.send(None)
    for _, _, process in started:
        process.wait()
    timed_by_run = json.loads(profile.read_text())["ledger"]["timed"]

    ends = [(us["Untraced"], us["Untraced again"]) for us in (during, after)]
    expected = stops["Bare CUPTI"][0] if workload == "decode" else (1 + ROUNDS[workload] * STEPS) * 3 * LAYERS
    if {stops["A session"][0], timed_by_run} != {expected}:
        sys.exit("FAILED: every kernel is timed")
    if during[RUN] >= during["torch.profiler with shapes"]:
        sys.exit("FAILED: autokernel run is cheaper than torch.profiler with shapes")
    if any(max(pair) > 1.05 * min(pair) for pair in ends):
        sys.exit("FAILED: the first and the last baseline are within 5%")


if __name__ == "__main__":
    main()
