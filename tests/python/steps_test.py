"""The steps and the warm-up of a PyTorch program that does not mark them."""

import json
import linecache

from harness import main
from hooked import HookedCase, launches, path, stack


def steps_of(profile, kernel="aten::tanh"):
    """The kind, the iterations and their launches of the kernel, and the same two for the warm-up."""
    count = lambda kernels: sum(row["calls"] for row in kernels if row["name"] == kernel)
    run, warmup = profile["run"], profile.get("warmup")
    return (run.get("step_kind"), run["iterations"], count(profile["kernels"]), warmup and (warmup["steps"], count(warmup["kernels"])))


class Steps(HookedCase):
    def test_optimizer_steps_and_marked_steps(self):
        found = self.record("train")
        self.assertEqual(steps_of(found), ("optimizer", 4, 12, (1, 3)))
        self.assertEqual(found["run"]["steps"]["wall"]["calls"], 4)
        self.assertGreaterEqual(found["run"]["steps"]["wall"]["min_ns"], 20_000_000)  # loading a batch
        self.assertEqual(found["ledger"]["launched"], sum(kernel["calls"] for kernel in found["kernels"]))
        self.assertIn("left out of all other figures", self.result.stderr)
        gaps = {gap["kind"]: gap for gap in found["gaps"]}
        self.assertGreaterEqual(gaps["data loading"]["total_ns"], 3 * 20_000_000)  # between the four steps
        self.assertGreaterEqual(gaps["synchronization"]["total_ns"], 3 * 2_000_000)
        self.assertRegex(self.result.stderr, r"HIGH +The GPU waits for input")

        marked = self.record("train marked", output="marked.json")
        self.assertEqual(steps_of(marked), (None, 5, 15, None))
        self.assertEqual(marked["run"]["steps"]["wall"]["calls"], 4)

        self.autokernel("diff", "run.json", "run.json")
        for gate in ([], ["--max-slowdown", "50"]):
            result = self.autokernel("diff", "run.json", "marked.json", *gate, status=2)
            self.assertIn("OLD has a step at each optimizer step, and NEW has steps that it marks", result.stderr)

    def test_a_wait_for_input_names_the_loader_and_its_line(self):
        for how, loader, change in [("plain", "SingleProcess", "Load batches in worker"), ("fork", "MultiProcessing", "workers do not keep up")]:
            with self.subTest(how):
                self.record(f"train {how} 12", output=f"{how}.json")
                plan = json.loads(self.autokernel("report", "--format", "findings", f"{how}.json").stdout)
                (finding,) = (each for each in plan["findings"] if each["op"] == f"enumerate(DataLoader)#_{loader}DataLoaderIter.__next__")
                self.assertIn(change, finding["change"])
                self.assertIn("for batch in torch.utils.data.DataLoader(", linecache.getline(finding["file"], finding["line"]))

    def test_each_call_of_the_largest_module_is_a_step(self):
        self.assertEqual(steps_of(self.record("decode 10"), "sample"), ("module", 9, 9, (1, 1)))

    def test_steps_that_compile_are_warm_up(self):
        for what in ("module", "function"):
            with self.subTest(what):
                profile = self.record(f"recompiled {what}")
                self.assertEqual(steps_of(profile)[:3], ("module", 6, 6))
                self.assertEqual(profile["warmup"]["steps"], 2)
                self.assertLess(0, profile["warmup"]["compile_ns"])
                self.assertLess(profile["run"]["steps"]["wall"]["max_ns"], profile["warmup"]["compile_ns"] / 2)
                self.assertTrue(all("Torch-Compiled Region" in name for name in launches(profile, stack)))

    def test_a_graph_captured_in_a_pause_keeps_its_names_and_its_replays_are_steps(self):
        profile = self.record("pause_and_replay")
        self.assertEqual(self.result.stdout, "[0, 1, 0]\n", "CUPTI's records are off in a pause")
        self.assertEqual(launches(profile, stack), {"Block(x, extras, scale)[(4,8)fp32] > aten::tanh[(4,16)fp32]": 7})
        self.assertEqual(launches(profile, path), {"": 7})
        self.assertEqual(steps_of(profile), ("module", 7, 7, None))
        (tanh,) = [op for op in profile["ops"] if op["name"].startswith("aten::tanh")]
        self.assertEqual(tanh["work"]["bytes"], 7 * 2 * 4 * 16 * 4)


class StepCounts(HookedCase):
    """These do not depend on the version of Python or PyTorch, so they run with one."""

    def test_accumulated_gradients_are_one_step(self):
        self.assertEqual(steps_of(self.record("train accumulate")), ("optimizer", 4, 36, (1, 9)))

    def test_a_single_step_is_shown_whole(self):
        self.assertEqual(steps_of(self.record("train plain 1")), (None, 1, 3, None))

    def test_keep_warmup(self):
        self.assertEqual(steps_of(self.record("train", "--keep-warmup")), ("optimizer", 5, 15, None))

    def test_programs_of_other_shapes(self):
        for how, expected in {
            "optimizers": ("optimizer", 9, 9, (1, 1)),
            "evaluation": ("optimizer", 9, 9, (1, 1)),
            "forward": ("module", 9, 9, (1, 1)),
            "final": ("module", 9, 9, (1, 1)),
            "smaller": ("module", 9, 9, (1, 1)),
            "restart": ("module", 10, 10, None),
            "stop": ("module", 9, 9, (1, 1)),
            "graph_and_module": ("module", 10, 10, None),
            "graph": ("optimizer", 10, 10, (3, 3)),
        }.items():
            with self.subTest(how):
                profile = self.record(f"loop {how}")
                self.assertEqual(steps_of(profile, "step"), expected)
                self.assertLess(profile["run"]["steps"]["wall"]["max_ns"], 300_000_000)
                if how == "evaluation":
                    self.assertEqual(steps_of(profile)[2], 9 * 3)
        self.assertIn("one for each call of SGD.step", self.result.stderr)

    def test_a_kernel_that_waits_for_the_host_keeps_the_warm_up_in_the_totals(self):
        profile = self.record("loop busy", warnings=None)
        self.assertEqual(steps_of(profile, "step"), ("optimizer", 10, 10, None))
        self.assertRegex("".join(profile["warnings"]), "^The warm-up is counted with the rest")


if __name__ == "__main__":
    main()
