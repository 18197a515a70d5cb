"""programs.py NAME [ARGUMENT...]: PyTorch programs for the tests of the hooks. They run on the fake GPU."""

import ctypes
import gc
import importlib.util
import json
import os
import sys
import threading
import time
import types
import warnings
import weakref
from pathlib import Path

sys.path.insert(0, os.path.dirname(__file__))  # `python -I` leaves it out
gc.set_threshold(1_000_000)  # collections take a third of PyTorch's start

import fake_gpu
import torch
from torch import nn

gc.freeze()
torch.set_num_threads(1)
torch.manual_seed(0)


def profiler():
    return ctypes.CDLL(os.environ["AUTOKERNEL_LIBRARY"])


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = nn.Linear(8, 16)
        self.down = nn.Linear(16, 8)

    def forward(self, x, extras=None, *, scale=1):
        return self.down(torch.tanh(self.up(x)))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(Block() for _ in range(3))
        self.head = nn.Sequential(nn.Linear(8, 2), nn.GELU())

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return self.head(x)


class SlowData(torch.utils.data.Dataset):
    def __init__(self, size):
        self.size = size

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        time.sleep(0.02)
        return torch.ones(4, 8)


def train(how="plain", steps="5"):
    fake_gpu.launch_in("addmm mm tanh tanh_backward gelu _log_softmax _foreach_add_")
    model, loss_of = Net(), nn.CrossEntropyLoss()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, foreach=True)
    labels = torch.zeros(4, dtype=torch.long)
    workers = {"num_workers": 1, "multiprocessing_context": how} if how in ("fork", "spawn") else {}
    for batch in torch.utils.data.DataLoader(SlowData(int(steps)), batch_size=None, **workers):
        fake_gpu.copy_to_device(128, 1)
        fake_gpu.copy_to_device(64, 0)
        for _ in range(3 if how == "accumulate" else 1):
            loss = loss_of(model(batch), labels)
            with torch.profiler.record_function("around"):
                loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        fake_gpu.synchronize(2000)
        fake_gpu.allocate(4096)
        if how == "marked":
            profiler().autokernel_step()
    print(loss.item().hex(), torch.rand(1).item().hex())


def backward_on_another_thread(use_checkpoint=""):
    """As on a GPU, where autograd has a thread for each device."""
    engine = torch.autograd.Variable._execution_engine

    def run_backward(*args, **kwargs):
        if threading.current_thread() is not threading.main_thread():
            return engine.run_backward(*args, **kwargs)
        thread = threading.Thread(target=engine.run_backward, args=args, kwargs=kwargs)
        thread.start()
        return thread.join()

    torch.autograd.Variable._execution_engine = types.SimpleNamespace(run_backward=run_backward, is_checkpoint_valid=engine.is_checkpoint_valid)
    fake_gpu.launch_in("tanh tanh_backward")
    model = Net()
    if use_checkpoint:
        from torch.utils.checkpoint import checkpoint

        model.forward = lambda x: checkpoint(model.layers[0], x, use_reentrant=True)
    output = model(torch.ones(4, 8, requires_grad=True))
    profiler().autokernel_push(b"around")
    output.sum().backward()
    profiler().autokernel_pop()


class ManyInputs(torch.autograd.Function):
    @staticmethod
    def forward(context, *inputs):
        return torch.tanh(inputs[0])


def arguments():
    fake_gpu.launch_in("tanh")
    block, x = Block(), torch.ones(4, 8)
    half, index = torch.ones(2, dtype=torch.bfloat16), torch.ones((), dtype=torch.long)
    block(x, {"a": (half, [index, 3]), "b": None, "c": "text"})
    block(x=x, extras=[half] * 9)
    block(x, [(half, half)] * 30)
    cycle = [half]
    cycle.append(cycle)
    block(x, cycle)
    block(x, torch.ones(2, 3).to_sparse())
    ManyInputs.apply(*[half] * 17)
    torch.tanh(torch.ones(1, 2, 3, 4, 5, 6, 7, dtype=torch.float64))
    try:
        block(torch.ones(4, 7))
    except RuntimeError:
        fake_gpu.launch("after an exception")
    thread = threading.Thread(target=lambda: torch.tanh(torch.ones(9)))
    thread.start()
    thread.join()

    annotation = torch.profiler.record_function("ended elsewhere")
    annotation.__enter__()
    fake_gpu.launch("inside")
    thread = threading.Thread(target=annotation.__exit__, args=(None, None, None))
    thread.start()
    thread.join()
    fake_gpu.launch("after its end")

    # What emit_nvtx sends, which a build without CUDA cannot.
    profiler().autokernel_push(b"aten::tanh, seq = 3, op_id = 41, sizes = [[5]]")
    torch.tanh(torch.ones(5))
    profiler().autokernel_pop()


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = Net()

    def forward(self, x, cache):
        return self.net(x), torch.tanh(cache)


