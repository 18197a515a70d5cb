"""Runs ops both ways, and prints the FLOPs that torch.utils.flop_counter gives each.

`products.py trace` also writes torch.profiler's trace of them, with a kernel added in each op that
launches one on the fake GPU.
"""

import json
import sys
from pathlib import Path

import fake_gpu
import torch
from torch.nn import functional
from torch.utils import flop_counter

LAUNCHING = """mm addmm bmm baddbmm _convolution convolution_backward native_layer_norm _softmax clamp_min
_scaled_dot_product_flash_attention_for_cpu _scaled_dot_product_flash_attention_for_cpu_backward gt cumsum amax
linalg_vector_norm"""


def tensor(*sizes):
    return torch.ones(sizes, requires_grad=True)


def run_products():
    outputs = [
        tensor(3, 5) @ tensor(5, 7),
        functional.linear(tensor(2, 4, 6), tensor(9, 6), tensor(9)),
        torch.baddbmm(tensor(2, 3, 4), tensor(2, 3, 5), tensor(2, 5, 4)),
        tensor(2, 3, 4, 5) @ tensor(2, 3, 5, 6),
        functional.conv2d(torch.ones(2, 3, 17, 19), tensor(8, 3, 3, 3), tensor(8), stride=2, padding=1),
        functional.conv2d(tensor(2, 4, 16, 16), tensor(6, 4, 3, 5), dilation=(2, 1), stride=(1, 3)),
        functional.conv3d(tensor(1, 2, 5, 6, 7), tensor(3, 2, 2, 2, 2)),
        functional.conv_transpose2d(tensor(2, 4, 7, 7), tensor(4, 5, 3, 3), stride=2, padding=1, output_padding=1),
        # Older counters are wrong for the weight's gradient of a grouped convolution.
        functional.conv2d(tensor(2, 8, 9, 9), torch.ones(8, 2, 3, 3), groups=4),
    ]
    for output in outputs:
        output.sum().backward()


def run_others():
    for keys, is_causal in ((24, False), (16, True)):
        attended = functional.scaled_dot_product_attention(tensor(2, 3, 16, 8), tensor(2, 3, keys, 8), tensor(2, 3, keys, 8), is_causal=is_causal)
        attended.sum().backward()
    with torch.no_grad():
        x = torch.ones(10, 20)
        functional.layer_norm(x, (20,))
        x.softmax(1)
        x.relu()
        torch.ones(10, 1).gt(torch.ones(1, 20, dtype=torch.float64))
        torch.ones(1, 30).expand(10, 30).cumsum(0)
        x.amax(1)
        torch.linalg.vector_norm(torch.ones(4, 5, 6), 2)
        with torch.autocast("cpu", torch.bfloat16):
            fake_gpu.launch_in("_to_copy")
            torch.bmm(torch.ones(1, 2, 3), torch.ones(1, 3, 4))


def write_trace():
    with torch.profiler.profile(record_shapes=True) as profiler:
        run_products()
        run_others()
    profiler.export_chrome_trace("trace.json")
    trace = json.loads(Path("trace.json").read_text())
    launching = {f"aten::{op}" for op in [*LAUNCHING.split(), "_to_copy"]}
    for event in list(trace["traceEvents"]):
        if event.get("cat") == "cpu_op" and event["name"] in launching:
            arguments = {"External id": event["args"]["External id"], "device": 0}
            trace["traceEvents"].append(event | {"cat": "kernel", "pid": 0, "tid": 7, "dur": 1, "args": arguments})
    Path("trace.json").write_text(json.dumps(trace))


if sys.argv[1:] == ["trace"]:
    write_trace()
    with flop_counter.FlopCounterMode(display=False) as counter:
        run_products()
    flops = {str(op).replace(".", "::"): count for op, count in counter.get_flop_counts()["Global"].items()}
    shapes = (2, 3, 16, 8), (2, 3, 24, 8), (2, 3, 24, 8)
    flops["attention"] = flop_counter.sdpa_flop_count(*shapes)
    flops["attention_backward"] = flop_counter.sdpa_backward_flop_count(shapes[0], *shapes)
    print(json.dumps(flops))
else:
    fake_gpu.launch_in(LAUNCHING)
    run_products()
    run_others()
