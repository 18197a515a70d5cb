"""Simulates a host that feeds one CUDA stream, and writes the trace that torch.profiler would.

The tests run a program twice, slow and fixed, to get a gain that does not come from the plan's model.
Times are in microseconds.
"""

import contextlib
import json

import harness
from traces import event

H100 = {"id": 0, "name": "NVIDIA H100 80GB HBM3", "computeMajor": 9, "computeMinor": 0, "numSms": 132, "maxThreadsPerMultiprocessor": 2048}
BF16_GEMM = "nvjet_tst_128x256_64x4_2x1_v_bz_coopA_TNN"
SGEMM = "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize128x128x8_stage3_warpsize2x2x1_ffma_aligna4_alignc4_execute_kernel__5x_cublas"
TF32_GEMM = "sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n_tilesize128x128x32_warpgroupsize1x1x1_execute_segment_k_off_kernel__5x_cublas"
POINTWISE = "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>>(int)"
COPY = "void at::native::elementwise_kernel<128, 4, at::native::direct_copy_kernel_cuda(at::TensorIteratorBase&)>(int)"
TYPES = {"fp32": "float", "fp64": "double", "bf16": "c10::BFloat16", "fp16": "c10::Half", "c64": "c10::complex<float>", "c128": "c10::complex<double>"}
STEPS = 6


class Simulator:
    def __init__(self, slowdown):
        self.slowdown = slowdown  # of PyTorch's own code, by the profiler
        self.now = self.gpu_free = 1000.0
        self.events = []

    @contextlib.contextmanager
    def range(self, name, *shapes, dtype="bf16"):
        """`dtype` may be a list, with one for each shape."""
        start = self.now
        yield
        self.now += 0.1
        dtypes = [dtype] * len(shapes) if isinstance(dtype, str) else dtype
        arguments = {"Input Dims": shapes, "Input type": [TYPES[each] for each in dtypes]} if shapes else {}
        self.events.append(event("cpu_op", name, start, self.now - start, **arguments))
        self.now += 0.1

    def call(self, name, until):
        correlation = len(self.events) + 1
        self.events.append(event("cuda_runtime", name, self.now, until - self.now, correlation=correlation))
        self.now = until
        return correlation

    def enqueue(self, category, name, time, function, blocks=False, **arguments):
        start = max(self.now + 5, self.gpu_free)
        self.gpu_free = start + time
        correlation = self.call(function, self.gpu_free if blocks else self.now + 3)
        self.events.append(event(category, name, start, time, 7, correlation=correlation, device=0, **arguments))

    def op(self, name, kernel, time, *shapes, dtype="bf16"):
        """Takes the host 12 us without the profiler."""
        with self.range(name, *shapes or [[8]], dtype=dtype):
            self.now += 12 * self.slowdown - 3.2
            self.enqueue("kernel", kernel, time, "cudaLaunchKernel")

    def gemm(self, time):
        """At 700 TFLOP/s."""
        self.op("aten::mm", BF16_GEMM, time, [round(time * 350e6 / 4096**2) + 1, 4096], [4096, 4096])

    def synchronize(self, function="cudaStreamSynchronize"):
        self.call(function, max(self.now, self.gpu_free) + 4)

    def item(self):
        with self.range("aten::item", [1]):
            self.enqueue("gpu_memcpy", "Memcpy DtoH (Device -> Pageable)", 2, "cudaMemcpyAsync", blocks=True, bytes=4)
            self.synchronize()

    def copy(self, size, direction="HtoD", pinned=False):
        memory = "Pinned" if pinned else "Pageable"
        name = f"Memcpy HtoD ({memory} -> Device)" if direction == "HtoD" else f"Memcpy DtoH (Device -> {memory})"
        with self.range("aten::copy_", [size // 2], [size // 2]):
            self.enqueue("gpu_memcpy", name, size / (50e3 if pinned else 10e3), "cudaMemcpyAsync", blocks=not pinned, bytes=size)
            if not pinned:
                self.synchronize()

    def run(self, step):
        """Returns the time of the last step."""
        for number in range(STEPS):
            start = max(self.now, self.gpu_free)
            with self.range(f"ProfilerStep#{number}"):
                step(self)
        return max(self.now, self.gpu_free) - start


class PlanCase(harness.Case):
    def trace_of(self, step, name="trace.json", gpu=None, **top):
        simulator = Simulator(slowdown=1.84)
        simulator.run(step)
        return self.write(name, {"traceEvents": simulator.events, "deviceProperties": [H100 | (gpu or {})], **top})

    def findings_in(self, *files):
        return json.loads(self.autokernel("report", "--format", "findings", *files).stdout)

    def findings(self, step, **options):
        return self.findings_in(self.trace_of(step, **options))["findings"]

    def check_gain(self, cause, step, **options):
        """`step(simulator, fixed)` must gain what the first finding says, and then lack that cause."""
        first = self.findings(lambda simulator: step(simulator, False), **options)[0]
        self.assertEqual((first["cause"], first["priority"]), (cause, "HIGH"), first)
        slow, fixed = (Simulator(slowdown=1).run(lambda simulator, fixed=fixed: step(simulator, fixed)) for fixed in (False, True))
        low, high = (end / 1000 / STEPS for end in first["saving_ns"])
        self.assertTrue(low <= slow - fixed <= high <= 2 * low, (low, slow - fixed, high))
        after = self.findings(lambda simulator: step(simulator, True), **options)
        self.assertNotIn(cause, [each["cause"] for each in after if each["priority"] != "LOW"])
        return first