@torch.no_grad()
def decode(tokens, names_steps=""):
    fake_gpu.launch_in("addmm tanh")
    encoder, model = Block(), Decoder()
    x = encoder(torch.ones(1, 8))
    for token in range(1, int(tokens) + 1):
        if names_steps:
            profiler().autokernel_push(f"token {token}".encode())
        model(x, torch.empty(2, token))
        fake_gpu.launch("sample")
        if names_steps:
            profiler().autokernel_pop()


def loop(how):
    """Ten iterations, each with one launch of "step", in programs of other shapes."""
    fake_gpu.launch_in("tanh")
    model, other, x = Net(), Net(), torch.ones(4, 8)
    optimizers = [torch.optim.SGD(part.parameters(), lr=0.1) for part in (model.layers, model.head)]

    def train_step():
        model(x).sum().backward()
        fake_gpu.launch("step")
        for optimizer in optimizers:
            optimizer.step()

    def inference(function):
        return lambda: (function(x), fake_gpu.launch("step"))

    inferring = {"forward": model.forward, "smaller": model.layers[0], "final": Block(), "stop": other}
    step = inference(inferring[how]) if how in inferring else train_step
    for _ in range({"evaluation": 100, "smaller": 1}.get(how, 0)):
        other.head(x) if how == "smaller" else model(x)
    if how == "restart":
        train_step()
        fake_gpu.switch_profiler(1)
        step = inference(model)
    if how == "graph":
        for _ in range(3):
            train_step()
        fake_gpu.capture(train_step)
        time.sleep(0.3)
        step = fake_gpu.replay
    if how == "graph_and_module":
        fake_gpu.capture(inference(model))
        fake_gpu.switch_profiler(1)
        step = lambda: (fake_gpu.replay(), other.head(x))
    if how == "busy":
        fake_gpu.library.set_busy(1)
    for _ in range(10):
        step()
    fake_gpu.library.set_busy(0)
    if how == "final":
        other(x)
    if how == "stop":
        fake_gpu.switch_profiler(0)
        for _ in range(30):
            train_step()


def two_models():
    fake_gpu.launch_in("tanh")
    gc.disable()
    first, second, x = Net(), Net(), torch.ones(4, 8)
    first(x)
    second(x)
    nn.Tanh()(x)
    weight = weakref.ref(first.head[0].weight)
    del first
    print(weight() is None)


@torch.no_grad()
def pause_and_replay():
    fake_gpu.launch_in("tanh")
    model, x = Block(), torch.ones(4, 8)
    fake_gpu.switch_profiler(0)
    model(x)
    fake_gpu.capture(lambda: model(x))
    has_records = [fake_gpu.has_records()]
    fake_gpu.switch_profiler(1)
    has_records.append(fake_gpu.has_records())
    for _ in range(7):
        fake_gpu.replay()
    fake_gpu.switch_profiler(0)
    model(x)
    print([*has_records, fake_gpu.has_records()])


class Broken(nn.Module):
    """Dynamo makes several graphs of it."""

    def __init__(self):
        super().__init__()
        self.first, self.second = Block(), Block()
        self.second.register_forward_hook(lambda module, inputs, output: output + 1)

    def forward(self, x):
        x = self.first(x)
        torch._dynamo.graph_break()
        return self.second(x)


