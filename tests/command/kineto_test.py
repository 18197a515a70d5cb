"""Importing PyTorch (Kineto) traces."""

import collections
import json
import random

import harness
from samples import CASES, by_name, timing
from traces import call, event, launch, splits


class TraceCase(harness.Case):
    def trace(self, events, **top):
        return self.profile_of(self.write("trace.json", {"traceEvents": events, **top}))


class Kineto(TraceCase):
    def test_a_kernel_belongs_to_the_ranges_around_its_call_on_that_thread(self):
        profile = self.trace(
            [
                event("cpu_op", "inner", 10, 10),
                event("cpu_op", "next", 20, 10),
                event("user_annotation", "outer", 0, 100),
                event("cpu_op", "backward", 0, 200, tid=2),
                event("gpu_user_annotation", "outer", 5000, 100, tid=7),
                event("python_function", "model.py(3): forward", 0, 100),
                *launch("a", 1, 18, dur=3),
                *launch("b", 2, 20, dur=5),
                *launch("c", 3, 12, dur=7, tid=2),
                *launch("d", 4, 150, dur=11),
            ]
        )
        expected = [("a", "outer", "inner"), ("b", "outer", "next"), ("c", "backward"), ("d", None)]
        self.assertEqual(splits(profile), dict.fromkeys(expected, 1))
        times = {op["name"]: (op["gpu_ns"], op["inclusive_ns"]) for op in profile["ops"]}
        self.assertEqual(times["outer"], (0, 8000))
        self.assertEqual(times["next"], (5000, 5000))

    def test_graph_kernels_share_a_call_and_the_external_id_replaces_a_missing_call(self):
        events = [
            event("cpu_op", "replay", 0, 10),
            event("cuda_runtime", "cudaGraphLaunch", 2, 2, correlation=5),
            *[event("kernel", "node", 50 + i, 1, correlation=5) for i in range(3)],
            event("user_annotation", "outer", 20, 10),
            event("cpu_op", "linked", 21, 5, **{"External id": 77}),
            event("kernel", "orphan", 60, 1, correlation=6, **{"External id": 77}),
        ]
        self.assertEqual(splits(self.trace(events)), {("node", "replay"): 3, ("orphan", "outer", "linked"): 1})

    def test_copies_and_blocking_calls_belong_to_ops(self):
        def copy(name, correlation, ts, size):
            call = event("cuda_runtime", "cudaMemcpyAsync", ts, 4, correlation=correlation)
            return [event("gpu_memcpy", name, 500 + ts, 3, 7, correlation=correlation, bytes=size), call]

        profile = self.trace(
            [
                event("cpu_op", "aten::to", 0, 40),
                event("cpu_op", "aten::copy_", 1, 38),
                *copy("Memcpy HtoD (Pageable -> Device)", 1, 2, 100),
                *copy("Memcpy HtoD (Pageable -> Device)", 2, 8, 20),
                *copy("Memcpy HtoD (Pinned -> Device)", 3, 14, 3),
                event("cuda_runtime", "cudaStreamSynchronize", 20, 9, correlation=4),
                event("cuda_runtime", "hipMalloc", 50, 5, correlation=5),
                event("cuda_runtime", "cudaHostAlloc", 60, 6, correlation=6),
                event("cuda_runtime", "cudaStreamWaitEvent", 70, 1, correlation=7),
            ]
        )
        (copies,) = profile["transfers"]
        found = {(split["op"], split["pageable"], split["bytes"], split["total_ns"]) for split in copies["splits"]}
        self.assertEqual(found, {("aten::copy_", True, 120, 6000), ("aten::copy_", False, 3, 3000)})
        calls = {row["kind"]: (row["splits"][0]["op"], row["total_ns"]) for row in profile["api_calls"]}
        in_op = {"copy call": ("aten::copy_", 12000), "stream sync": ("aten::copy_", 9000)}
        self.assertEqual(calls, in_op | {"allocation": (None, 5000), "pinned allocation": (None, 6000)})
        self.assertRegex(self.autokernel("report", "--full", "trace.json").stdout, r"aten::to +memcpy HtoD, pageable +120 B +2 ")

    def test_work_is_that_of_the_calls_that_launch_and_tf32_is_known_by_the_kernel(self):
        shapes = lambda rows: {"Input Dims": [[rows, 3], [3, 5]], "Input type": ["float", "float"]}
        events = [event("cpu_op", "aten::mm", 10 * i, 9, **shapes(rows)) for i, rows in enumerate([2, 2, 2, 4])]
        events += [*launch("sgemm", 1, 1), *launch("splitk_reduce", 2, 5), *launch("sgemm", 3, 11), *launch("xmma_gemm_tf32f32", 4, 31)]
        self.assertEqual(
            [op["work"] for op in self.trace(events)["ops"]],
            [{"flops": 2 * 60, "bytes": 2 * 4 * 31, "dtype": "fp32"}, {"flops": 120, "bytes": 4 * 47, "dtype": "tf32"}],
        )

    def test_random_arguments_give_an_op_no_work_or_possible_work(self):
        rng = random.Random(15)
        names = ["mm", "addmm", "convolution", "convolution_backward", "_scaled_dot_product_flash_attention", "sum", "add_", "cat", "embedding"]
        size = lambda: rng.choice([0, -1, 2**62] if rng.random() < 0.03 else [1, 2, 7])
        shape = lambda: [size() for _ in range(rng.choice([0, 1, 2, 3, *[4] * 20, 70]))]
        values = ["", "0", "True", "0.5", "[]", "[0, 0]", "[1, -9]", "[True]", "x", "-9223372036854775808"]
        events = []
        for i in range(3000):
            dims = [shape() if rng.random() < 0.7 - at / 10 else rng.choice([*[[]] * 20, [shape(), shape()]]) for at in range(11)]
            arguments = {"Input Dims": dims, "Input type": ["float" if each else "Scalar" for each in dims]}
            arguments |= {"Input Strides": [shape() for _ in dims], "Concrete Inputs": rng.choices(values, k=11)}
            events += [event("cpu_op", "aten::" + rng.choice(names), 10 * i, 9, **arguments), *launch("k", i + 1, 10 * i + 1)]
        amounts = [op["work"][key] for op in self.trace(events)["ops"] if "work" in op for key in ("flops", "bytes")]
        self.assertGreater(len(amounts), 100)
        self.assertTrue(all(0 <= amount < 3000 * 2**64 for amount in amounts))

    def test_an_external_id_that_only_repeats_the_correlation_names_no_op(self):
        events = [event("kernel", "k", 50, 1, correlation=i, **{"External id": i}) for i in (5, 6)]
        events += [event("cuda_runtime", "cudaLaunchKernel", 20, 2, correlation=5)]
        events += [event("cpu_op", "unrelated", 0, 10, **{"External id": 6})]
        self.assertEqual(splits(self.trace(events)), {("k", None): 2})

    def test_annotations_need_not_nest(self):
        events = [event("user_annotation", "first", 0, 20), event("user_annotation", "second", 10, 30)]
        events += launch("a", 1, 12) + launch("b", 2, 30)
        self.assertEqual(splits(self.trace(events)), {("a", "first", "second"): 1, ("b", "second"): 1})

    def test_ops_are_named_with_their_tensors(self):
        cases = {
            "aten::mm[(64,128)fp32,(128,256)bf16]": ([[64, 128], [128, 256]], ["float", "c10::BFloat16"]),
            "aten::add[(5)i64,()fp64]": ([[5], [], [], []], ["long int", "double", "Scalar", ""]),
            "aten::cat[[(2,3),(4)]]": ([[[2, 3], [4]], []], ["TensorList", "Scalar"]),
            "aten::empty[]": ([[], []], ["ScalarList", "Bool"]),
            "aten::q[(8)qint8]": ([[8]], ["c10::qint8"]),
            "Optimizer.step": ([], []),
        }
        events = [
            event("cpu_op", name.split("[")[0], 0, 1, **{"Input type": types, "Input Dims": dims})
            for name, (dims, types) in cases.items()
        ]
        ours = "Softmax(x, out)[(8,576)fp32,out=(8,576)fp32]"
        events.append(event("user_annotation", ours, 0, 1, **{"Input Dims": [[8]], "Input type": ["int"]}))
        self.assertCountEqual([op["name"] for op in self.trace(events)["ops"]], [*cases, ours])

    def test_steps_count_as_iterations_and_not_as_ops(self):
        events = [event("user_annotation", "ProfilerStep#9", 300, 1)]
        for step in range(3):
            events += [event("user_annotation", f"ProfilerStep#{step}", 100 * step, 100)]
            events += [event("cpu_op", "op", 100 * step + 1, 20), *launch("k", step + 1, 100 * step + 5)]
        profile = self.trace(events)
        self.assertEqual(profile["run"]["iterations"], 3)
        self.assertEqual(splits(profile), {("k", "op"): 3})
        self.assertEqual(profile["warnings"], [])
        (warning,) = self.trace([*events, event("kernel", "k", 0, 7, correlation=99)])["warnings"]
        self.assertIn("Kernels that take 7.00 us have no launch call", warning)

    def test_old_categories_devices_transfers_and_resources(self):
        used = {"registers per thread": 40, "shared memory": 400, "block": [32, 4, 1], "device": 1}
        profile = self.trace(
            [
                event("Operator", "op", 0, 10, tid="55"),
                event("Runtime", "cudaLaunchKernel", 1, 1, tid="55", correlation=3),
                event("Kernel", "_Z7softmaxPf", 20, 10, tid="stream 7", correlation=3, **used),
                event("Kernel", "softmax(float*)", 25, 10, tid="stream 8", **used),
                event("Memcpy", "Memcpy HtoD (Pageable -> Device)", 0, 4, bytes=64),
                event("gpu_memset", "Memset (Device)", 0, 2, bytes=8),
            ],
            deviceProperties=[
                {"id": 0, "name": "Idle"},
                {"id": 1, "name": "V100", "maxThreadsPerMultiprocessor": 2048, "sharedMemPerMultiprocessor": 98304},
            ],
            distributedInfo={"rank": 5},
        )
        self.assertEqual(splits(profile), {("softmax(float*)", "op"): 1, ("softmax(float*)", None): 1})
        (kernel,) = profile["kernels"]
        self.assertEqual((kernel["short_name"], kernel["op_type"]), ("softmax", "softmax"))
        self.assertEqual(list(kernel["resources"].values()), [40, 128, 400, 2048, 98304])
        run = profile["run"]
        self.assertEqual((run["gpu"], run["ranks"], run["gpu_busy_ns"]), ("V100", [5], 15000))
        moved = {each["kind"]: (each["bytes"], each["total_ns"]) for each in profile["transfers"]}
        self.assertEqual(moved, {"memcpy HtoD": (64, 4000), "memset": (8, 2000)})

    def test_times_keep_every_nanosecond(self):
        for epoch in ["1712345678901234", "1712345678901234567"]:
            kernel = '{"ph":"X","cat":"kernel","name":"k","ts":%s.%s,"dur":%s}'
            events = [kernel % (epoch, "001", "0.003"), kernel % (epoch, "003", "2e-3")]
            profile = self.profile_of("-", stdin=f"[{','.join(events)}]".encode())
            self.assertEqual((profile["kernels"][0]["total_ns"], profile["run"]["gpu_busy_ns"]), (5, 4))

    def test_missing_data_gives_a_warning(self):
        self.assertIn("ProfilerActivity.CUDA", self.trace([event("cpu_op", "op", 0, 1)])["warnings"][0])
        profile = self.trace([event("kernel", "k", 0, -1), event("kernel", "k", 0, 2)])
        self.assertEqual((profile["kernels"][0]["calls"], profile["kernels"][0]["total_ns"]), (2, 2000))
        self.assertIn("no times: 1", profile["warnings"][0])

    def test_rows_are_bounded_and_totals_stay_exact(self):
        events = []
        for i in range(20_100):
            events += [event("cpu_op", f"op{i}", 10 * i, 9), *launch("k", i + 1, 10 * i + 1, dur=2)]
        profile = self.trace(events)
        self.assertEqual(profile["kernels"][0]["total_ns"], 20_100 * 2000)
        self.assertEqual(splits(profile)["k", "other"], 100)
        self.assertEqual(sum(op["calls"] for op in profile["ops"]), 20_100)
        self.assertEqual(len(profile["ops"]), 20_001)
        self.assertIn('"other"', profile["warnings"][0])

    def test_random_programs_in_any_order_and_layout(self):
        for seed in range(20):
            rng = random.Random(seed)
            program = RandomProgram(rng)
            rng.shuffle(program.events)
            whole = program.events if seed % 2 else {"traceEvents": program.events, "zzz": [{}]}
            text = json.dumps(whole, indent=rng.choice([None, 1]), sort_keys=seed % 3 == 0)
            profile = self.profile_of("-", stdin=text.encode())
            self.assertEqual(splits(profile), program.splits, seed)
            self.assertEqual(profile["run"]["gpu_busy_ns"], 1000 * len(program.busy), seed)
            for kernel in profile["kernels"]:
                times = program.times[kernel["name"]]
                found = (kernel["total_ns"], kernel["min_ns"], kernel["max_ns"])
                self.assertEqual(found, (sum(times), min(times), max(times)), seed)
                for low, high, count in kernel["histogram"]:
                    self.assertEqual(count, sum(low <= time <= high for time in times), seed)


