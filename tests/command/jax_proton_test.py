"""Importing the traces of JAX and the files of Proton."""

import gzip
import json
import random

import harness
from samples import SEEDS, by_name, totals
from traces import splits

DETAILS = "regs:24 static_shared:16 dynamic_shared:32 grid:512,1,1 block:32,4,1 occ_pct:100"


def process(pid, name):
    return {"ph": "M", "pid": pid, "name": "process_name", "args": {"name": name}}


def span(pid, title, ts, dur, **args):
    return {"ph": "X", "pid": pid, "tid": 1, "name": title, "ts": ts, "dur": dur, "args": args}


def frame(name, *children, **metrics):
    return {"children": children, "frame": {"name": name, "type": "function"}, "metrics": metrics}


def kernel(name, calls, total_ns, *children, **metrics):
    return frame(name, *children, count=calls, device_id="0", **{"time (ns)": total_ns}, **metrics)


class Jax(harness.Case):
    def test_host_events_of_the_same_name_are_not_counted(self):
        expected = {"gemm_fusion_dot_3": (2, 209_875), "input_reduce_fusion_1": (2, 237_500), "loop_tanh_fusion": (2, 153_875)}
        self.assertEqual(totals(self.profile_of(SEEDS / "jax.json")), expected)

    def test_the_change_is_a_line_of_jax(self):
        events = [process(1, "/device:GPU:0"), *(span(1, "ampere_sgemm_128x64_nn", 1000 * at, 990, kernel_details=DETAILS) for at in range(9))]
        plan = json.loads(self.autokernel("report", "--format", "findings", self.write("t.json", {"traceEvents": events})).stdout)
        self.assertRegex(plan["findings"][0]["code"], r"^jax\.config\.update\(")

    def test_scopes_copies_and_lines_that_only_group_kernels(self):
        copy = "kind_src:pageable kind_dst:device size:4096 dest:0 async:1"
        events = [
            process(2, "/device:GPU:1"),
            process(701, "/host:CPU"),
            span(701, "MemcpyH2D", 0, 50, memcpy_details=copy),
            span(2, "MemcpyH2D", 0, 1, memcpy_details=copy),
            span(2, "Memset 3", 1, 1, Memset_details="kind:device num_bytes:4 async:1"),
            span(2, "jit_update", 4, 6),
            span(2, "fusion", 4, 2, kernel_details=DETAILS, hlo_module="jit_update", name="jit(update)/Dense_0/dot_general"),
            span(2, "fusion", 7, 3, kernel_details=DETAILS, hlo_module="jit_update"),
            {},
        ]
        profile = self.profile_of(self.write("t.json", {"traceEvents": events}))
        self.assertEqual(splits(profile), {("fusion", "jit(update)", "Dense_0", "dot_general"): 1, ("fusion", "jit(update)"): 1})
        (fusion,) = profile["kernels"]
        resources = fusion["resources"]
        self.assertEqual((fusion["splits"][0]["device"], resources["block_threads"], resources["shared_bytes"]), (1, 128, 48))
        transfers = {row["kind"]: (row["total_ns"], row["bytes"], row["splits"][0]["pageable"]) for row in profile["transfers"]}
        self.assertEqual(transfers, {"memcpy HtoD": (1000, 4096, True), "memset": (1000, 4, False)})
        self.assertEqual((profile["source"], profile["run"]["wall_ns"], profile["run"]["gpu_idle_ns"]), ("jax", 10_000, 3000))

    def test_a_function_is_one_op_however_its_kernels_name_it(self):
        names = [{"name": "jit(_solve)/while/body"}, {"name": "jit(_solve)"}, {"name": "rhs"}, {}, {"name": "while/body/add"}]
        events = [span(1, "k", 10 * at, 2, kernel_details=DETAILS, hlo_module="jit__solve", **name) for at, name in enumerate(names)]
        profile = self.profile_of(self.write("t.json", [process(1, "/device:GPU:0"), *events]))
        self.assertEqual(splits(profile), {("k", "jit(_solve)"): 4, ("k", "jit(_solve)", "add"): 1})

    def test_rocm(self):
        copy = "kind:Unknown size:655360 dest:2 async:1"
        events = [process(1, "/device:GPU:0"), span(1, "CopyDeviceToDevice", 0, 17, memcpy_details=copy)]
        early = span(1, "k", 20, 900, kernel_details="regs:2191500840 static_shared:32462 grid:1280,1,1 block:256,1,1")
        late = span(1, "k.kd", 20, 900, kernel_details=" grid:1280,1,1 block:256,1,1 private_mem:0 group_mem:0")
        for others in ([early, span(701, "hipMemcpyDtoDAsync", 0, 9, memcpy_details=copy)], [late]):
            path = self.write("t.json", events + others)
            profile = self.profile_of(path)
            self.assertEqual([(row["kind"], row["bytes"]) for row in profile["transfers"]], [("memcpy DtoD", 655_360)])
            self.assertIsNone(profile["kernels"][0]["resources"])
            self.assertIn("rocprof-compute", self.autokernel("report", path).stdout)

    def test_a_trace_with_no_gpu_says_so(self):
        profile = self.profile_of(self.write("t.json", [process(701, "/host:CPU"), span(701, "train", 0, 9)]))
        self.assertIn("jax.devices()", *profile["warnings"])

    def test_the_folder_that_the_profiler_was_given(self):
        run = self.folder / "log/plugins/profile/2026_05_25_04_15_18"
        run.mkdir(parents=True)
        for name in ("host.trace.json.gz", "perfetto_trace.json.gz"):
            (run / name).write_bytes(gzip.compress((SEEDS / "jax.json").read_bytes()))
        self.assertEqual(totals(self.profile_of("log")), totals(self.profile_of(SEEDS / "jax.json")))
        run.with_name("2026_05_26_00_00_00").mkdir()
        self.assertRegex(self.autokernel("report", "log", status=2).stderr, "2 runs.*2026_05_26")

    def test_a_trace_at_the_limit_of_xla_is_partial(self):
        events = json.dumps([process(1, "/device:GPU:0"), span(1, "k", 0, 1, kernel_details=DETAILS)])
        profile = self.profile_of(self.write("t.json", events[:-1] + ',{"ph":"X"}' * 999_999 + "]"))
        self.assertTrue(profile["run"]["partial"])


