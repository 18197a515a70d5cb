"""Fifteen small PyTorch programs on random data: twelve with one cause of slowness each, and three well tuned.

Each function takes `fixed`, builds a model and its data, and returns the function that runs one step. With `fixed`
set, a slow program makes the usual change for its cause; a tuned program ignores it. Sizes shrink without a GPU.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np  # type: ignore[import-not-found]
import torch  # type: ignore[import-not-found]
import torch.nn.functional as F  # type: ignore[import-not-found]
from torch import nn  # type: ignore[import-not-found]
from torch.nn.attention import SDPBackend, sdpa_kernel  # type: ignore[import-not-found]

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
ON_GPU = DEVICE == "cuda"
BF16 = torch.bfloat16

Step = Callable[[], object]


def start() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(2)


def size(full: int, small: int) -> int:
    return full if ON_GPU else small


def randn(*shape: int, dtype: torch.dtype = BF16) -> torch.Tensor:
    return torch.randn(shape, device=DEVICE, dtype=dtype)


def linear(inputs: int, outputs: int, bias: bool = True, dtype: torch.dtype = BF16) -> nn.Linear:
    return nn.Linear(inputs, outputs, bias=bias, device=DEVICE, dtype=dtype)


def mlp(*widths: int, bias: bool = True, dtype: torch.dtype = BF16) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        layers += [linear(inputs, outputs, bias, dtype), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


def update(optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> torch.Tensor:
    loss.backward()
    optimizer.step()
    optimizer.zero_grad(set_to_none=True)
    return loss.detach()


def product_matcher(fixed: bool) -> Step:
    """Finds the nearest catalog entry for each of several batches of shop listings."""
    start()
    width = size(1024, 32)
    catalog = randn(size(262144, 256), width, dtype=torch.float32)
    catalog /= catalog.norm(dim=1, keepdim=True)
    if fixed:
        catalog = catalog.to(BF16)
    encoder = linear(width, width)
    batches = [randn(size(256, 8), width) for _ in range(size(12, 2))]

    @torch.inference_mode()
    def step() -> object:
        matches = []
        for listings in batches:
            queries = encoder(listings)
            scores = queries @ catalog.to(queries.dtype).T
            matches.append(scores.argmax(dim=1))
        return torch.cat(matches)

    return step


def motion_diffusion(fixed: bool) -> Step:
    """Runs one denoising pass over motion clips, with blocks conditioned on the noise level."""
    start()
    clips, frames, width = size(128, 2), size(256, 8), size(768, 32)
    blocks = [(linear(width, 3 * width), linear(width, 4 * width), linear(4 * width, width)) for _ in range(6)]
    noisy, level = randn(clips, frames, width), randn(clips, 1, width)

    def modulate(x: torch.Tensor, scale: torch.Tensor, shift: torch.Tensor) -> torch.Tensor:
        x = x * torch.rsqrt((x * x).mean(dim=-1, keepdim=True) + 1e-6)
        return x * (1 + scale) + shift

    def gelu(x: torch.Tensor) -> torch.Tensor:
        return 0.5 * x * (1 + torch.tanh(0.7978845608 * (x + 0.044715 * x**3)))

    def block(x: torch.Tensor, condition: torch.Tensor, up: nn.Linear, down: nn.Linear) -> torch.Tensor:
        scale, shift, gate = condition.chunk(3, dim=-1)
        return x + gate * down(gelu(up(modulate(x, scale, shift))))

    run_block = torch.compile(block) if fixed and ON_GPU else block

    @torch.no_grad()
    def step() -> object:
        x = noisy
        for conditioner, up, down in blocks:
            x = run_block(x, conditioner(level), up, down)
        return x

    return step


def gene_autoencoder(fixed: bool) -> Step:
    """Trains a wide autoencoder on gene expression profiles."""
    start()
    genes, hidden = size(16384, 64), size(4096, 32)
    model = mlp(genes, hidden, hidden, hidden, genes)
    profiles = randn(size(768, 8), genes)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True if fixed else None)

    def step() -> object:
        return update(optimizer, F.mse_loss(model(profiles), profiles))

    return step


def speech_encoder(fixed: bool) -> Step:
    """Encodes thirty-second recordings with a transformer."""
    start()
    batch, frames, heads, head_width = size(8, 2), size(1536, 16), size(12, 2), 64
    width = heads * head_width

    class Layer(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.norm1 = nn.LayerNorm(width, device=DEVICE, dtype=BF16)
            self.norm2 = nn.LayerNorm(width, device=DEVICE, dtype=BF16)
            self.qkv = linear(width, 3 * width)
            self.out = linear(width, width)
            self.feed_forward = mlp(width, 4 * width, width)

        def forward(self, x: torch.Tensor) -> torch.Tensor:
            q, k, v = self.qkv(self.norm1(x)).view(batch, frames, 3, heads, head_width).permute(2, 0, 3, 1, 4)
            if fixed:
                mixed = F.scaled_dot_product_attention(q, k, v)
            else:
                mixed = torch.softmax(q @ k.transpose(-2, -1) / math.sqrt(head_width), dim=-1) @ v
            x = x + self.out(mixed.transpose(1, 2).reshape(batch, frames, width))
            return x + self.feed_forward(self.norm2(x))

    model = nn.Sequential(linear(160, width), *(Layer() for _ in range(6))).eval()
    features = randn(batch, frames, 160)

    @torch.inference_mode()
    def step() -> object:
        return model(features)

    return step


def ct_denoiser(fixed: bool) -> Step:
    """Removes noise from stacks of low-dose CT slices with a plain convolutional network."""
    start()
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise([8, *[64] * size(13, 2), 8]):
        conv = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False, device=DEVICE, dtype=BF16)
        nn.init.kaiming_normal_(conv.weight)
        layers += [conv, nn.ReLU(inplace=True)]
    model = nn.Sequential(*layers[:-1]).eval()
    slices = randn(size(16, 2), 8, size(256, 16), size(256, 16))
    if fixed:
        model = model.to(memory_format=torch.channels_last)
        slices = slices.contiguous(memory_format=torch.channels_last)

    @torch.inference_mode()
    def step() -> object:
        return slices - model(slices)

    return step


def toxicity_predictor(fixed: bool) -> Step:
    """Trains a network that predicts many assay results from molecular fingerprints."""
    start()
    molecules, bits, assays = size(16384, 16), size(2048, 64), 128
    hidden = size(1920, 32) if fixed else size(1875, 27)
    model = mlp(bits, hidden, hidden, hidden, hidden, assays)
    fingerprints = (randn(molecules, bits) > 1.5).to(BF16)
    active = (randn(molecules, assays) > 1).to(BF16)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

    def step() -> object:
        return update(optimizer, F.binary_cross_entropy_with_logits(model(fingerprints), active))

    return step


def seismic_detector(fixed: bool) -> Step:
    """Splits seismic traces into frequency bands and classifies each trace by the strength of its bands."""
    start()
    samples, bands = size(4096, 64), 8
    traces = randn(size(8192, 8), samples, dtype=torch.float32)
    frequencies = np.fft.rfftfreq(samples, d=0.01)
    centers = np.geomspace(1.0, 40.0, bands)[:, None]
    taper = torch.from_numpy(np.hanning(samples)).to(DEVICE)
    filters = torch.from_numpy(np.exp(-(((frequencies - centers) / (0.4 * centers)) ** 2))).to(DEVICE)
    if fixed:
        taper, filters = taper.float(), filters.float()
    classifier = mlp(bands, 256, 8)

    @torch.inference_mode()
    def step() -> object:
        spectra = torch.fft.rfft(traces * taper, norm="forward")
        peaks = [torch.fft.irfft(spectra * band, n=samples, norm="forward").amax(dim=1) for band in filters]
        return classifier(torch.stack(peaks, dim=1).to(BF16))

    return step


def lidar_segmenter(fixed: bool) -> Step:
    """Trains a network that labels each lidar point from its own features and a summary of its cloud."""
    start()
    torch.set_float32_matmul_precision("high" if fixed else "highest")
    clouds, count, width, classes = size(16, 2), size(2048, 16), size(1024, 32), 16
    encoder = mlp(8, width // 4, width, width, dtype=torch.float32)
    summary = linear(width, width, dtype=torch.float32)
    decoder = mlp(width, width, width // 2, classes, dtype=torch.float32)
    points = randn(clouds * count, 8, dtype=torch.float32)
    labels = torch.randint(classes, (clouds * count,), device=DEVICE)
    optimizer = torch.optim.AdamW(nn.ModuleList([encoder, summary, decoder]).parameters(), lr=1e-4, fused=True)

    def step() -> object:
        local = encoder(points).view(clouds, count, width)
        joined = local + summary(local.mean(dim=1, keepdim=True))
        return update(optimizer, F.cross_entropy(decoder(joined.flatten(0, 1)), labels))

    return step


def crop_mapper(fixed: bool) -> Step:
    """Classifies crops in multispectral satellite patches that arrive from host memory."""
    start()
    patches, values, hidden = size(12288, 8), size(3072, 48), size(4096, 32)
    model = mlp(values, hidden, hidden, hidden, hidden, 32).eval()
    batches = [randn(patches, values).cpu() for _ in range(2)]
    if fixed and ON_GPU:
        batches = [batch.pin_memory() for batch in batches]
    stream = itertools.cycle(batches)

    @torch.inference_mode()
    def step() -> object:
        return model(next(stream).to(DEVICE, non_blocking=fixed)).argmax(dim=1)

    return step


def fraud_monitor(fixed: bool) -> Step:
    """Scores batches of card payments and counts the alerts that each possible threshold would raise."""
    start()
    features, hidden = size(512, 16), size(4096, 32)
    model = mlp(features, hidden, hidden, hidden, 8).eval()
    batches = [randn(size(8192, 16), features) for _ in range(4)]
    thresholds = np.linspace(0.02, 0.98, 25).tolist()

    @torch.inference_mode()
    def step() -> object:
        alerts = []
        for payments in batches:
            risk = model(payments)[:, 0].sigmoid()
            for threshold in thresholds:
                count = (risk > threshold).sum()
                alerts.append(count if fixed else count.item())
        return torch.stack(alerts) if fixed else alerts

    return step


def dna_read_classifier(fixed: bool) -> Step:
    """Turns DNA reads from text into numbers and predicts the organism that each came from."""
    start()
    count, length, width = size(256, 4), size(1024, 64), size(1024, 32)
    letters = np.frombuffer(b"ACGT", dtype=np.uint8)
    rng = np.random.default_rng(0)
    runs = [[row.tobytes().decode() for row in rng.choice(letters, (count, length))] for _ in range(4)]
    stream = itertools.cycle(runs)
    codes = {"A": 0, "C": 1, "G": 2, "T": 3}
    table = np.zeros(256, dtype=np.uint8)
    table[letters] = np.arange(4)
    embedding = nn.Embedding(4, 16, device=DEVICE, dtype=BF16)
    encoder = mlp(16 * 16, 4 * width, 4 * width, 4 * width, width).eval()
    head = linear(width, 512)

    def encode(reads: list[str]) -> np.ndarray:
        if fixed:
            return table.take(np.frombuffer("".join(reads).encode(), dtype=np.uint8)).reshape(count, length)
        return np.array([[codes[base] for base in read] for read in reads], dtype=np.uint8)

    @torch.inference_mode()
    def step() -> object:
        bases = torch.from_numpy(encode(next(stream)))
        if ON_GPU:
            bases = bases.pin_memory().to(DEVICE, non_blocking=True)
        pieces = embedding(bases.int()).view(-1, 16 * 16)
        return head(encoder(pieces).view(count, -1, width).mean(dim=1)).argmax(dim=1)

    return step


def battery_forecaster(fixed: bool) -> Step:
    """Rolls a learned model of battery packs forward through two days, a quarter of an hour at a time."""
    start()
    dynamics = mlp(64, 256, 256, 64).eval()
    readings = randn(size(128, 4), 64)

    @torch.no_grad()
    def forecast() -> torch.Tensor:
        state = readings
        states = []
        for _ in range(size(192, 4)):
            state = torch.add(state, dynamics(state), alpha=0.05)
            states.append(state)
        return torch.stack(states)

    graph, result = None, None
    if fixed and ON_GPU:
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            forecast()
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=side):
            result = forecast()

    def step() -> object:
        if graph is None:
            return forecast()
        graph.replay()
        return result

    return step


def ad_ranker(fixed: bool) -> Step:
    """Scores candidate ads with a wide network whose bias and ReLU run inside each matrix product."""
    start()
    features, hidden = size(2048, 16), size(4096, 32)
    layers = [linear(inputs, outputs) for inputs, outputs in itertools.pairwise([features, *[hidden] * 6])]
    head = linear(hidden, 64)
    candidates = randn(size(16384, 8), features)

    @torch.inference_mode()
    def step() -> object:
        x = candidates
        for layer in layers:
            x = torch._addmm_activation(layer.bias, x, layer.weight.T)
        return head(x)

    return step


def slide_grader(fixed: bool) -> Step:
    """Grades a whole pathology slide by letting all of its tiles attend to each other."""
    start()
    tiles, features, heads, head_width = size(32768, 32), size(1024, 32), size(16, 2), 128
    width = heads * head_width
    projections = [linear(features, width) for _ in range(3)]
    head = linear(width, 8)
    slide = randn(1, tiles, features)
    backends = [SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION]

    @torch.inference_mode()
    def step() -> object:
        q, k, v = (project(slide).view(1, tiles, heads, head_width).transpose(1, 2) for project in projections)
        with sdpa_kernel(backends, set_priority=True):
            mixed = F.scaled_dot_product_attention(q, k, v)
        return head(mixed.mean(dim=2).flatten(1))

    return step


def fmri_decoder(fixed: bool) -> Step:
    """Trains a decoder from brain scans to the embeddings of the pictures that were being viewed."""
    start()
    scans, voxels = size(16384, 8), size(32768, 64)
    model = mlp(voxels, size(2048, 32), 256, bias=False)
    activity, pictures = randn(scans, voxels), randn(scans, 256)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

    def step() -> object:
        return update(optimizer, F.mse_loss(model(activity), pictures))

    return step


PROGRAMS: dict[str, tuple[str, Callable[[bool], Callable[[], object]]]] = {
    "product_matcher": ("copies", product_matcher),
    "motion_diffusion": ("fusion", motion_diffusion),
    "gene_autoencoder": ("optimizer", gene_autoencoder),
    "speech_encoder": ("attention", speech_encoder),
    "ct_denoiser": ("layout", ct_denoiser),
    "toxicity_predictor": ("alignment", toxicity_predictor),
    "seismic_detector": ("fp64", seismic_detector),
    "lidar_segmenter": ("no_tensor_cores", lidar_segmenter),
    "crop_mapper": ("pageable_copy", crop_mapper),
    "fraud_monitor": ("sync", fraud_monitor),
    "dna_read_classifier": ("host_gap", dna_read_classifier),
    "battery_forecaster": ("launch_bound", battery_forecaster),
    "ad_ranker": ("", ad_ranker),
    "slide_grader": ("", slide_grader),
    "fmri_decoder": ("", fmri_decoder),
}