class WallTime(TraceCase):
    def test_a_step_ends_when_the_host_and_the_gpu_are_both_done(self):
        events = [event("user_annotation", f"ProfilerStep#{i}", 100 * i, 100) for i in range(4)]
        events += [event("kernel", "launched before the trace", 0, 20, 7, correlation=1)]
        events += [call(2, 10), event("kernel", "k", 20, 30, 7, correlation=2)]
        events += [call(3, 110), event("kernel", "k", 120, 130, 7, correlation=3)]
        events += [call(4, 210), event("gpu_memcpy", "Memcpy DtoH", 250, 5, 7, correlation=4)]
        events += [call(5, 220), event("kernel", "k", 255, 15, 7, correlation=5)]
        run = self.trace(events)["run"]
        self.assertEqual((run["iterations"], run["wall_ns"], run["gpu_idle_ns"]), (3, 270_000, 70_000))
        for key, times in {"wall": [80, 150, 50], "kernels": [30, 130, 15], "transfers": [0, 0, 5]}.items():
            self.assertEqual(run["steps"][key], run["steps"][key] | timing([1000 * time for time in times]), key)

    def test_wall_time_starts_at_the_first_call_and_idle_time_is_the_mean_of_the_gpus(self):
        run = self.trace([*launch("k", 1, 0, dur=1000), *launch("k", 2, 10, dur=200, device=1)])["run"]
        self.assertEqual((run["wall_ns"], run["gpu_idle_ns"]), (6_000_000, 5_400_000))
        self.assertNotIn("steps", run)
        self.assertIsNone(self.trace([event("cpu_op", "op", 0, 1)])["run"]["wall_ns"])

    def test_a_kernel_without_a_call_is_in_the_step_of_its_op(self):
        events = [event("user_annotation", f"ProfilerStep#{i}", 100 * i, 100) for i in range(2)]
        events += [*launch("k", 1, 10), *launch("k", 3, 110), event("cpu_op", "triton", 50, 5, **{"External id": 9})]
        events += [event("kernel", "t", 5020, 40, 7, correlation=2, **{"External id": 9})]
        kernels = self.trace(events)["run"]["steps"]["kernels"]
        self.assertEqual((kernels["min_ns"], kernels["max_ns"]), (1000, 41_000))


