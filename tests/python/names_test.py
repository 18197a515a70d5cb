"""The names, modules, phases and lines that a PyTorch program gets with no change to it."""

from harness import main
from hooked import HookedCase, launches, ops, path, splits, stack

BLOCK = "Block(x, extras, scale)"
NET = "Net(x)[(4,8)fp32]"
TANH = "aten::tanh[(4,16)fp32]"


def site(split):
    return split["call_site"]["phase"], path(split), split["call_site"]["code"]


class Names(HookedCase):
    def test_training(self):
        profile = self.record("train")  # five steps, of which one is the warm-up
        block = f"{NET} > {BLOCK}[(4,8)fp32]"
        with self.subTest("stacks"):
            self.assertEqual(launches(profile, stack, "aten::tanh"), {f"{block} > {TANH}": 12})
            self.assertEqual(
                launches(profile, stack, "aten::tanh_backward"),
                {f"around > backward > {block} > TanhBackward0 of {TANH} > aten::tanh_backward[(4,16)fp32,(4,16)fp32]": 12},
            )
            # 3 * (8*16 + 16 + 16*8 + 8) + 8*2 + 2 parameters.
            parameters = "[tensors=14,total=(858)fp32]"
            self.assertEqual(
                launches(profile, stack, "aten::_foreach_add_"),
                {f"Optimizer.step#SGD.step > aten::_foreach_add_[{parameters},{parameters}]": 4},
            )
        with self.subTest("only ops that reach the GPU are listed, and backward adds no calls to a module"):
            self.assertFalse([name for name in ops(profile) if "as_strided" in name or "aten::t[" in name])
            self.assertEqual(ops(profile)[f"{BLOCK}[(4,8)fp32]"]["calls"], 12)
            fields = {key: ops(profile)[TANH][key] for key in ("operator", "shapes", "dtypes", "calls")}
            self.assertEqual(fields, {"operator": "aten::tanh", "shapes": ["(4,16)"], "dtypes": ["fp32"], "calls": 12})
        with self.subTest("sites"):
            line = "return self.down(torch.tanh(self.up(x)))"
            self.assertEqual(
                launches(profile, site, "aten::addmm"),
                {("forward", "layers.*.up", line): 12, ("forward", "layers.*.down", line): 12, ("forward", "head.0", "return self.head(x)"): 4},
            )
            # The first layer's input needs no gradient.
            self.assertEqual(
                launches(profile, site, "aten::mm"),
                {("backward", "layers.*.up", line): 20, ("backward", "layers.*.down", line): 24, ("backward", "head.0", "return self.head(x)"): 8},
            )
            self.assertEqual(launches(profile, site, "aten::_foreach_add_"), {("optimizer", None, "optimizer.step()"): 4})
            where = ops(profile)[TANH]["call_site"]
            with open(where["file"]) as file:
                self.assertEqual(file.readlines()[where["line"] - 1].strip(), line)
        with self.subTest("copies and CUDA calls"):
            copies = {(s["pageable"], s["bytes"], s["call_site"]["code"]) for s in splits(profile, rows="transfers")}
            self.assertEqual(copies, {(True, 4 * 128, "fake_gpu.copy_to_device(128, 1)"), (False, 4 * 64, "fake_gpu.copy_to_device(64, 0)")})
            # These two follow the optimizer's step, so those of the first iteration are in the second step.
            (sync,) = splits(profile, "stream sync", "api_calls")
            self.assertEqual((sync["calls"], sync["call_site"]["code"]), (5, "fake_gpu.synchronize(2000)"))
            self.assertGreaterEqual(sync["min_ns"], 2_000_000)
            self.assertEqual([split["bytes"] for split in splits(profile, "allocation", "api_calls")], [5 * 4096])
        with self.subTest("the host's phases"):
            host = profile["run"]["host"]
            self.assertGreaterEqual(host["data_ns"], 4 * 20_000_000)
            self.assertTrue(all(host.values()))
        with self.subTest("the report"):
            # Of each step's 26 kernels, the three blocks have 9 forward and 14 backward.
            self.assertRegex(self.result.stderr, r"\nlayers\.\* +Block +36\.0 us +56\.0 us +92\.0 us")
            self.assertRegex(self.result.stderr, r"\nLinear +28\.0 us +52\.0 us +80\.0 us")
            self.assertRegex(self.result.stderr, r"memcpy HtoD, pageable +512 B +4 .*\n +programs.py:\d+: fake_gpu.copy_to_device\(128, 1\)")
            self.assertIn("| `layers.*` | `Block` |", self.autokernel("report", "run.json", "--format", "markdown").stdout)

    def test_backward_on_another_thread_continues_in_the_callers_ranges(self):
        profile = self.record("backward_on_another_thread")
        node = f"TanhBackward0 of {TANH} > aten::tanh_backward[(4,16)fp32,(4,16)fp32]"
        self.assertEqual(launches(profile, stack, "aten::tanh_backward"), {f"around > backward > {NET} > {BLOCK}[(4,8)fp32] > {node}": 3})
        self.assertEqual(list(launches(profile, site, "aten::tanh_backward")), [("backward", "layers.*", "return self.down(torch.tanh(self.up(x)))")])

    def test_blocks_among_other_layers_are_folded_and_a_final_evaluation_is_pointed_out(self):
        profile = self.record("mixed_layers")
        self.assertEqual(set(launches(profile, lambda split: site(split)[1], "aten::addmm")), {"0", "*.up", "*.down", "3"})
        self.assertIn("is work before or after the steps", " ".join(self.result.stderr.split()))

    def test_a_program_of_bare_ops_is_known_to_have_had_the_hooks(self):
        self.assertEqual(set(self.record("bare_ops")["run"]["host"].values()), {0})
        self.assertIn("torch.compile(step", self.result.stderr)

    def test_a_checkpoint_is_recomputed_in_the_backward_phase(self):
        profile = self.record("backward_on_another_thread checkpoint")
        phase_and_path = lambda split: site(split)[:2]
        self.assertEqual(launches(profile, phase_and_path, "aten::tanh"), {("forward", "layers.*"): 1, ("backward", "layers.*"): 1})
        (split,) = splits(profile, "aten::tanh_backward")
        self.assertEqual([module["class"] for module in split["call_site"]["modules"]], ["Net", "Block"])
        self.assertEqual((split["stack"][0], profile["run"]["iterations"]), ("around", 1))

    def test_arguments_exceptions_and_threads(self):
        profile = self.record("arguments", "--keep-warmup")
        self.assertEqual(
            launches(profile, lambda split: split["stack"][0], "aten::tanh"),
            {
                f"{BLOCK}[(4,8)fp32,{{a=((2)bf16,[()i64])}}]": 1,
                f"{BLOCK}[x=(4,8)fp32,extras=[tensors=9,total=(18)bf16]]": 1,
                f"{BLOCK}[(4,8)fp32,[((2)bf16,(2)bf16),items=30]]": 1,
                f"{BLOCK}[(4,8)fp32,[(2)bf16,[(2)bf16,[(2)bf16,[(2)bf16]]]]]": 1,
                f"{BLOCK}[(4,8)fp32,(-1)fp32]": 1,
                "aten::tanh[(1,2,3,4,5,6,7)fp64]": 1,
                "ManyInputs[[tensors=17,total=(34)bf16]]": 1,
                "aten::tanh[(9)fp32]": 1,
                "aten::tanh[(5)fp32]": 1,
            },
        )
        for kernel, expected in {"after an exception": "", "inside": "ended elsewhere", "after its end": ""}.items():
            self.assertEqual(launches(profile, stack, kernel), {expected: 1})

    def test_shapes_and_names_that_keep_changing_never_fill_the_profile(self):
        tokens = 4000
        for program in (f"decode {tokens}", f"decode {tokens} named"):
            with self.subTest(program):
                profile = self.record(program, "--keep-warmup")
                self.assertNotIn("other", ops(profile))
                self.assertLess(len(profile["ops"]), 3100)
                self.assertGreater(ops(profile)["Decoder(x, cache)[(1,8)fp32,(2,*)fp32]"]["calls"], tokens - 20)
                self.assertEqual(ops(profile)["aten::addmm[(16)fp32,(1,8)fp32,(8,16)fp32]"]["calls"], 3 * tokens + 1)
                # Each call's work counts, whatever its name: a read and a write of 2 * token floats.
                of_cache = [op for name, op in ops(profile).items() if name.startswith("aten::tanh[(2,")]
                self.assertEqual(sum(op["work"]["bytes"] for op in of_cache), 16 * tokens * (tokens + 1) // 2)
        self.assertIn("token *", ops(profile))

    def test_a_large_model_with_changing_shapes_fits(self):
        self.assertEqual(launches(self.record("large_model"), lambda split: split["op"][:6], "aten::tanh"), {"aten::": 23 * 150})

    def test_models_are_told_apart_and_not_kept_alive(self):
        self.record("two_models", "--keep-warmup")
        self.assertEqual(self.result.stdout, "True\n")
        for row in (r"Net\.layers\.\* +Block +3\.00 us", r"Net #2\.layers\.\* +Block +3\.00 us", r"Tanh +Tanh +1\.00 us"):
            self.assertRegex(self.result.stderr, "\n" + row)

    def test_generated_kernels_have_their_ops_and_triton_kernels_their_variants(self):
        profile = self.record("generated_code")
        self.assertEqual(launches(profile, stack, "triton_poi_fused_add_relu_0"), {"fused(aten.add, aten.relu)": 1})
        self.assertEqual(launches(profile, stack, "uncommented"), {"": 1})
        self.assertEqual(launches(profile, stack, "aten::tanh"), {"aten::tanh[(3)fp32]": 1})
        self.assertRegex(splits(profile, "uncommented")[0]["call_site"]["code"], r"^generated\.call")
        self.assertEqual(
            launches(profile, stack, "softmax"),
            {"softmax(x, n, BLOCK)[(2,3)fp32,BLOCK=4]": 1, "softmax(x, n, BLOCK)[(2,3)fp32,BLOCK=8,num_warps=2]": 1},
        )


if __name__ == "__main__":
    main()