def compiled():
    """Prints all that the hooks must not change."""
    graphs = []

    def backend(graph, inputs):
        graphs.append([node.name for node in graph.graph.nodes])
        return graph.forward

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        x = torch.randn(4, 8)
        in_place, with_hook = Net(), Broken().second
        in_place.compile(backend=backend)
        models = [torch.compile(Broken(), backend=backend), in_place, torch.compile(with_hook, backend=backend, fullgraph=True)]
        outputs = [model(x).sum().item().hex() for model in models for _ in range(2)]
        scripted = torch.jit.trace(Net(), x)(x).sum().item().hex()
    fake_gpu.launch("k")
    counters = {name: dict(torch._dynamo.utils.counters[name]) for name in ("frames", "stats")}
    print(json.dumps([graphs, outputs, scripted, counters, [str(warning.message) for warning in caught]]))


@torch.no_grad()
def recompiled(what):
    """Eight calls, of which the first and the fifth compile."""
    fake_gpu.launch_in("tanh")
    block = Block()
    model = torch.compile(block if what == "module" else lambda x: torch.tanh(x), backend="aot_eager", dynamic=False)
    for step in range(8):
        model(torch.ones(4 if step < 4 else 6, 8))


def generated_code():
    """A file as Inductor writes it, and a kernel with the interface of Triton's."""
    Path("c" + "a2" * 25 + "z.py").write_text(
        "def call(kernel, torch):\n"
        "    # Topologically Sorted Source Nodes: [add, relu], Original ATen: [aten.add, aten.relu]\n"
        "    stream0 = 0\n"
        "    kernel.run('triton_poi_fused_add_relu_0')\n"
        "    kernel.run('uncommented')\n"
        "    # Source Nodes: [tanh], Original ATen: [aten.tanh]\n"
        "    torch.tanh(torch.ones(3))\n"
    )
    spec = importlib.util.spec_from_file_location("generated", next(Path.cwd().glob("ca2*.py")))
    generated = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(generated)
    fake_gpu.launch_in("tanh")
    generated.call(types.SimpleNamespace(run=fake_gpu.launch), torch)

    Path("triton/runtime").mkdir(parents=True)
    Path("triton/runtime/jit.py").write_text(
        "class JITFunction:\n    def run(self, *args, grid, warmup, **kwargs):\n        self.launch(self.__name__)\n"
    )
    sys.path.insert(0, "")
    from triton.runtime.jit import JITFunction

    kernel = JITFunction()
    kernel.__name__, kernel.launch = "softmax", fake_gpu.launch
    kernel.params = [types.SimpleNamespace(name=name, is_constexpr=name.isupper()) for name in ("x", "n", "BLOCK")]
    kernel.run(torch.ones(2, 3), 3, 4, grid=(2,), warmup=False)
    kernel.run(torch.ones(2, 3), n=3, BLOCK=8, num_warps=2, grid=(2,), warmup=False)


def large_model():
    """Its layers differ, so none is folded, and each batch has a new size."""
    fake_gpu.launch_in("addmm mm tanh tanh_backward")
    model = nn.Sequential(*[layer for _ in range(150) for layer in (nn.Linear(2, 2), nn.Tanh())])
    for rows in range(1, 25):
        model(torch.ones(rows, 2)).sum().backward()


def mixed_layers():
    """Trains blocks that lie between other layers, and then evaluates them for longer."""
    fake_gpu.launch_in("addmm")
    model = nn.Sequential(nn.Linear(8, 8), Block(), Block(), nn.Linear(8, 8))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(4):
        model(torch.ones(4, 8)).sum().backward()
        optimizer.step()
    for _ in range(200):
        model(torch.ones(4, 8))


def bare_ops():
    fake_gpu.launch_in("tanh")
    for _ in range(200):
        torch.ones(4).tanh()


def ranks():
    torch.distributed.init_process_group("gloo")
    fake_gpu.launch_in("tanh tanh_backward")
    model = nn.parallel.DistributedDataParallel(Net())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(4):
        model(torch.ones(4, 8)).sum().backward()
        optimizer.step()
        fake_gpu.launch("between steps")
    torch.distributed.destroy_process_group()
    time.sleep(0.5)  # gloo aborts if one of its threads asks for the GIL while Python exits


def environment():
    fake_gpu.launch_in("tanh")
    Block()(torch.ones(4, 8))
    print(json.dumps([getattr(sys.modules.get("sitecustomize"), "OWNER", None), sys.path, "autokernel" in sys.modules]))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
