#!/usr/bin/env python3
"""Three models as their libraries build them, with random weights and data.

usage: real_models.py gpt2|resnet50|llama [CAUSE...]

Prints the time of a step. Each CAUSE makes the change that the plan gives for a finding of that name.
It needs a GPU, and transformers or timm.
"""

import sys
import time
from collections.abc import Callable

import torch  # type: ignore[import-not-found]

Step = Callable[[], object]


def training_step(model: torch.nn.Module, loss_of: Step, changes: set[str]) -> Step:
    if "fusion" in changes:
        model.compile()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused="optimizer" in changes or None)

    def step() -> None:
        with torch.autocast("cuda", dtype=torch.bfloat16, enabled="precision" in changes):
            loss = loss_of()
        loss.backward()  # type: ignore[attr-defined]
        optimizer.step()
        optimizer.zero_grad()

    return step


def gpt2(changes: set[str]) -> Step:
    """Trains on 8 sequences of 1,024 tokens."""
    import transformers  # type: ignore[import-not-found]

    with torch.device("cuda"):
        config = transformers.GPT2Config(vocab_size=50304 if "alignment" in changes else 50257)
        model = transformers.GPT2LMHeadModel(config)
        tokens = torch.randint(50257, (8, 1024))
    return training_step(model, lambda: model(tokens, labels=tokens).loss, changes)


def resnet50(changes: set[str]) -> Step:
    """Trains on 128 images, which come from the host."""
    import timm  # type: ignore[import-not-found]

    order = torch.channels_last if "layout" in changes else torch.contiguous_format
    model = timm.create_model("resnet50").to("cuda", memory_format=order)
    is_pinned = "pageable_copy" in changes
    images, labels = torch.randn(128, 3, 224, 224, pin_memory=is_pinned), torch.randint(1000, (128,), device="cuda")

    def loss_of() -> object:
        batch = images.to("cuda", non_blocking=is_pinned).to(memory_format=order)
        return torch.nn.functional.cross_entropy(model(batch), labels)

    return training_step(model, loss_of, changes)


def llama(changes: set[str]) -> Step:
    """Generates 32 tokens for one prompt, with the sizes of Llama 3.2 1B."""
    from transformers import AutoModelForCausalLM, LlamaConfig

    sizes = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16, "num_key_value_heads": 8}
    with torch.device("cuda"):
        model = AutoModelForCausalLM.from_config(LlamaConfig(vocab_size=128256, **sizes), dtype=torch.bfloat16).eval()
        prompt = torch.randint(128256, (1, 64))
    # With a static cache, generate() compiles the model and replays it as a CUDA graph.
    cache = "static" if "launch_bound" in changes else "dynamic"
    return lambda: model.generate(prompt, max_new_tokens=32, min_new_tokens=32, cache_implementation=cache, pad_token_id=0)


MODELS = {"gpt2": gpt2, "resnet50": resnet50, "llama": llama}


def main(name: str, *changes: str) -> None:
    if "no_tensor_cores" in changes:
        torch.set_float32_matmul_precision("high")
    step = MODELS[name](set(changes))
    for count in (3, 3 if name == "llama" else 12):  # the first round warms up
        start = time.perf_counter()
        for _ in range(count):
            step()
        torch.cuda.synchronize()
    print(f"step_ms {1000 * (time.perf_counter() - start) / count:.2f}")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in MODELS:
        sys.exit(__doc__)
    main(*sys.argv[1:])
