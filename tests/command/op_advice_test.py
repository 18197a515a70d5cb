"""Findings about PyTorch's ops. A fixed kernel's time comes from its bytes or FLOPs, at a typical rate."""

import json

import harness
from simulator import BF16_GEMM, COPY, POINTWISE, SGEMM, TF32_GEMM, PlanCase

SQUARE = ([4096, 4096], [4096, 4096])
SQUARE_FLOPS = 2 * 4096**3
BIG = [64, 1024, 1024]
CONVOLUTION = "sm90_xmma_fprop_implicit_gemm_bf16bf16_bf16f32_f32_nhwckrsc_nhwc_tilesize128x128x64_execute_kernel__5x_cudnn"
V100 = {"name": "Tesla V100-SXM2-32GB", "computeMajor": 7, "numSms": 80}


def memory_us(size):
    """At 2.7 TB/s."""
    return size / 2.7e6


class Ops(PlanCase):
    def test_fp32_products_and_then_16_bits(self):
        def step(host, fixed):
            host.op("aten::mm", TF32_GEMM if fixed else SGEMM, SQUARE_FLOPS / (330e6 if fixed else 50e6), *SQUARE, dtype="fp32")

        finding = self.check_gain("no_tensor_cores", step)
        self.assertEqual(finding["code"], 'torch.set_float32_matmul_precision("high")')
        self.assertIn("50.0 TFLOP/s, where the tf32 peak is 495", finding["evidence"])
        self.assertIn("Results change", finding["numerics"])
        self.check_gain("precision", lambda host, fixed: host.op("aten::mm", BF16_GEMM, SQUARE_FLOPS / 700e6, *SQUARE) if fixed else step(host, True))

    def test_tf32_in_a_convolution_says_nothing_of_the_other_products(self):
        def step(host):
            host.op("aten::cudnn_convolution", TF32_GEMM, 2000, dtype="fp32")
            host.op("aten::mm", SGEMM, 2700, *SQUARE, dtype="fp32")

        self.assertEqual(self.findings(step)[0]["code"], 'torch.set_float32_matmul_precision("high")')

    def test_a_gpu_without_tf32_is_told_to_use_fp16(self):
        (finding,) = self.findings(lambda host: host.op("aten::mm", "volta_sgemm_128x64_nn", 11000, *SQUARE, dtype="fp32"), gpu=V100)
        self.assertEqual(finding["cause"], "no_tensor_cores")
        self.assertIn("torch.float16", finding["code"])

    def test_an_fp32_product_that_memory_limits_gains_nothing_from_tensor_cores(self):
        self.assertEqual(self.findings(lambda host: host.op("aten::mm", SGEMM, memory_us(4 * 8192**2), [2, 8192], [8192, 8192], dtype="fp32")), [])

    def test_fp64_but_not_a_python_float(self):
        def step(host, fixed):
            host.op("aten::mul", POINTWISE, memory_us(2 * 2**26 * (4 if fixed else 8)), BIG, [], dtype=["fp32" if fixed else "fp64", "fp64"])

        self.check_gain("fp64", step)

    def test_complex_doubles_are_fp64(self):
        def step(host, fixed):
            host.op("aten::mul", POINTWISE, memory_us(2 * 2**26 * (8 if fixed else 16)), BIG, dtype=["c64" if fixed else "c128"])

        self.assertIn("complex64", self.check_gain("fp64", step)["code"])

    def test_alignment_names_the_size_of_the_weight(self):
        def step(host, fixed):
            size = 50304 if fixed else 50257
            kernel = BF16_GEMM if fixed else "void cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_bf16_256x128_tn_align1>(int)"
            host.op("aten::mm", kernel, 2 * 60001 * 768 * size / (650e6 if fixed else 100e6), [60001, 768], [768, size])

        self.assertEqual(self.check_gain("alignment", step)["code"], "size = 50304  # not 50257")

    def test_nchw_in_half_precision_unless_a_norm_needs_it(self):
        def step(host, fixed, norm="aten::cudnn_batch_norm"):
            for _ in range(0 if fixed else 2):
                host.op("aten::cudnn_convolution", "void cudnn::engines_precompiled::nchwToNhwcKernel<__nv_bfloat16, __nv_bfloat16, float>(int)", 150)
            host.op("aten::cudnn_convolution", CONVOLUTION, 400)
            host.op(norm, "void cudnn::bn_fw_tr_1C11_kernel_NCHW<float>(int)", 300 if fixed else 600)

        self.assertIn("channels_last", self.check_gain("layout", step)["code"])
        self.assertEqual(self.findings(lambda host: step(host, False, "aten::native_group_norm")), [])

    def test_attention_by_its_shapes(self):
        scores = [8, 16, 2048, 2048]
        size = 2 * 128 * 2048**2

        def step(host, fixed):
            host.gemm(500)
            if fixed:
                return host.op("aten::_flash_attention_forward", "void pytorch_flash::flash_fwd_kernel<64>(int)", 4 * 128 * 2048**2 * 64 / 300e6)
            host.op("aten::bmm", BF16_GEMM, memory_us(size), [128, 2048, 64], [128, 64, 2048])
            host.op("aten::mul", POINTWISE, memory_us(2 * size), scores)
            host.op("aten::_softmax", "void softmax_warp_forward<c10::BFloat16>(int)", memory_us(2 * size), scores)
            return host.op("aten::bmm", BF16_GEMM, memory_us(size), [128, 2048, 2048], [128, 2048, 64])

        self.assertIn("scaled_dot_product_attention", self.check_gain("attention", step)["code"])
        self.assertEqual(len(self.findings(lambda host: step(host, False))), 1)

    def test_a_softmax_that_no_product_reads_is_not_attention(self):
        def step(host):
            host.op("aten::bmm", BF16_GEMM, 500, [8, 2048, 512], [8, 512, 4096])
            host.op("aten::_softmax", "void softmax_warp_forward<c10::BFloat16>(int)", 500, [8, 2048, 4096])

        self.assertEqual(self.findings(step), [])

    def test_an_optimizer_over_lists(self):
        def step(host, fixed):
            host.gemm(3000)
            passes = {"_fused_adamw_": 7} if fixed else {"_foreach_lerp_": 3, "_foreach_mul_": 4, "_foreach_addcmul_": 3, "_foreach_sqrt": 4, "_foreach_addcdiv_": 4}
            with host.range("Optimizer.step#AdamW.step"):
                for name, values in passes.items():
                    host.op(f"aten::{name}", "void at::native::multi_tensor_apply_kernel<T>(T)", memory_us(4 * values * 2e8))

        self.assertEqual(self.check_gain("optimizer", step)["code"], "optimizer = torch.optim.AdamW(model.parameters(), ..., fused=True)")

    def test_an_optimizer_that_makes_the_step_launch_bound_is_the_cause(self):
        def step(host, fixed):
            host.gemm(1000)
            with host.range("Optimizer.step#Adam.step"):
                for name in ["_fused_adam_"] * 10 if fixed else ["mul_", "addcmul_", "sqrt", "addcdiv_"] * 200:
                    host.op(f"aten::{name}", POINTWISE, 2)

        self.check_gain("optimizer", step)

    def test_a_chain_but_not_single_ops_between_products(self):
        def step(host, fixed):
            for _ in range(4):
                host.gemm(300)
                for name in ["gelu"] if fixed else ["pow", "mul", "add", "tanh", "mul"]:
                    host.op(f"aten::{name}", POINTWISE, memory_us(4 * 2**26), BIG)

        self.assertEqual(self.check_gain("fusion", step)["code"], "model.compile()")

    def test_gathers_are_part_of_a_chain(self):
        gather = "void at::native::vectorized_gather_kernel<16, long>(char*, char*, long*, int, long, long, long, long, bool)"

        def step(host, fixed):
            host.gemm(300)
            for name, kernel in [("index", gather), ("mul", POINTWISE)] * 3:
                host.op(f"aten::{name}", kernel, 400, BIG)
                if fixed:
                    break

        self.check_gain("fusion", step)

    def test_casts_and_layout_copies(self):
        for dtypes, title in [(["fp32", "bf16"], "cast back and forth"), (["bf16", "bf16"], "another layout")]:

            def step(host, fixed, dtypes=dtypes):
                host.gemm(300)
                if not fixed:
                    host.op("aten::copy_", COPY, 400, BIG, BIG, dtype=dtypes)

            self.assertIn(title, self.check_gain("copies", step)["title"])

    def test_a_finding_names_the_module_and_the_python_line(self):
        profile = self.profile_of(self.trace_of(lambda host: host.op("aten::mm", SGEMM, 2700, *SQUARE, dtype="fp32")))
        modules = [{"model": "Net", "path": "", "class": "Net"}, {"model": "Net", "path": "layers.*.up", "class": "Linear"}]
        profile["kernels"][0]["splits"][0]["call_site"] = {"modules": modules, "phase": "forward", "file": "/src/net.py", "line": 12, "code": "x = self.up(x)"}
        saved = self.write("saved.json", profile)
        (finding,) = self.findings_in(saved)["findings"]
        self.assertEqual([finding[key] for key in ("module", "file", "line")], ["layers.*.up (Linear)", "/src/net.py", 12])
        self.assertRegex(self.autokernel("report", saved).stdout, r"Module: +layers\.\*\.up \(Linear\)\n +Line: +net.py:12: x = self.up\(x\)")
        self.assertRegex(self.autokernel("report", saved, "--format", "markdown").stdout, r"\| HIGH \| fp32 GEMMs.*`net.py:12: x = self.up\(x\)`.*`torch.set_float32")

    def test_the_demo_is_told_of_its_fp32_gemms(self):
        demo = harness.ROOT / "tests/page/data/transformer.json"
        first = self.findings_in(demo)["findings"][0]
        self.assertEqual((first["cause"], first["priority"]), ("no_tensor_cores", "HIGH"))
        self.assertIn("CUBLAS_TF32_TENSOR_OP_MATH", first["code"])
        kernels = json.loads(demo.read_text())["kernels"]
        self.assertLessEqual(first["saving_ns"][1], sum(kernel["total_ns"] for kernel in kernels if "gemm" in kernel["name"]))


if __name__ == "__main__":
    harness.main()
