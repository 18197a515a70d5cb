"""Tests of the plan, on profiles that examples/advice recorded on an H200."""

import json
import re
import subprocess
import sys

import harness
from traces import event

RECORDED = harness.ROOT / "tests/command/recorded"
CASES = [row.split("\t") for row in (RECORDED / "times.tsv").read_text().splitlines()]


def recorded(name):
    return json.loads((RECORDED / f"{name}.json").read_text())


class Advice(harness.Case):
    def report(self, name, *options):
        return self.autokernel("report", RECORDED / f"{name}.deep.json", "--times-from", RECORDED / f"{name}.plain.json", "--full", *options).stdout

    def check(self, folder):
        script = harness.ROOT / "examples/advice/check"
        return subprocess.run([sys.executable, script, harness.COMMAND, folder], capture_output=True, text=True, check=False)

    def test_the_plan_names_each_cause_and_brackets_its_gain(self):
        result = self.check(RECORDED)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertEqual((len(CASES), sum(bool(case[1]) for case in CASES)), (9, 6))

    def test_counts_of_other_shapes_give_no_advice(self):
        text = json.dumps(recorded("uncoalesced.deep")).replace("uncoalesced[]", "smaller[]")
        report = self.autokernel("report", self.write("small.json", text), "--times-from", RECORDED / "uncoalesced.plain.json").stdout
        self.assertIn("Times are of other shapes", report)
        self.assertNotIn("Uncoalesced access in", report)

    def test_an_annotated_atomic_is_contended_only_if_its_addresses_must_repeat(self):
        for sectors, causes in {1: ["atomics"], 4: []}.items():  # the fewest that hold a warp's distinct bytes
            profile = recorded("uncoalesced.deep")
            for site in profile["sites"]:
                site["code"] = f"atomicAdd({site['macro']}, 1);"
                for counts in (site, *site["splits"]):
                    counts.update(ideal_sectors=sectors * counts["warps_on"], sectors=8 * counts["warps_on"])
            plan = self.autokernel("report", "--format", "findings", self.write("run.json", profile), "--times-from", RECORDED / "uncoalesced.plain.json")
            self.assertEqual([each["cause"] for each in json.loads(plan.stdout)["findings"]], causes)

    def test_a_filter_records_that_kernels_overlapped(self):
        profile = recorded("uncoalesced.plain")
        profile["run"]["gpu_busy_ns"] //= 4
        self.assertTrue(self.profile_of(self.write("run.json", profile), "--kernel", "transpose")["run"]["overlapping"])

    def test_a_collective_gets_no_ncu_command(self):
        for name, has_command in {"ncclDevKernel_AllReduce_Sum_f32_RING_LL": False, "mine": True}.items():
            report = self.autokernel("report", self.write("trace.json", [event("kernel", name, 0, 900)]), "--full").stdout
            self.assertEqual("ncu --set" in report, has_command)

    def test_an_ncu_command_matches_its_kernel_alone_or_says_so(self):
        long = "a::" + "Wrapper" * 12
        # Each name as the C++ library demangles it, and as ncu does.
        for ours, others in [
            [("k<true>", "k<(bool)1>"), ("k<false>", "k<(bool)0>")],
            [(f"k<(ggml_type){n}>",) * 2 for n in (12, 14)],
            [("k<long>", "k<long>"), ("k<4ul>", "k<(unsigned long)4>")],
            [("k<4, float>", "k<(int)4, float>"), ("big_k<4, float>", "big_k<(int)4, float>")],
            [(f"k<4, {long}<{word}>>", f"k<(int)4, {long}<{word}>>") for word in ("Mul", "Div")],
            [(f"k<f()::{{lambda()#{n}}}>", f"k<f()::[lambda() (instance {n})]>") for n in (7, 3)],
        ]:
            events = [event("kernel", f"void {name}(int)", 1000 * i, time) for i, (name, time) in enumerate([(ours[0], 900), (others[0], 1)])]
            report = self.autokernel("report", self.write("trace.json", events), "--full").stdout
            (pattern,) = re.findall(r"demangled -k 'regex:(.*)' PROGRAM$", report, re.MULTILINE)
            self.assertEqual([bool(re.search(pattern, f"void {name[1]}(int)")) for name in (ours, others)], [True, False], pattern)
        twins = [event("kernel", "a::k(int)", 0, 900), event("kernel", "b::k(int)", 1000, 1)]
        self.assertIn("PROGRAM  # others may match", self.autokernel("report", self.write("trace.json", twins), "--full").stdout)

    def test_the_check_fails_on_a_wrong_cause_and_on_a_remedy_that_gains_nothing(self):
        for file in RECORDED.glob("*.json"):
            self.write(file.name, file.read_text())
        self.write("times.tsv", "uncoalesced\tBank conflicts\t9\t9\nbank_conflicts\t\t9\t9\n")
        result = self.check(self.folder)
        self.assertEqual((result.returncode, result.stdout.count("FAILED")), (1, 4), result.stdout)

    def test_the_check_allows_3_percent_for_noise_and_no_more(self):
        for kind in ("deep", "plain"):
            self.write(f"uncoalesced.{kind}.json", recorded(f"uncoalesced.{kind}"))
        plan = json.loads(self.autokernel("report", "--format", "findings", "uncoalesced.deep.json", "--times-from", "uncoalesced.plain.json").stdout)
        top = plan["findings"][0]["saving_ns"][1] / plan["iterations"]
        for factor, status, verdict in [(0.99, 0, " hit"), (1.02, 0, " near miss"), (1.04, 1, " MISS")]:
            self.write("times.tsv", f"uncoalesced\tUncoalesced access\t{2 * top}\t{(2 - factor) * top}\n")
            result = self.check(self.folder)
            self.assertEqual((result.returncode, verdict in result.stdout), (status, True), result.stdout)

    def test_the_cause_is_named_even_with_the_times_of_the_instrumented_build(self):
        for name, cause, *_ in CASES:
            plan = self.autokernel("report", RECORDED / f"{name}.deep.json", "--full").stdout.split("OPTIMIZATION PLAN")[1]
            if cause:
                self.assertRegex(plan.splitlines()[2], rf"^\S+ +{cause} in ")
            self.assertNotRegex(plan, "Local memory|Low occupancy")
            self.assertIn("--times-from", plan)

    def test_tuned_kernels_get_a_bound_and_no_advice(self):
        for name, bound in {"tuned_add": "memory", "tuned_softmax": "memory", "tuned_series": "compute"}.items():
            text = self.report(name)
            self.assertIn(bound + "-bound", text)
            self.assertIn("The rules found nothing to change.", text)
            self.assertNotIn("ncu ", text)

    def test_times_from_brings_the_launches_of_the_plain_build(self):
        def setups(profile):
            return profile["kernels"][0]["splits"][0]["setups"]

        combined = json.loads(self.report("bank_conflicts", "--format", "json"))
        self.assertEqual(setups(combined), setups(recorded("bank_conflicts.plain")))
        self.assertGreater(setups(recorded("bank_conflicts.deep"))[0]["local_bytes"], setups(combined)[0]["local_bytes"])
        self.assertIn("HIGH    Bank conflicts", self.autokernel("report", self.write("combined.json", combined)).stdout)

    def test_markdown_and_filters_keep_the_finding(self):
        self.assertRegex(self.report("uncoalesced", "--format", "markdown"), r"\| HIGH \| Uncoalesced access \|.*transpose.cuh:\d+")
        self.assertIn("HIGH    Runtime loop bound", self.report("runtime_bound", "--kernel", "box"))

    def test_merging_adds_up_launches_and_work_and_drops_figures_on_which_gpus_differ(self):
        for name in ["tiny_launches.plain", "tuned_series.plain"]:
            one, other = recorded(name), recorded(name)
            other["gpus"][0]["memory_clock_khz"] += 1
            both = self.profile_of(self.write("a.json", one), self.write("b.json", other))
            self.assertEqual(both["gpus"], [one["gpus"][0] | {"memory_clock_khz": 0}])
            split, merged = (each["kernels"][0]["splits"][0] for each in (one, both))
            self.assertEqual(merged["waits"], {key: 2 * value for key, value in split["waits"].items()})
            setup = split["setups"][0]
            self.assertEqual(merged["setups"], [setup | {key: 2 * setup[key] for key in ("calls", "total_ns")}])
        self.assertEqual(both["ops"][0]["work"]["flops"], 2 * one["ops"][0]["work"]["flops"])

    def product_on(self, name, tflops, **figures):
        """The report of a stored profile, as if its kernel were a bf16 product on another GPU."""
        profile = recorded("tuned_series.plain")
        profile["run"]["gpu"] = name
        profile["gpus"][0] |= figures
        op = profile["ops"][0]
        op["work"] = {"flops": 1000 * tflops * op["inclusive_ns"], "bytes": 100 * op["inclusive_ns"], "dtype": "bf16"}
        return " ".join(self.autokernel("report", self.write("run.json", profile), "--full").stdout.split())

    def test_a_stored_profile_gets_the_peaks_of_its_product(self):
        ada = {"compute_major": 8, "compute_minor": 9, "sms": 128, "clock_khz": 2520000, "memory_clock_khz": 10501000, "memory_bus_bits": 384}
        text = self.product_on("NVIDIA GeForce RTX 4090", 150, **ada)
        self.assertIn("100 10% declared 150.00 bf16 91% compute-bound", text)  # of 1,008 and 165.2
        self.assertNotIn("No peak", text)
        self.assertIn("142.00 bf16 96% compute-bound", self.product_on("NVIDIA H20", 142, sms=78))  # of 148
        self.assertIn("182% of the bf16 peak, so that peak does not apply.", self.product_on("NVIDIA GeForce RTX 4090", 300, **ada))

    def test_the_report_says_which_peaks_are_unknown(self):
        text = self.product_on("NVIDIA H900", 150)
        self.assertIn("100 2% declared 150.00 bf16 ? unknown", text)
        self.assertIn("? No peak is known for bf16 on this GPU.", text)
        self.assertIn("2% of DRAM's peak. No peak is known for bf16 on this GPU.", text)
        text = self.product_on("Xavier", 5, compute_major=7, compute_minor=2)
        self.assertIn("100 ? declared 5.00 bf16 ? unknown", text)
        self.assertEqual(text.count("No peak is known for DRAM or bf16 on this GPU."), 2)

    def test_mixed_green_contexts_have_no_peaks_even_after_a_merge(self):
        self.assertIn("bf16 91% compute-bound", self.product_on("NVIDIA H200", 900, sms=0))  # of 989.4
        self.assertIn("No peak is known for DRAM or bf16", self.product_on("NVIDIA H200", 900, sms=0, partitioned=True))
        files = [self.folder / "run.json", RECORDED / "tuned_series.plain.json"]
        for order in (files, files[::-1]):
            self.assertTrue(self.profile_of(*order)["gpus"][0]["partitioned"])

    def test_a_pytorch_trace_feeds_the_same_rules(self):
        shape = {"grid": [2, 3, 1], "block": [128, 1, 1], "registers per thread": 64, "shared memory": 0, "device": 0}
        events = [event("kernel", "few_blocks", 10, 500, **shape)]
        for i in range(1, 41):
            events.append(event("cuda_runtime", "cudaLaunchKernel", 1000 + 10 * i, 4, correlation=i))
            events.append(event("kernel", "crumb", 1008 + 10 * i, 2, correlation=i, **shape))
        gpu = {"id": 0, "name": "A100", "computeMajor": 8, "computeMinor": 0, "numSms": 108, "regsPerMultiprocessor": 65536}
        gpu |= {"maxThreadsPerMultiprocessor": 2048, "sharedMemPerMultiprocessor": 167936}
        text = self.autokernel("report", self.write("trace.json", {"traceEvents": events, "deviceProperties": [gpu]}), "--full").stdout
        self.assertRegex(text, r"few_blocks +6 +128 +64 +0 B +- +~?50.0% +registers")
        self.assertRegex(text, r"(?s)HIGH +Many tiny launches in crumb.*Grid too small in few_blocks.*keep")
        self.assertIn("idle for 312 us, waiting for the CPU to launch 39 kernels", text)


if __name__ == "__main__":
    harness.main()
