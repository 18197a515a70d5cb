"""workloads.py NAME HOW: a model with random weights, warmed up and then run for STEPS steps.

HOW is `own`, which writes own.json with the calls per kernel by the framework's profiler, or
`window`, which only marks the steps for `autokernel run`.
"""

import ctypes
import json
import os
import sys
from collections import Counter
from pathlib import Path

STEPS = 4


def decoder(*, is_compiled=False):
    import torch
    import transformers

    sizes = {"hidden_size": 256, "intermediate_size": 688, "num_hidden_layers": 2, "num_attention_heads": 4}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=1000, **sizes))
    model = model.to("cuda", torch.bfloat16).eval()
    if is_compiled:
        model = torch.compile(model, mode="reduce-overhead")
    tokens = torch.randint(1000, (4, 128), device="cuda")
    return torch.no_grad()(lambda: model(tokens, use_cache=False))


def resnet():
    import timm
    import torch

    model = timm.create_model("resnet18").cuda()
    images = torch.randn(8, 3, 224, 224, device="cuda")
    return lambda: model(images).square().mean().backward()


def run_torch(step, how):
    import torch

    def steps():
        for _ in range(STEPS):
            step()
        torch.cuda.synchronize()

    if how == "window":
        steps()
        with torch.cuda.profiler.profile():
            return steps()
    # The profiler must be attached while graphs are built, or CUPTI takes their copies for kernels.
    with torch.profiler.profile(schedule=torch.profiler.schedule(wait=0, warmup=1, active=1), record_shapes=True) as profiler:
        steps()
        profiler.step()
        steps()
    profiler.export_chrome_trace("trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    return Counter(event["name"] for event in events if event.get("cat") == "kernel")


def run_jax(how):
    import jax
    import jax.numpy as jnp

    def loss(weights, x):
        for weight in weights:
            x = jax.nn.gelu(x @ weight)
        return -jax.nn.log_softmax(x)[:, 0].mean()

    x, *weights = jax.random.normal(jax.random.key(0), (4, 512, 512), jnp.float32)
    gradient = jax.jit(jax.grad(loss))

    def steps():
        for _ in range(STEPS):
            jax.block_until_ready(gradient(weights, x))

    steps()
    if how == "window":
        library = ctypes.CDLL(os.environ["AUTOKERNEL_LIBRARY"])
        library.autokernel_start()
        steps()
        return library.autokernel_stop()
    with jax.profiler.trace("jax"):
        steps()
    data = jax.profiler.ProfileData.from_file(str(next(Path("jax").glob("**/*.xplane.pb"))))
    lines = [line for plane in data.planes if "GPU" in plane.name for line in plane.lines]
    return Counter(event.name for line in lines for event in line.events if "kernel_details" in dict(event.stats))


def ranges():
    import torch

    x = torch.randn(64, 128, device="cuda")
    with torch.cuda.nvtx.range("outer"), torch.autograd.profiler.emit_nvtx(record_shapes=True):
        for rows in (64, 64, 32):
            torch.tanh(x[:rows])


def ranks():
    """Rank r runs 10 + 30r tanh kernels."""
    import torch

    torch.distributed.init_process_group("gloo")
    x = torch.ones(1 << 26, device="cuda")
    for _ in range(10 + 30 * torch.distributed.get_rank()):
        x.tanh_()
    torch.distributed.all_reduce(x[:1024])
    torch.distributed.destroy_process_group()


def forked():
    import multiprocessing

    import torch

    worker = multiprocessing.get_context("fork").Process(target=lambda: torch.ones(8, device="cuda").tanh_())
    worker.start()
    worker.join()


def server():
    """Runs as many tanh kernels as each line of its input says, in a graph built at the start."""
    import torch

    x = torch.ones(8, device="cuda").tanh_()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x.tanh_()
    print(flush=True)
    for line in sys.stdin:
        for _ in range(int(line)):
            graph.replay()
        print(flush=True)


def extension():
    sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "examples/torch_extension"))
    import main as example

    example.load_extension()
    for rows in (4096, 1024):
        example.run_and_check(rows)


def main(name, how="window"):
    models = {"decoder": decoder, "compiled": lambda: decoder(is_compiled=True), "resnet": resnet}
    if name in models or name == "jax":
        counted = run_jax(how) if name == "jax" else run_torch(models[name](), how)
        if how == "own":
            Path("own.json").write_text(json.dumps(counted))
    else:
        globals()[name]()


if __name__ == "__main__":
    main(*sys.argv[1:])
