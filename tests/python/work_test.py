"""FLOPs and bytes from shapes, in a live run and in PyTorch's own trace of the same ops."""

import json
import subprocess
from collections import Counter

from harness import main
from hooked import HERE, PYTHON, HookedCase

ATTENTION = "aten::_scaled_dot_product_flash_attention_for_cpu"


def work_in(profile):
    return {op["name"]: op["work"] for op in profile["ops"] if "work" in op}


class Work(HookedCase):
    def test_flops_and_bytes(self):
        script = [PYTHON, HERE / "products.py"]
        counted = json.loads(subprocess.run([*script, "trace"], cwd=self.folder, capture_output=True, check=True).stdout)
        self.autokernel("run", "-o", "run.json", "--", *script)
        work = work_in(self.read("run.json"))

        with self.subTest("autocast's outer call has no work of its own"):
            self.assertNotIn("aten::bmm[(1,2,3)fp32,(1,3,4)fp32]", work)
            in_bf16 = work["aten::bmm[(1,2,3)bf16,(1,3,4)bf16]"]
            self.assertEqual(in_bf16, {"flops": 2 * 2 * 3 * 4, "bytes": 2 * (6 + 12 + 8), "dtype": "bf16"})
        with self.subTest("products and convolutions equal flop_counter's"):
            flops = Counter({"aten::bmm": -in_bf16["flops"]})
            for name, amounts in work.items():
                flops[name.partition("[")[0].replace("::_conv", "::conv")] += amounts["flops"]
            products = ["mm", "addmm", "bmm", "baddbmm", "convolution", "convolution_backward"]
            self.assertEqual({op: flops[f"aten::{op}"] for op in products}, {op: counted[f"aten::{op}"] for op in products})
        with self.subTest("attention equals flop_counter's, less the scores that a causal mask skips"):
            for suffix in ("", "_backward"):
                full = counted[f"attention{suffix}"]
                self.assertEqual(flops[ATTENTION + suffix], full + full // (16 * 24) * (16 * 17 // 2))
        with self.subTest("bytes"):
            expected = {
                "aten::mm[(3,5)fp32,(5,7)fp32]": 4 * (15 + 35 + 21),
                "aten::_convolution[(2,3,17,19)fp32,(8,3,3,3)fp32,(8)fp32]": 4 * (2 * 3 * 17 * 19 + 216 + 8 + 2 * 8 * 9 * 10),
                "aten::_convolution[(2,4,7,7)fp32,(4,5,3,3)fp32]": 4 * (2 * 4 * 49 + 180 + 2 * 5 * 14 * 14),
                f"{ATTENTION}[(2,3,16,8)fp32,(2,3,24,8)fp32,(2,3,24,8)fp32]": 4 * 2 * 3 * 8 * (16 + 24 + 24 + 16),
                "aten::native_layer_norm[(10,20)fp32]": 4 * 2 * 200,
                "aten::_softmax[(10,20)fp32]": 4 * 2 * 200,
                "aten::clamp_min[(10,20)fp32]": 4 * 2 * 200,
                "aten::gt[(10,1)fp32,(1,20)fp64]": 4 * 10 + 8 * 20 + 200,
                "aten::cumsum[(10,30)fp32]": 4 * (30 + 300),
                "aten::linalg_vector_norm[(4,5,6)fp32]": 4 * (120 + 1),
                "aten::amax[(10,20)fp32]": 4 * (200 + 10),
            }
            self.assertEqual({name: work[name]["bytes"] for name in expected}, expected)
            self.assertNotIn("aten::relu[(10,20)fp32]", work)
        with self.subTest("a trace gets the same"):
            traced = work_in(self.profile_of("trace.json"))
            self.maxDiff = None
            self.assertEqual({name: traced.get(name) for name in work}, work)


if __name__ == "__main__":
    main()
