"""`autokernel run --lines` on the fake GPU. $PROGRAM is program.cpp, $CUBIN is tests/ptx/kernels.cu, and $BARE_CUBIN is that without lines.

`padded` has 128 threads for each row of 70, and takes 20 us.
"""

import os

from harness import Case, main

PROGRAM, CUBIN, BARE_CUBIN = (os.environ[name] for name in ("PROGRAM", "CUBIN", "BARE_CUBIN"))
LOAD, LAUNCH = f"module:{CUBIN}", "launch:padded"
UNDISTURBED = "0 launches repeated, 0 captures broken, 0 hangs\n"


class Counting(Case):
    def record(self, *steps, printed=UNDISTURBED):
        self.result = self.autokernel("run", "--lines", "-o", "run.json", "--", PROGRAM, *steps)
        self.assertEqual(self.result.stdout, printed)
        return self.read("run.json")

    def reason(self, *steps, **options):
        profile = self.record(*steps, **options)
        self.assertEqual(profile["sites"], [])
        (kernel,) = profile["kernels"]
        self.assertIn(kernel["not_counted"], " ".join(self.result.stderr.split()))
        return kernel["not_counted"]

    def test_a_few_launches_give_the_counts_of_all(self):
        profile = self.record(LOAD, *[LAUNCH] * 12)
        (mask,) = [site for site in profile["sites"] if site["macro"] == "bra"]
        self.assertEqual((mask["false"], mask["total"]), (12 * 3 * 58, 12 * 3 * 128))
        self.assertEqual(mask["code"], "if (static_cast<int>(threadIdx.x) >= n) return;")
        self.assertEqual([(split["launches"], split["sampled"]) for split in mask["splits"]], [(12, 2)])
        self.assertEqual(sum(line.get("distinct_bytes", 0) for line in profile["lines"]), 12 * 2 * 3 * 70 * 4)
        self.assertEqual(profile["warnings"], [])
        for text in ("12 launches (scaled from 2 counted)", "In one launch:  174 of 384"):
            self.assertIn(text, self.result.stderr)

    def test_times_are_those_of_the_original(self):
        profile = self.record("slow_compiler", LOAD, *[LAUNCH] * 12)
        (kernel,) = profile["kernels"]
        self.assertEqual((kernel["calls"], kernel["total_ns"], kernel["max_ns"]), (12, 12 * 20_000, 20_000))
        self.assertEqual([setup["registers"] for setup in kernel["splits"][0]["setups"]], [16])
        self.assertLess(profile["run"]["wall_ns"], 900_000_000, "the second of compiling is in it")
        self.assertEqual((profile["ledger"]["timed"], profile["transfers"], profile.get("api_calls")), (12, [], None))

    def test_a_twin_whose_record_comes_first_is_left_without_a_time(self):
        profile = self.record("reverse_records", LOAD, *[LAUNCH] * 3)
        self.assertEqual((profile["kernels"][0]["total_ns"], profile["ledger"]["untimed"]), (2 * 20_000, 1))
        self.assertEqual([site["false"] for site in profile["sites"] if site["macro"] == "bra"], [3 * 3 * 58])

    def test_each_grid_is_counted_by_itself(self):
        profile = self.record(LOAD, *[LAUNCH] * 3, "blocks:1", *[LAUNCH] * 5)
        self.assertEqual([site["false"] for site in profile["sites"] if site["macro"] == "bra"], [(3 * 3 + 5) * 58])

    def test_grids_that_come_once_are_not_guessed_at(self):
        once = [step for blocks in range(4, 9) for step in (f"blocks:{blocks}", LAUNCH)]
        self.assertIn("came only once", self.reason(LOAD, LAUNCH, LAUNCH, *once))

    def test_a_kernel_that_runs_once_is_only_timed(self):
        self.assertIn("never ran twice", self.reason(LOAD, LAUNCH))

    def test_nothing_is_counted_in_a_capture(self):
        self.assertIn("never ran twice", self.reason(LOAD, LAUNCH, *["capture:padded"] * 3))

    def test_a_kernel_without_lines_gets_the_remedy(self):
        self.assertIn("-lineinfo", self.reason(f"module:{BARE_CUBIN}", LAUNCH, LAUNCH))

    def test_a_name_in_two_modules_needs_the_functions_own(self):
        self.assertIn("-lineinfo", self.reason(LOAD, f"module:{BARE_CUBIN}", LAUNCH, LAUNCH))
        self.assertNotEqual(self.record(f"module:{BARE_CUBIN}", LOAD, LAUNCH, LAUNCH)["sites"], [])
        self.assertIn("several modules", self.reason(f"library:{BARE_CUBIN}", f"library:{CUBIN}", LAUNCH, LAUNCH))

    def test_what_cannot_be_swapped_or_rewritten_is_skipped(self):
        self.assertIn("cooperatively", self.reason(LOAD, "call:cuLaunchCooperativeKernel", LAUNCH, LAUNCH))
        self.assertIn("through a pointer", self.reason(LOAD, *["launch:indirect"] * 2))

    def test_a_failure_of_the_driver_costs_only_the_counts(self):
        for function in ("cuLinkCreate_v2", "cuLinkAddData_v2", "cuLinkComplete", "cuModuleLoadData", "cuModuleGetGlobal_v2",
                         "cuModuleGetFunction", "cuFuncSetAttribute", "cuMemsetD8Async", "cuMemcpyDtoHAsync_v2"):
            with self.subTest(function):
                self.assertIn(f"{function} failed with CUDA_ERROR_OUT_OF_MEMORY", self.reason(f"fail:{function}", LOAD, *[LAUNCH] * 3))

    def test_the_program_gets_its_launch_if_the_twins_fails(self):
        printed = UNDISTURBED.replace("0 launches", "1 launches")
        self.assertIn("launch of its twin failed", self.reason("fail_twins:2", LOAD, *[LAUNCH] * 12, printed=printed))

    def test_a_twin_does_not_hide_a_launch_that_fails(self):
        steps = [LOAD, LAUNCH, "fail_originals:1", "blocks:2", *[LAUNCH] * 3]
        self.assertIn("launches failed", self.reason(*steps, printed="status 1\n" * 3 + UNDISTURBED))

    def test_a_build_that_is_cancelled_at_the_end_keeps_the_reason(self):
        # With few cores, the second kernel's build waits behind the first's.
        profile = self.record("slow_compiler", LOAD, "launch:divided", LOAD, LAUNCH, "call:cuLaunchCooperativeKernel", LAUNCH)
        self.assertIn("cooperatively", {kernel["name"]: kernel["not_counted"] for kernel in profile["kernels"]}["padded"])

    def test_counts_from_before_the_programs_start_are_replaced(self):
        profile = self.record(LOAD, *[LAUNCH] * 3, "start", "row:100", *[LAUNCH] * 4)
        self.assertEqual([site["false"] for site in profile["sites"] if site["macro"] == "bra"], [4 * 3 * 28])

    def test_a_driver_that_ignores_the_swap_gives_no_counts(self):
        self.assertIn("did not count every thread", self.reason("ignore_swap", LOAD, *[LAUNCH] * 3))

    def test_a_kernel_that_waits_for_the_host_does_not_hang_the_program(self):
        self.assertIn("stayed busy", self.reason(LOAD, LAUNCH, "persistent:on", *[LAUNCH] * 11, "persistent:off"))

    def test_a_late_start_is_refused(self):
        self.assertIn("cannot wait for --delay", self.autokernel("run", "--lines", "--delay", "1", "--", PROGRAM, status=2).stderr)