class Processes(TraceCase):
    def test_ranks_in_one_trace_keep_their_ops(self):
        profile = self.profile_of(CASES / "ranks_in_one_trace.json")
        times = {op["name"]: op["gpu_ns"] for op in profile["ops"]}
        self.assertEqual(times, {"aten::mm": 591_375, "aten::_softmax": 211_500, "aten::silu": 628_000})
        run = profile["run"]
        self.assertEqual((run["ranks"], run["iterations"], run["steps"]["wall"]["calls"]), ([0, 1], 2, 2))
        self.assertEqual(run["wall_ns"], (2_338_375 - 900_000) + (2_267_125 - 900_000))
        shares = by_name(profile["kernels"])["row_softmax(float*)"]["ranks"]
        self.assertEqual([(each["rank"], each["total_ns"]) for each in shares], [(0, 149_125), (1, 62_375)])

    def test_joined_traces_give_what_merging_them_gives(self):
        for seed, label in enumerate(["[TP0{}] ", "[TP0{}-DP00] ", ""] * 2):
            rng = random.Random(seed)
            files, joined = [], []
            for rank in range(3):
                events = RandomProgram(rng).events
                files.append(self.write(f"rank{rank}.json", events))
                # All use device 0. Without labels, only their places in the file tell them apart.
                pid = {"kernel": 0}
                joined += [each | {"pid": label.format(rank) + str(pid.get(each["cat"], 900 + rank))} for each in events]
            if label == "[TP0{}] ":
                rng.shuffle(joined)
            one, merged = self.trace(joined), self.profile_of(*files)
            self.assertEqual(splits(one), splits(merged), seed)
            for key in ["ranks", "iterations", "wall_ns", "gpu_idle_ns", "gpu_busy_ns"]:
                self.assertEqual(one["run"][key], merged["run"][key], (seed, key))
            for name, kernel in by_name(one["kernels"]).items():
                self.assertEqual(kernel["ranks"], by_name(merged["kernels"])[name]["ranks"], seed)

    def test_a_range_around_backward_holds_the_kernels_of_autograd(self):
        times = {op["name"]: op["inclusive_ns"] for op in self.profile_of(CASES / "backward_range.json")["ops"]}
        self.assertEqual((times["grad_pass"], times["model_pass"]), (2_000_125, 442_375))

    def test_autograd_kernels_do_not_inherit_ranges_that_only_overlap_them(self):
        events = [event("user_annotation", "grad", 0, 100), event("cpu_op", "on the cpu", 22, 6)]
        events += [event("cpu_op", "MmBackward", 20, 20, tid=2), *launch("a", 1, 24, tid=2)]
        events += [event("cpu_op", "pin", 10, 50, tid=3), *launch("b", 2, 24, tid=3)]
        self.assertEqual(splits(self.trace(events)), {("a", "grad", "MmBackward"): 1, ("b", "pin"): 1})


