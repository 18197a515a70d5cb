"""As kernels.cu, for Triton's usual kinds of kernel and those of a compiled model."""

import hashlib
import sys

import torch
import triton
import triton.language as tl


@triton.jit
def vector_add(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    left = tl.load(x + at, mask=at < n)  # masks 448 of 1000448
    tl.store(out + at, left + tl.load(y + at, mask=at < n), mask=at < n)


@triton.jit
def softmax(x, out, cols, BLOCK: tl.constexpr):
    lane = tl.arange(0, BLOCK)
    at = tl.program_id(0) * cols + lane
    values = tl.load(x + at, mask=lane < cols, other=-1e30)  # masks 29360128 of 67108864
    powers = tl.exp(values - tl.max(values, axis=0))
    tl.store(out + at, powers / tl.sum(powers, axis=0), mask=lane < cols)  # masks 29360128 of 67108864


@triton.jit
def layer_norm(x, weight, out, cols, BLOCK: tl.constexpr):
    lane = tl.arange(0, BLOCK)
    at = tl.program_id(0) * cols + lane
    values = tl.load(x + at, mask=lane < cols, other=0.0)  # masks 1048576 of 4194304
    centred = tl.where(lane < cols, values - tl.sum(values, axis=0) / cols, 0.0)
    scale = 1 / tl.sqrt(tl.sum(centred * centred, axis=0) / cols + 1e-5)
    tl.store(out + at, centred * scale * tl.load(weight + lane, mask=lane < cols), mask=lane < cols)


@triton.jit
def dropout(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at, mask=at < n)  # masks 448 of 1000448
    tl.store(out + at, tl.where(tl.rand(7, at) > 0.1, values / 0.9, 0.0), mask=at < n)


@triton.jit
def column_sums(x, out, cols, ROWS: tl.constexpr):
    tl.store(out + tl.program_id(0), tl.sum(tl.load(x + tl.arange(0, ROWS) * cols + tl.program_id(0)), axis=0))  # masks 0 of 576


@triton.jit
def matmul(a, b, out, n, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    sums = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, n, 32):
        inner = start + tl.arange(0, 32)
        sums = tl.dot(tl.load(a + rows[:, None] * n + inner[None, :]), tl.load(b + inner[:, None] * n + cols[None, :]), sums)
    tl.store(out + rows[:, None] * n + cols[None, :], sums)


def run(name, launch, *shape):
    out = torch.zeros(shape, device="cuda")
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else 2):
        result = launch(out)
    result = result if isinstance(result, torch.Tensor) else out
    print(name, hashlib.sha256(result.cpu().numpy().tobytes()).hexdigest())


def main():
    torch.manual_seed(0)
    x, million = torch.randn(65536, 576, device="cuda"), 1_000_000
    half = x.flatten()[: 1 << 20].half()
    run("vector_add", lambda out: vector_add[(977,)](x, x[4000], out, million, 1024), million)
    run("softmax", lambda out: softmax[(65536,)](x, out, 576, 1024), 65536, 576)
    run("another variant of vector_add", lambda out: vector_add[(1000,)](x, x[4000], out, 512_000, 512), million)
    run("layer_norm", lambda out: layer_norm[(4096,)](x, x[9000], out, 768, 1024), 4096, 768)
    run("dropout", lambda out: dropout[(977,)](x, out, million, 1024), million)
    run("column_sums", lambda out: column_sums[(576,)](x, out, 576, 1024), 576)
    run("matmul", lambda out: matmul[(16, 16)](half, half, out, 1024, 64), 1024, 1024)
    layers = [torch.nn.LayerNorm(576), torch.nn.Linear(576, 1000), torch.nn.GELU(), torch.nn.Linear(1000, 100), torch.nn.Softmax(1)]
    model = torch.compile(torch.nn.Sequential(*layers).cuda(), options={"triton.autotune_pointwise": False, "deterministic": True})
    with torch.no_grad():
        run("compiled", lambda _: model(x[:4096]), 1)


if __name__ == "__main__":
    main()
