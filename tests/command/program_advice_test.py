"""The split of the wall time, and findings about the program."""

import gzip
import json
import subprocess
import sys

import harness
from samples import CASES
from simulator import BF16_GEMM, POINTWISE, SGEMM, STEPS, PlanCase, Simulator
from traces import event

KINETO = harness.PUBLIC_FILES / "kineto"
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"


def small_ops(host, count, time=3):
    for number in range(count):
        host.op("aten::mm", f"{BF16_GEMM}{number % 25}", time)


class Program(PlanCase):
    def test_expert_parallel_kernels_are_communication(self):
        path = CASES / "expert_parallel_names.json"
        self.assertEqual(sorted(row["op_type"] for row in self.profile_of(path)["kernels"]), ["communication"] * 2 + ["matmul"] * 2)
        self.assertNotIn("Grid too small", self.autokernel("report", "--full", path).stdout)

    def test_what_was_not_inspected_on_an_amd_gpu_is_not_left_to_ncu(self):
        for output in ("text", "markdown"):
            report = self.autokernel("report", "--full", "--format", output, CASES / "rocm_advice.json").stdout
            self.assertIn("Not inspected", report)
            self.assertNotRegex(report, r"\bncu\b|Nsight")

    def test_a_launch_bound_loop_is_one_finding_that_blames_no_kernel(self):
        def step(host, fixed):
            if fixed:
                return host.op("aten::replay", BF16_GEMM, 500 * 3)
            return small_ops(host, 500, time=2)

        finding = self.check_gain("launch_bound", step)
        self.assertEqual((finding["kernel"], finding["op"]), (None, None))
        self.assertIn("reduce-overhead", finding["code"])
        self.assertEqual(len(self.findings(lambda host: step(host, False))), 1)

    def test_generate_gets_a_static_cache_in_place_of_compile(self):
        profile = json.loads((harness.ROOT / "tests/command/recorded/pytorch/launch_bound.slow.json").read_text())
        for kernel in profile["kernels"]:
            for split in kernel["splits"]:
                split["call_site"] = {"modules": [{"model": "LlamaForCausalLM", "class": "LlamaForCausalLM"}], "code": "model.generate(prompt)"}
        first = self.findings_in(self.write("run.json", profile))["findings"][0]
        self.assertEqual(first["code"], 'model.generate(..., cache_implementation="static")')

    def test_a_launch_bound_loop_has_its_module_and_line(self):
        first = self.findings_in(harness.ROOT / "tests/command/recorded/pytorch/launch_bound.slow.json")["findings"][0]
        self.assertEqual((first["cause"], first["op"]), ("launch_bound", None))
        self.assertRegex(f"{first['module']} {first['file']}", r"^Sequential\.\S+ \(\w+\) .*cases\.py$")

    def test_a_step_of_few_launches_is_launch_bound_if_they_take_most_of_it(self):
        self.assertEqual(self.findings(lambda host: small_ops(host, 3, time=1))[0]["cause"], "launch_bound")

    def test_a_step_that_only_the_profiler_makes_launch_bound_gets_only_a_question(self):
        trace = self.trace_of(lambda host: small_ops(host, 500, time=14))
        plan = self.findings_in(trace)
        self.assertEqual([(each["cause"], each["priority"]) for each in plan["findings"]], [("launch_bound", "?")])
        self.assertAlmostEqual(plan["wall_ns"] / STEPS, 500 * 14e3, delta=1e4)
        self.assertRegex(self.autokernel("report", trace).stdout, r"The GPU seems to be the limit.* over 7\.00 ms")

    def test_the_cost_of_tracing_before_a_wait_does_not_explain_later_gaps(self):
        def step(host):
            small_ops(host, 2000, time=23)
            host.item()
            small_ops(host, 1000, time=2)
            host.item()

        split = self.findings_in(self.trace_of(step))["split"]
        self.assertAlmostEqual((split["idle_launching"] + split["idle_synchronizing"]) / STEPS, 1000 * (12 - 2) * 1000, delta=1e6)

    def test_the_script_that_compares_predicted_and_measured_gains(self):
        def check(name, fixed_ns):
            self.trace_of(lambda host: small_ops(host, 500, time=2), f"{name}.slow.json")
            self.trace_of(lambda host: host.gemm(1000), f"{name}.fixed.json")
            self.write("times.tsv", f"{name}\t{500 * 12_000}\t{fixed_ns}\n")
            command = [sys.executable, harness.ROOT / "examples/pytorch/check", harness.COMMAND, self.folder]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            return result.returncode, result.stdout.splitlines()[-1]

        status, row = check("launch_bound", 500 * 3000)
        self.assertEqual(status, 0)
        self.assertRegex(row, r"HIGH launch_bound +6\.00 +1\.50 +4\.50 .* hit$")
        self.assertEqual(check("launch_bound", 500 * 12_000), (1, "FAILED: launch_bound: the fix gained nothing"))
        self.assertEqual(check("sync", 500 * 3000), (1, "FAILED: sync: the first finding is launch_bound"))

    def test_the_pairs_that_a_gpu_recorded(self):
        command = [sys.executable, harness.ROOT / "examples/pytorch/check", harness.COMMAND, harness.ROOT / "tests/command/recorded/pytorch"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertEqual(result.stdout.count(" HIGH "), 15)
        self.assertGreaterEqual(result.stdout.count(" hit\n"), 14)

    def test_the_programs_that_the_rules_had_not_seen(self):
        for kind, expected in [("pytorch", "12 of 12. Gains in range: 12."), ("kernels", "14 of 14. Gains in range: 12.")]:
            command = [sys.executable, harness.ROOT / "bench/advice/score.py", harness.COMMAND, harness.ROOT / "bench/advice/recorded" / kind]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
            self.assertIn(expected, result.stdout)

    def test_gaps_before_the_copies_of_a_start_up_are_not_late_launches(self):
        profile = json.loads((harness.ROOT / "bench/advice/recorded/kernels/video_error.json").read_text())
        gaps = {gap["kind"]: gap for gap in profile["gaps"]}
        self.assertEqual((gaps["copy launch"]["calls"], gaps["launch"]["calls"]), (11, 2))
        self.assertEqual(self.findings_in(self.write("run.json", profile))["findings"], [])
        gaps["launch"]["kind"], gaps["copy launch"]["kind"] = "copy launch", "launch"
        self.assertIn("Of 20 launches, 55% find it waiting", self.autokernel("report", self.write("run.json", profile)).stdout)

    def test_late_copies_are_late_launches_only_in_a_program_with_steps(self):
        def late_copies(host):
            for _ in range(100):
                host.now += 20
                host.enqueue("gpu_memcpy", "Memcpy DtoD (Device -> Device)", 15, "cudaMemcpyAsync", bytes=8)
                host.enqueue("kernel", "main", 2, "cudaLaunchKernel")  # queued behind the copy

        self.assertIn("launch_bound", [each["cause"] for each in self.findings(late_copies)])
        host = Simulator(slowdown=1)
        late_copies(host)
        trace = self.write("once.json", host.events)
        self.assertEqual({gap["kind"]: gap["calls"] for gap in self.profile_of(trace)["gaps"]}, {"copy launch": 100})
        self.assertEqual(self.findings_in(trace)["findings"], [])

    def test_a_score_of_no_programs_fails(self):
        (self.folder / "times.tsv").write_text("")
        command = [sys.executable, harness.ROOT / "bench/advice/score.py", harness.COMMAND, self.folder]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual((result.returncode, result.stderr), (1, ""))

    def test_a_program_that_only_copies(self):
        (finding,) = self.findings(lambda host: [host.item() for _ in range(100)])
        self.assertEqual((finding["cause"], finding["priority"]), ("sync", "HIGH"))

    def test_a_faster_kernel_is_worth_nothing_while_the_host_is_the_limit(self):
        def step(host):
            host.op("aten::mm", SGEMM, 1000, dtype="fp32")
            small_ops(host, 500, time=2)

        first, second = self.findings(step)
        self.assertEqual((first["cause"], second["cause"], second["priority"]), ("launch_bound", "no_tensor_cores", "LOW"))
        self.assertIn("the host could not keep up", second["evidence"])

    def test_input(self):
        def step(host, fixed):
            with host.range("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"):
                host.now += 50 if fixed else 8000
            host.gemm(5000)
            host.item()

        self.assertIn("num_workers", self.check_gain("host_gap", step)["code"])

    def test_the_change_for_input_is_that_of_the_loader_that_is_slow(self):
        single, parallel = (f"enumerate(DataLoader)#_{kind}DataLoaderIter.__next__" for kind in ("SingleProcess", "MultiProcessing"))
        for slow, change in [(single, "Load batches in worker processes"), (parallel, "The loader's workers do not keep up")]:

            def step(host, slow=slow):
                for loader in (single, parallel):
                    with host.range(loader):
                        with host.range("aten::empty"):  # which begins at the same time
                            host.now += 1
                        host.now += 8000 if loader == slow else 20
                host.gemm(5000)
                host.item()

            first = self.findings(step)[0]
            self.assertEqual(first["op"], slow)
            self.assertIn(change, first["change"])

    def test_other_work_on_the_host_is_named_by_the_op_after_it(self):
        def step(host, fixed):
            host.now += 0 if fixed else 8000
            host.op("aten::embedding", POINTWISE, 50)
            host.gemm(5000)

        self.assertRegex(self.check_gain("host_gap", step)["op"], "^aten::embedding")

    def test_synchronizations(self):
        def step(host, fixed):
            for _ in range(10):
                host.gemm(600)
                if not fixed:
                    host.item()
                small_ops(host, 30)

        finding = self.check_gain("sync", step)
        self.assertRegex(finding["op"], "^aten::item")
        self.assertIn(".item()", finding["code"])

    def test_a_pageable_copy_gets_the_gaps_of_its_own_synchronization(self):
        def step(host, fixed):
            host.copy(40_000_000, pinned=fixed)
            small_ops(host, 100)
            host.gemm(9000)

        self.assertIn("non_blocking=True", self.check_gain("pageable_copy", step)["code"])
        self.assertNotIn("sync", [each["cause"] for each in self.findings(lambda host: step(host, False))])

    def test_a_round_trip(self):
        def step(host, fixed):
            host.gemm(5000)
            for direction in () if fixed else ("DtoH", "HtoD"):
                host.copy(20_000_000, direction)

        self.assertEqual(self.check_gain("pageable_copy", step)["title"], "Data goes to the host and back")

    def test_pinned_copies_that_nothing_overlaps(self):
        def step(host, fixed):
            if not fixed:
                host.copy(100_000_000, pinned=True)
            host.gemm(5000)

        self.check_gain("exposed_copy", step)

    def test_the_allocator_churns_only_if_it_frees(self):
        def step(host, fixed, frees=True):
            if not fixed:
                host.synchronize("cudaFree" if frees else "cudaMalloc")
                host.call("cudaMalloc", host.now + 3000)
            host.gemm(5000)

        self.assertIn("empty_cache", self.check_gain("allocator", step)["change"])
        self.assertEqual(self.findings(lambda host: step(host, False, frees=False)), [])

    def ranks(self, *times):
        """Each rank computes for its time, and the collective ends 1 ms after the last has."""

        def step_of(time):
            def step(host):
                host.gemm(time)
                host.op("nccl:all_reduce", ALL_REDUCE, max(times) - time + 1000)

            return step

        return [self.trace_of(step_of(time), f"{rank}.json", distributedInfo={"rank": rank}) for rank, time in enumerate(times)]

    def test_a_straggler_is_the_rank_that_does_not_wait(self):
        first = self.findings_in(*self.ranks(4000, 4000, 8000, 4000))["findings"][0]
        self.assertEqual(first["cause"], "communication")
        self.assertRegex(first["evidence"], "^Rank 2 ")
        low, high = (end / 4 / STEPS for end in first["saving_ns"])
        self.assertTrue(low <= (8000 - 5000) * 1000 <= high + 10, (low, high))
        (only,) = self.findings_in(*self.ranks(4000, 4000))["findings"]
        self.assertEqual(only["title"], "Communication that nothing hides")

    def test_a_program_without_pytorch_gets_cuda_calls_as_changes(self):
        events = []
        for at in range(100):
            events += [event("cuda_runtime", "cudaLaunchKernel", 20 * at, 4, correlation=at + 1), event("kernel", f"k{at % 9}", 20 * at + 6, 3, correlation=at + 1)]
        (finding,) = self.findings_in(self.write("trace.json", events))["findings"]
        self.assertIn("cudaGraphLaunch", finding["code"])

    def without_steps(self, program):
        """The causes above LOW of a C++ program, whose `launch(name, time)` is in no op."""
        host = Simulator(slowdown=1)

        def launch(name, time):
            host.now += 7
            host.enqueue("kernel", name, time, "cudaLaunchKernel")

        program(host, launch)
        events = [each for each in host.events if each["cat"] != "cpu_op"]
        return [each["cause"] for each in self.findings_in(self.write("trace.json", events))["findings"] if each["priority"] != "LOW"]

    def test_one_wait_at_the_start_does_not_explain_a_launch_bound_loop(self):
        def program(host, launch):
            host.copy(400_000_000)
            for at in range(3000):
                launch(f"k{at % 9}", 2)

        self.assertEqual(self.without_steps(program), ["launch_bound"])

    def test_a_set_up_is_told_from_a_short_loop_by_the_launches_of_the_main_kernel(self):
        def rounds(count, per_round, afterwards):
            def program(host, launch):
                for _ in range(count):
                    host.now += 20_000
                    host.copy(100_000_000)
                    for _ in range(per_round):
                        launch("main", 500)
                for _ in range(afterwards):
                    launch("main", 500)

            return self.without_steps(program)

        self.assertEqual(rounds(8, 1, 0), ["host_gap", "pageable_copy"])
        self.assertEqual(rounds(12, 0, 200), [])

    def test_a_loader_that_is_slow_only_to_start_is_no_finding(self):
        host = Simulator(slowdown=1.84)
        host.gemm(10)
        for batch in range(200):
            with host.range("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"):
                host.now += 2_000_000 if batch == 0 else 20
            host.gemm(2000)
        self.assertEqual(self.findings_in(self.write("trace.json", host.events))["findings"], [])

    def test_a_change_fits_the_direction_of_the_copy_and_the_collective(self):
        def download(host):
            host.gemm(2000)
            host.copy(60_000_000, "DtoH")

        self.assertRegex(self.findings(download)[0]["code"], r"^out\.copy_")
        for wrapper, kernel, code in [
            ("DistributedDataParallel.forward", ALL_REDUCE, "bf16_compress_hook"),
            ("DistributedDataParallel.forward", ALL_REDUCE.replace("f32", "bf16"), "dist.all_reduce"),
            ("layer", ALL_REDUCE, "dist.all_reduce"),
            ("FSDP::pre_forward", "ncclDevKernel_AllGather_RING_LL(int)", "reshard_after_forward"),
            ("FSDP::pre_forward", "ncclDevKernel_ReduceScatter_Sum_f32_RING_LL(int)", "dist.reduce_scatter_tensor"),
        ]:

            def step(host, wrapper=wrapper, kernel=kernel):
                with host.range(wrapper):
                    host.gemm(2000)
                host.op("record_param_comms", kernel, 2000)

            self.assertIn(code, self.findings(step)[0]["code"])

    def test_a_saved_profile_has_the_same_plan_and_a_filtered_one_has_no_wall_time(self):
        def step(host):
            host.copy(40_000_000)
            small_ops(host, 100)
            host.gemm(3000)

        trace = self.trace_of(step)
        self.assertEqual(self.findings_in(self.write("saved.json", self.profile_of(trace))), self.findings_in(trace))
        self.assertIsNone(self.findings_in(trace, "--op", "aten::mm")["wall_ns"])

    def test_the_report_leads_with_the_answer_and_says_what_it_did_not_inspect(self):
        def step(host):
            host.gemm(3000)
            host.op("aten::sort", "void at::native::radixSortKVInPlace<2>(int)", 1000)

        trace = self.trace_of(step)
        text = " ".join(self.autokernel("report", trace).stdout.split())
        self.assertRegex(text, "WHERE A STEP'S TIME GOES.*OPTIMIZATION PLAN.*OPS.*KERNEL RANKING")
        self.assertRegex(text, "75% is known to be near a peak of this GPU, and 25% was not inspected.*ncu .*radixSort")
        self.assertNotRegex(text, "Supported|Amdahl")
        self.assertRegex(self.autokernel("report", trace, "--full").stdout, "(?s)Supported.*Amdahl")
        self.assertEqual([each["share"] for each in self.findings_in(trace)["not_inspected"]], [0.25])


@harness.needs_public_files
class PublicTraces(PlanCase):
    def test_parts_add_up_and_the_report_is_short(self):
        for path in sorted(KINETO.iterdir()):
            with self.subTest(path.name):
                profile = self.write("saved.json", self.profile_of(path))
                plan = self.findings_in(profile)
                self.assertAlmostEqual(sum(plan["split"].values()) + plan["tracing_ns"], self.read(profile)["run"]["wall_ns"], delta=16)
                self.assertEqual([each["kernel"] for each in plan["findings"] if each["priority"] != "LOW" and each["kernel"]], [])
                self.assertLessEqual(len(self.autokernel("report", profile).stdout.splitlines()), 90)

    def test_exposed_communication_equals_a_sweep_over_the_kernels(self):
        path = KINETO / "distributed_rank0.json.gz"
        edges = []
        for each in json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]:
            if each.get("cat") == "kernel":
                edges += [(each["ts"], "nccl" in each["name"], 1), (each["ts"] + each["dur"], "nccl" in each["name"], -1)]
        running, exposed, before = [0, 0], 0, 0
        for time, communicates, change in sorted(edges):
            exposed += time - before if running[1] and not running[0] else 0
            running[communicates] += change
            before = time
        plan = self.findings_in(path)
        self.assertEqual(plan["split"]["communication"], 1000 * exposed)
        self.assertIn(("communication", "HIGH"), [(each["cause"], each["priority"]) for each in plan["findings"]])

    def test_gaps_that_the_host_did_not_cause_are_no_finding(self):
        # In one the host waits in a copy while the GPU idles with work queued. In the other it loads a kernel.
        for name, cause in {"cuda_graphs": "sync", "rocm_mi250": "host_gap"}.items():
            self.assertNotIn(cause, [each["cause"] for each in self.findings_in(KINETO / f"{name}.json.gz")["findings"] if each["priority"] != "LOW"])

    def test_gaps_in_the_broadcast_of_buffers(self):
        codes = {each["cause"]: each["code"] for each in self.findings_in(KINETO / "nccl_gpu_annotations.json.gz")["findings"]}
        self.assertIn("broadcast_buffers=False", codes["host_gap"])

    def test_an_amd_user_is_not_sent_to_ncu(self):
        for options in ([], ["--full"], ["--format", "markdown"], ["--format", "findings"]):
            text = self.autokernel("report", KINETO / "rocm_mi250.json.gz", *options).stdout
            self.assertNotIn("ncu ", text)
            self.assertIn("rocprof-compute", text)


if __name__ == "__main__":
    harness.main()