class Stalls(Case):
    def sample(self, *steps, **options):
        self.autokernel("run", "--stalls", "-o", "run.json", "--", PROGRAM, LOAD, LAUNCH, *steps, **options)
        profile = self.read("run.json")
        return [(line["kernel"], os.path.basename(line["file"]), line["stalls"]) for line in profile.get("lines", [])], " ".join(profile["warnings"])

    def test_every_sample_is_counted_once(self):
        self.assertEqual(self.sample("samples:100000", "last_samples:30000"), ([("padded", "kernels.cu", {"barrier": 130_000})], ""))

    def test_a_part_of_the_last_samples_is_not_passed_off_as_all(self):
        lines, warnings = self.sample("samples:5", "last_samples:70000")
        self.assertEqual(lines, [("padded", "kernels.cu", {"barrier": 5})])
        self.assertIn("--stalls lost some samples", warnings)

    def test_a_kernel_that_should_have_samples_is_named(self):
        self.assertEqual(self.sample(), ([], ""))
        self.assertIn("got no samples of padded.", self.sample(*[LAUNCH] * 100)[1])

    def test_a_driver_that_forbids_sampling_gets_the_remedy(self):
        self.assertIn("NVreg_RestrictProfilingToAdminUsers=0", self.sample(env={"FAIL_AT_START": "cuptiPCSamplingEnable"})[1])


if __name__ == "__main__":
    main()