class Proton(harness.Case):
    def profile_of_tree(self, *children, gpus=None):
        return self.profile_of(self.write("p.hatchet", [kernel("ROOT", 0, 0, *children), gpus or {}]))

    def test_scopes_are_ops(self):
        profile = self.profile_of(SEEDS / "proton.hatchet")
        self.assertEqual(sum(row["total_ns"] for row in profile["kernels"]), 6_417_802)
        self.assertEqual({op["name"]: op["inclusive_ns"] for op in profile["ops"]}, {"step [n=96]": 2_195_065 + 2_173_166})

    def test_random_trees(self):
        generator = random.Random(19)

        def tree(path, expected):
            calls = generator.randint(1, 99)
            expected[("k", *path)] = calls
            names = generator.sample("abc", generator.randint(0, 2) if len(path) < 5 else 0)
            return frame(path[-1], kernel("k", calls, 5 * calls), *[tree([*path, name], expected) for name in names])

        for _ in range(20):
            expected = {}
            self.assertEqual(splits(self.profile_of_tree(tree(["top"], expected))), expected)

    def test_python_stacks_may_be_deep_but_not_without_limit(self):
        for depth, status in [(200, 0), (5000, 2)]:
            text = "[" + '{"children": [' * depth + json.dumps(kernel("k", 1, 5)) + '], "frame": {"name": "f"}}' * depth + "]"
            result = self.autokernel("report", self.write("p.hatchet", text), status=status)
            self.assertIn("deeper than 1000" if status else "1 kernel, 1 launch", result.stdout + result.stderr)

    def test_flops_and_bytes_are_work_and_sampled_lines_are_not_ops(self):
        profile = self.profile_of_tree(kernel("matmul", 2, 1000, frame("a.py:3@matmul", num_samples=9), flops16=4e6, bytes=300))
        self.assertEqual({name: op["work"] for name, op in by_name(profile["ops"]).items()}, {"matmul": {"flops": 4e6, "bytes": 300, "dtype": "fp16"}})

    def test_work_that_a_scope_and_its_kernel_both_give_counts_once(self):
        profile = self.profile_of_tree(frame("mm", kernel("mm", 1, 1000, flops=8), flops=8))
        self.assertEqual([op["work"]["flops"] for op in profile["ops"]], [8])

    def test_the_keys_of_early_versions_and_an_amd_gpu(self):
        old = frame("k", **{"Count": 3, "Time (ns)": 60, "DeviceId": "0"})
        profile = self.profile_of_tree(old, gpus={"HIP": {"0": {"arch": "gfx90a"}}})
        self.assertEqual((totals(profile), profile["run"]["gpu"]), ({"k": (3, 60)}, "AMD gfx90a"))

    def test_keys_in_another_order(self):
        root = dict(reversed(frame("ROOT", kernel("k", 2, 5)).items()))
        self.assertEqual(totals(self.profile_of(self.write("p.hatchet", [root]))), {"k": (2, 5)})

    def test_a_trace_has_a_line_for_each_stream(self):
        profile = self.profile_of(SEEDS / "proton.chrome_trace")
        self.assertEqual((profile["source"], totals(profile)), ("proton", {"matmul": (2, 10_500 + 9_250), "softmax": (1, 3_200)}))
        self.assertEqual(splits(profile), {("matmul", "step", "mlp"): 1, ("matmul", None): 1, ("softmax", "step"): 1})
        cut = self.write("p.chrome_trace", (SEEDS / "proton.chrome_trace").read_text()[:-20])
        self.assertIn("truncated", self.autokernel("report", cut, status=2).stderr)

    def test_bad_files(self):
        whole = json.dumps([frame("ROOT", kernel("k", 1, 5))])
        for text, cause in [(whole[:-9], "truncated"), (whole.replace(": 5", ": -5"), '"time \\(ns\\)" should be a number'), (whole * 2, "more follows")]:
            self.assertRegex(self.autokernel("report", self.write("p.hatchet", text), status=2).stderr, cause)


if __name__ == "__main__":
    harness.main()
