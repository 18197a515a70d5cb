#!/usr/bin/env python3
"""PyTorch programs that each have one cause of slowness, and its fix.

usage: cases.py [--profiles FOLDER] [CAUSE...]

For each cause, or those named, prints the nanoseconds of a slow and of a fixed step, measured without
a profiler. With --profiles it saves a profile of each instead. Without a GPU it only runs one step of
each, on the CPU.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import autokernel
import torch  # type: ignore[import-not-found]
import torch.nn.functional as F  # type: ignore[import-not-found]
from torch import nn

Step = Callable[[], object]
CASES: dict[str, Callable[[bool], Step]] = {}
HAS_GPU = torch.cuda.is_available()
DEVICE = "cuda" if HAS_GPU else "cpu"


def case(build: Callable[[bool], Step]) -> Callable[[bool], Step]:
    """Registers a function that is named after a cause, and builds the slow or the fixed step."""
    CASES[build.__name__] = build
    return build


def rows(count: int) -> int:
    return count if HAS_GPU else 2


def values(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.randn(*shape, device=DEVICE, dtype=dtype)


def layers(width: int, count: int, dtype: torch.dtype = torch.bfloat16) -> nn.Module:
    return nn.Sequential(*(nn.Linear(width, width, device=DEVICE, dtype=dtype) for _ in range(count)))


def inference(model: Callable[..., object], *inputs: torch.Tensor) -> Step:
    return torch.no_grad()(lambda: model(*inputs))


def compiled(function: Callable[..., object], mode: str = "default") -> Callable[..., object]:
    return torch.compile(function, mode=mode, disable=not HAS_GPU)


# The program.


@case
def launch_bound(fixed: bool) -> Step:
    model = layers(128, 200)
    return inference(compiled(model, "reduce-overhead") if fixed else model, values(8, 128))


class SlowSamples(torch.utils.data.Dataset[torch.Tensor]):
    def __len__(self) -> int:
        return 1_000_000

    def __getitem__(self, index: int) -> torch.Tensor:
        time.sleep(0.001)  # as if it were read and decoded
        return torch.zeros(2048)


@case
def host_gap(fixed: bool) -> Step:
    loader = torch.utils.data.DataLoader(SlowSamples(), batch_size=8, num_workers=8 if fixed else 0, pin_memory=HAS_GPU)
    batches, model, x = iter(loader), layers(2048, 16), values(rows(16384), 2048)
    return inference(lambda: (next(batches).to(DEVICE, non_blocking=True), model(x)))


@case
def sync(fixed: bool) -> Step:
    large, small = layers(4096, 1), layers(128, 10)
    x, y = values(rows(8192), 4096), values(8, 128)

    def step() -> None:
        total = 0
        for _ in range(20):
            score = large(x)[0, 0]
            total += score if fixed else score.item()
            small(y)

    return inference(step)


@case
def pageable_copy(fixed: bool) -> Step:
    batch, model = torch.zeros(rows(16384), 2048, dtype=torch.bfloat16), layers(2048, 16)
    if fixed and HAS_GPU:
        batch = batch.pin_memory()
    return inference(lambda: model(batch.to(DEVICE, non_blocking=fixed)))


@case
def exposed_copy(fixed: bool) -> Step:
    batch = torch.zeros(rows(16384), 2048, dtype=torch.bfloat16, pin_memory=HAS_GPU)
    model, buffers = layers(2048, 16), [values(*batch.shape), values(*batch.shape)]
    if not (fixed and HAS_GPU):
        return inference(lambda: model(batch.to(DEVICE, non_blocking=True)))
    main, side = torch.cuda.current_stream(), torch.cuda.Stream()

    def step() -> None:
        main.wait_stream(side)
        side.wait_stream(main)
        buffers.reverse()
        with torch.cuda.stream(side):
            buffers[1].copy_(batch, non_blocking=True)
        model(buffers[0])

    return inference(step)


@case
def allocator(fixed: bool) -> Step:
    model, x = layers(2048, 4), values(rows(65536), 2048)

    def step() -> None:
        model(x)
        if not fixed:
            torch.cuda.empty_cache()

    return inference(step)


# Ops.


@case
def no_tensor_cores(fixed: bool) -> Step:
    torch.set_float32_matmul_precision("high" if fixed else "highest")
    return inference(layers(2048, 8, torch.float32), values(rows(8192), 2048, dtype=torch.float32))


@case
def precision(fixed: bool) -> Step:
    torch.set_float32_matmul_precision("high")
    step = inference(layers(2048, 8, torch.float32), values(rows(32768), 2048, dtype=torch.float32))
    return torch.autocast(DEVICE, dtype=torch.bfloat16, enabled=fixed)(step)


@case
def fp64(fixed: bool) -> Step:
    model, x = layers(512, 1), values(rows(262144), 512)
    scale = values(512, dtype=torch.bfloat16 if fixed else torch.float64)
    return inference(lambda: (model(x) * scale).sum(1))


@case
def alignment(fixed: bool) -> Step:
    head = nn.Linear(768, 50304 if fixed else 50257, bias=False, device=DEVICE, dtype=torch.bfloat16)
    return inference(head, values(rows(16384), 768))


@case
def layout(fixed: bool) -> Step:
    blocks = [part for _ in range(8) for part in (nn.Conv2d(64, 64, 3, padding=1), nn.BatchNorm2d(64))]
    order = torch.channels_last if fixed else torch.contiguous_format
    model = nn.Sequential(*blocks).to(DEVICE, memory_format=order)
    x = values(rows(256), 64, 56, 56).to(memory_format=order)
    return torch.autocast(DEVICE, dtype=torch.float16 if HAS_GPU else torch.bfloat16)(inference(model, x))


@case
def attention(fixed: bool) -> Step:
    def by_hand(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        return (q @ k.transpose(-2, -1) / 8).softmax(-1) @ v

    inputs = [values(8, 16, rows(2048), 64) for _ in range(3)]
    return inference(F.scaled_dot_product_attention if fixed else by_hand, *inputs)


@case
def optimizer(fixed: bool) -> Step:
    torch.set_float32_matmul_precision("high")
    model, x = layers(rows(4096), 12, torch.float32), values(256, rows(4096), dtype=torch.float32)
    adam = torch.optim.AdamW(model.parameters(), fused=fixed or None)

    def step() -> None:
        adam.zero_grad()
        model(x).sum().backward()
        adam.step()

    return step


@case
def fusion(fixed: bool) -> Step:
    def gelu(x: torch.Tensor) -> torch.Tensor:
        return 0.5 * x * (1 + torch.tanh(0.7978845608 * (x + 0.044715 * x**3)))

    model, activation = layers(2048, 1), compiled(gelu) if fixed else gelu
    return inference(lambda x: activation(model(x)), values(rows(65536), 2048))


@case
def copies(fixed: bool) -> Step:
    weight, x = values(512, 512), values(512, rows(262144))
    transposed = x.t if fixed else lambda: x.t().contiguous()
    return inference(lambda: transposed() @ weight)


def step_ns(step: Step, count: int = 10) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter_ns()
    for _ in range(count):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter_ns() - start) / count


def warmed_up(name: str, fixed: bool) -> Step:
    torch.set_float32_matmul_precision("highest")
    torch.cuda.empty_cache()
    step = CASES[name](fixed)
    for _ in range(10 if HAS_GPU else 1):
        step()
    return step


def median_ns(step: Step) -> int:
    return round(statistics.median(step_ns(step) for _ in range(5))) if HAS_GPU else 0


def save_profile(step: Step, path: Path) -> None:
    torch.cuda.synchronize()
    with autokernel.profile() as profile:
        for _ in range(10):
            step()
            autokernel.step()
    profile.save(path)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--profiles", type=Path)
    parser.add_argument("causes", nargs="*")
    options = parser.parse_args()
    if not set(options.causes) <= set(CASES):
        parser.error(f"the causes are {', '.join(CASES)}")
    for name in options.causes or CASES:
        if options.profiles:
            save_profile(warmed_up(name, False), options.profiles / f"{name}.slow.json")
            save_profile(warmed_up(name, True), options.profiles / f"{name}.fixed.json")
        else:
            print(name, median_ns(warmed_up(name, False)), median_ns(warmed_up(name, True)), sep="\t", flush=True)


if __name__ == "__main__":
    main()