class SuspectTimes(TraceCase):
    def test_launches_with_no_time_are_untimed_and_do_not_pass_the_gate(self):
        profile = self.profile_of(CASES / "zero_times.json")
        (kernel,) = profile["kernels"]
        self.assertEqual((kernel["calls"], kernel["total_ns"], kernel["min_ns"]), (12, 2_040_000, 340_000))
        self.assertEqual((profile["ledger"]["timed"], profile["ledger"]["untimed"]), (6, 6))
        self.assertIn("no times: 6", " ".join(profile["warnings"]))
        self.assertIsNone(profile["run"]["gpu_idle_ns"])
        self.autokernel("diff", CASES / "zero_times_before.json", CASES / "zero_times.json", "--max-slowdown", 5, status=2)

    def test_a_duration_of_0_is_a_time_only_where_it_can_have_been_rounded(self):
        for other, shortest_ns in [(2, 0), (2.5, 2500), (300, 300_000)]:
            (kernel,) = self.trace([event("kernel", "k", 10, other), event("kernel", "k", 400, 0)])["kernels"]
            self.assertEqual((kernel["calls"], kernel["min_ns"]), (2, shortest_ns))

    def test_a_launch_that_outlasts_later_kernels_of_its_stream_gives_a_warning(self):
        profile = self.profile_of(CASES / "rocm_overlong.json")
        self.assertEqual(profile["kernels"][0]["total_ns"], 902_050_000)
        self.assertRegex(profile["warnings"][0], "1 launch outlasts .* 900 ms of Cijk.* would be 2.47 ms")

    def test_overlap_from_other_streams_graph_branches_and_early_starts_gives_no_warning(self):
        for tid, correlation, start in [(8, 2, 20), (7, 1, 20), (7, 2, 900)]:
            events = [event("kernel", "k", 10, 1000, 7, correlation=1), event("kernel", "j", start, 5, tid, correlation=correlation)]
            self.assertEqual(self.trace(events)["warnings"], [])

    def test_graph_launches_without_kernels_give_a_warning(self):
        events = [*launch("k", 1, 0), *[event("cuda_runtime", "cudaGraphLaunch", 10 * i, 2, correlation=i) for i in (2, 3)]]
        profile = self.trace(events)
        self.assertIn("kernels of 2 graph launches are missing", profile["warnings"][0])
        self.assertEqual(profile["ledger"]["unaccounted"], 2)
        self.assertEqual(self.trace([*events, event("kernel", "node", 50, 1, correlation=2)])["warnings"], [])


class RandomProgram:
    def __init__(self, rng):
        self.rng, self.events, self.busy = rng, [], set()
        self.splits, self.times = collections.Counter(), collections.defaultdict(list)
        for self.tid in range(3):
            self.now = 0
            self.run([])

    def run(self, stack):
        for _ in range(self.rng.randrange(2, 6)):
            start = self.now = self.now + 1
            if len(stack) < 4 and self.rng.random() < 0.5:
                name = f"op{self.rng.randrange(4)}"
                self.run([*stack, name])
                self.events.append(event("cpu_op", name, start, self.now - start, self.tid))
                continue
            name, duration = f"k{self.rng.randrange(5)}", self.rng.randrange(9)
            self.events += launch(name, len(self.events) + 1, start, duration, self.tid)
            self.splits[(name, *(stack or [None]))] += 1
            self.times[name].append(1000 * duration)
            self.busy.update(range(start, start + duration))
            self.now += 2


if __name__ == "__main__":
    harness.main()
