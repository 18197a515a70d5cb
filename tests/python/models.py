"""models.py NAME: real models, in scripts that know nothing of autokernel. Each prints a digest of its results.

`models.py NAME reference` runs the same under torch.profiler, and writes its GPU time by op to reference.json.
If $MODELS_LOCK names a file, several of these can start at once: they take turns on the GPU.
"""

import fcntl
import hashlib
import json
import os
import sys
import time
from pathlib import Path

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch

DEVICE = os.environ.get("MODELS_DEVICE", "cuda")
WIDTH = 1024 if DEVICE == "cuda" else 64


def llama():
    import transformers

    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH * 11 // 4, "num_hidden_layers": 4, "num_attention_heads": 8}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=8192, **sizes)).to(DEVICE, torch.bfloat16)


def train(model, loss_of, batches):
    optimizer = torch.optim.AdamW(model.parameters())
    for batch in torch.utils.data.DataLoader(batches, batch_size=len(batches) // 6):
        loss = loss_of(batch.to(DEVICE))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return [loss, *model.parameters()]


def train_language_model(model):
    return train(model, lambda tokens: model(tokens, labels=tokens).loss, torch.randint(8192, (48, WIDTH)))


def training():
    return train_language_model(llama())


def generating():
    prompt = torch.randint(8192, (32, 256)).to(DEVICE)
    return [llama().eval().generate(prompt, max_new_tokens=64, min_new_tokens=64, do_sample=False, pad_token_id=0)]


def convnet():
    import timm

    model = timm.create_model("resnet50").to(DEVICE)
    return train(model, lambda images: model(images).square().mean(), torch.randn(192, 3, WIDTH // 4, WIDTH // 4))


def compiled():
    layers = [layer for _ in range(2) for layer in (torch.nn.LayerNorm(WIDTH), torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU())]
    model = torch.compile(torch.nn.Sequential(*layers).to(DEVICE))
    results = train(model, lambda rows: model(rows).square().mean(), torch.randn(6, 16 * WIDTH, WIDTH))
    print("graphs:", torch._dynamo.utils.counters["stats"]["unique_graphs"])
    return results


def ranks():
    torch.distributed.init_process_group("gloo")
    results = train_language_model(torch.nn.parallel.DistributedDataParallel(llama()))
    torch.distributed.destroy_process_group()
    time.sleep(0.5)  # gloo aborts if one of its threads asks for the GIL while Python exits
    return results


def run(name):
    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True)
    torch.backends.cuda.enable_cudnn_sdp(False)  # its results differ from run to run
    torch.utils.deterministic.fill_uninitialized_memory = False
    digest = hashlib.sha256()
    for result in globals()[name]():
        assert result.isfinite().all()
        digest.update(result.detach().cpu().reshape(-1).view(torch.uint8).numpy().tobytes())
    print(digest.hexdigest())


def wait_for_turn(name):
    """Imports first, which takes longer than the models do."""
    import torch._inductor.compile_fx  # noqa: F401

    if name == "convnet":
        import timm  # noqa: F401
    elif name != "compiled":
        from transformers import LlamaForCausalLM  # noqa: F401
    if "MODELS_LOCK" in os.environ and os.environ.get("RANK", "0") == "0":
        fcntl.flock(os.open(os.environ["MODELS_LOCK"], os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX)


def main(name, how=""):
    wait_for_turn(name)
    if how != "reference":
        return run(name)
    with torch.profiler.profile() as profiler:
        run(name)
    times_ns = {row.key: 1000 * row.self_device_time_total for row in profiler.key_averages() if row.key.startswith("aten::")}
    if os.environ.get("RANK", "0") == "0":
        Path("reference.json").write_text(json.dumps(times_ns))


if __name__ == "__main__":
    main(*sys.argv[1:])
