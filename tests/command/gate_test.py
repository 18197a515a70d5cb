"""`autokernel diff --max-slowdown` and `--max-waste`. compare/ has the simulations."""

import json

from diffing import MS, Diffing, steady, stepped
from harness import main
from samples import SOFTMAX, kernel, loop, profile, site, timing

US = 1000


class Gates(Diffing):
    def test_a_slowdown_fails_only_above_the_limit(self):
        old, new = steady(a=MS), steady(a=MS * 11 // 10)
        self.assertIn("PASSED", self.diff(old, new, "--max-slowdown", "10").stdout)
        failed = self.diff(old, new, "--max-slowdown", "9.9%", status=1)
        self.assertIn("FAILED: Total GPU time went from 100 ms to 110 ms (+10.0%", failed.stdout)
        self.diff(old, new)
        self.diff(new, old, "--max-slowdown", "0")

    def test_a_kernel_with_1_percent_of_the_time_is_judged_on_its_own(self):
        old = steady(a=100 * MS, b=2 * MS, c=MS // 10)
        self.diff(old, steady(a=100 * MS, b=2 * MS, c=MS // 5), "--max-slowdown", 5)
        result = self.changes(old, steady(a=100 * MS, b=3 * MS, c=MS // 10), "--max-slowdown", 5, status=1)
        self.assertEqual([text.split(" went")[0] for text in result["failures"]], ["Kernel b"])

    def test_noise_over_the_limit_is_undecided(self):
        old, new = (profile([kernel("k", [time])]) for time in [MS, MS * 11 // 10])
        self.assertIn("but within noise. Record more", self.diff(old, new, "--max-slowdown", 5, status=2).stderr)

    def test_one_slow_call_may_be_a_stall_except_under_ncu(self):
        for source, status in [("cupti", 2), ("ncu", 1)]:
            old, new = (profile([kernel("k", [time])], source=source) for time in [MS, 3 * MS])
            self.diff(old, new, "--max-slowdown", 5, status=status)

    def test_a_failure_decides_even_if_another_gate_cannot_be_judged(self):
        result = self.changes(steady(a=MS), steady(a=2 * MS), "--max-slowdown", 5, "--max-waste", 5, status=1)
        self.assertEqual((result["gate"], len(result["undecided"])), ("failed", 1))

    def test_waste_needs_no_times(self):
        for lines, culprit in [({"sites": [site(3, 100, 25)]}, "Site a.cu:3 leaves"), ({"loops": [loop(4, [1, 2])]}, "Loop a.cu:4 leaves up to")]:
            emulated = profile([kernel(SOFTMAX, [None])], source="emulator", **lines)
            self.diff(emulated, emulated, "--max-waste", 25)
            self.assertIn(f"FAILED: {culprit} 25.0%", self.diff(emulated, emulated, "--max-waste", 24.9, status=1).stdout)

    def test_waste_takes_the_idle_trips_of_a_deep_build(self):
        deep = profile([kernel(SOFTMAX, [None])], loops=[loop(4, [1, 1, 1, 1, 2, 3]) | {"idle_trips": 1}])
        self.diff(deep, deep, "--max-waste", 10)
        self.assertIn("leaves 10.0% of lanes idle (1 of 10)", self.diff(deep, deep, "--max-waste", 9, status=1).stdout)

    def test_slowdown_is_judged_only_under_the_same_filters(self):
        whole, more = steady(a=MS, b=MS // 2), steady(a=MS, b=MS // 2, c=MS // 4)
        top = [self.profile_of(self.write("whole.json", run), "--top", 1) for run in (whole, more)]
        self.diff(*top, "--max-slowdown", 5)
        self.assertIn("different filters", self.diff(whole, top[0], "--max-slowdown", 5, status=2).stderr)

    def test_a_gate_that_cannot_be_judged_never_passes(self):
        timed = steady(a=MS)
        lossy = timed | {"ledger": {"launched": 101, "timed": 100, "untimed": 0, "dropped": 1, "unaccounted": 0}}
        event = {"ph": "X", "cat": "kernel", "name": "a", "ts": 1, "dur": 5, "pid": 0, "tid": 7, "args": {}}
        truncated = json.dumps({"traceEvents": [event] * 3})[:-20]
        for gate, old, new in [
            ("--max-slowdown", profile(), timed),
            ("--max-slowdown", timed, profile([kernel("a", [None])])),
            ("--max-slowdown", profile(), profile()),
            ("--max-slowdown", timed, lossy),
            ("--max-slowdown", lossy, steady(a=2 * MS)),
            ("--max-slowdown", timed, profile([kernel("a", [MS] * 100 + [0])])),
            ("--max-slowdown", timed, timed | {"transfers": [{"kind": "memset", "bytes": 0} | timing([None])]}),
            ("--max-slowdown", timed, truncated),
            ("--max-waste", timed, timed),
            ("--max-waste", timed, profile(sites=[site(1, 10, 0) | {"exact": False}])),
        ]:
            result = self.diff(old, new, gate, 50, status=2)
            self.assertIn(f"{gate} 50 cannot be judged", result.stderr)
            self.assertNotIn("PASSED", result.stdout)


class Gating(Diffing):
    def gate(self, old, new, status):
        return self.changes(old, new, "--max-slowdown", 5, status=status)

    def failed(self, old, new):
        return [text.split(" went")[0] for text in self.gate(old, new, 1)["failures"]]


def nsys(launches):
    """A trace of (name, nanoseconds), one after the other."""
    rows, start = ["Start (ns),Duration (ns),GrdX,BlkX,Name"], 0
    for name, time in launches:
        geometry = "," if name.startswith("[") else "8,32"
        rows.append(f'{start},{time},{geometry},"{name}"')
        start += time + US
    return "\n".join(rows) + "\n"


GEMM, SMALL = ("gemm", 950 * US), ("softmax", 40 * US)
BASE = nsys([GEMM, SMALL] * 50)


class WithoutSteps(Gating):
    def test_shapes_are_not_noise(self):
        def shapes(small, large):
            return nsys(([("gemm", small * US)] * 9 + [("gemm", large * US)]) * 3)

        for new in [shapes(50, 25_000), shapes(10, 6000)]:
            self.assertIn("Total GPU time", self.failed(shapes(10, 5000), new))
        self.gate(shapes(10, 5000), shapes(10, 5000), 0)

    def test_shapes_are_not_noise_in_a_summary_either(self):
        old, new = (profile([kernel("k", [10 * US * by] * 27 + [5 * MS * by] * 3) | {"histogram": [], "splits": []}]) for by in [1, 2])
        self.gate(old, new, 1)

    def test_an_outlier_hides_no_slowdown(self):
        fast, slow, outlier = [("gemm", 100 * US)], [("gemm", 200 * US)], [("gemm", 50 * MS)]
        self.gate(nsys(fast * 100), nsys(slow * 99 + outlier), 1)
        self.assertIn("outliers in OLD", self.gate(nsys(fast * 99 + [("gemm", 15 * MS)]), nsys(slow * 100), 2)["undecided"][0])

    def test_runs_of_different_length_are_undecided(self):
        for new in [[("gemm", 1800 * US), ("softmax", 76 * US)] * 25, [GEMM, SMALL] * 60, [SMALL] * 50]:
            result = self.gate(BASE, nsys(new), 2)
            self.assertIn("neither marks steps", result["undecided"][0])
            self.assertEqual({row["verdict"] for row in [result["total"], *result["kernels"]]} & {"faster", "slower"}, set())

    def test_a_run_that_is_slower_at_either_length_fails(self):
        for steps in [40, 60]:
            self.gate(BASE, nsys([("gemm", 1900 * US), SMALL] * steps), 1)

    def test_a_faster_kernel_in_place_of_others_passes(self):
        self.gate(BASE, nsys([("fused", 500 * US)] * 50 + [SMALL] * 50), 0)

    def test_a_new_name_hides_no_slowdown(self):
        new = nsys([GEMM, ("softmax_v2", 80 * US)] * 50)
        self.assertEqual(self.failed(BASE, new), ["Kernel softmax_v2, in place of softmax,"])
        self.assertIn("softmax was replaced by softmax_v2, which is slower: 2.00 ms to 4.00 ms", self.changes(BASE, new)["warnings"][0])
        two = nsys([GEMM, ("first", 30 * US), ("second", 40 * US)] * 50)
        self.assertIn("softmax (2.00 ms) by second, first (3.50 ms)", self.changes(BASE, two)["warnings"][0])

    def test_copies_count(self):
        self.assertEqual(self.failed(BASE, nsys([GEMM, SMALL, ("[CUDA memcpy Host-to-Device]", 9 * MS)] * 50)), ["Copy time"])

    def test_a_longer_wall_time_does_not_pass(self):
        graph, eager = steady(a=10 * US), steady(a=10 * US)
        graph["run"]["wall_ns"], eager["run"]["wall_ns"] = 1300 * US, 7700 * US
        self.assertIn("may be start-up", self.gate(graph, eager, 2)["undecided"][0])
        self.gate(eager, graph, 0)

    def test_untimed_calls_make_nothing_faster(self):
        old, new = (profile([kernel("k", {"mm": calls})]) for calls in [[210 * US] * 12, [340 * US] * 6 + [None] * 6])
        result = self.gate(old, new, 2)
        for row in [result["total"], *result["kernels"], *result["ops"]]:
            self.assertEqual((row["verdict"], row["new"]["time_ns"]), ("slower", 12 * 340 * US))


class WithSteps(Gating):
    old = stepped([2 * MS] * 30)

    def test_wall_time_kernels_and_copies_each_fail(self):
        self.assertEqual(self.failed(self.old, stepped([2800 * US] * 30)), ["Wall time"])
        self.assertEqual(self.failed(self.old, stepped([2 * MS] * 30, [1100 * US] * 30)), ["Total GPU time", "Kernel k"])
        self.assertEqual(self.failed(self.old, stepped([2 * MS] * 30, copies=[100 * US] * 30)), ["Copy time"])
        both = stepped([2 * MS] * 30, [1040 * US] * 30, [40 * US] * 30)
        self.assertEqual(self.failed(self.old, both), ["The time of kernels and copies together"])

    def test_a_step_that_waits_for_the_host_has_the_hosts_noise(self):
        slower = stepped([2400 * US] * 30)
        self.assertIn("say so with --noise", self.diff(self.old, slower, "--max-slowdown", 5, status=2).stderr)
        self.diff(self.old, slower, "--max-slowdown", 5, "--noise", 2, status=1)
        self.assertEqual(self.failed(stepped([1010 * US] * 30), stepped([1111 * US] * 30)), ["Wall time"])

    def test_a_long_step_in_both_runs_hides_no_slowdown(self):
        long = [10_000 * MS]
        old = stepped(long + [2 * MS] * 29)
        self.gate(old, old, 0)
        for steps in (29, 59):
            self.assertIn("median step grew by", self.changes(old, stepped(long + [4 * MS] * steps), "--max-slowdown", 5, status=1)["failures"][0])
        self.gate(stepped(long + [2 * MS] * 2), stepped(long + [4 * MS] * 2), 2)
        old, new = (stepped(long + [4 * MS] * 29, long + [time] * 29) for time in (MS, 2 * MS))
        self.assertIn("The kernel time of the median", self.changes(old, new, "--max-slowdown", 5, status=1)["failures"][0])

    def test_a_kernel_of_under_a_microsecond_is_not_untimed(self):
        run = stepped([2 * MS] * 30, start_up=[kernel("short", [0, 1000])])
        self.gate(run, run, 0)

    def test_a_tiny_copy_fails_nothing(self):
        self.gate(*(stepped([2 * MS] * 30, copies=[time] * 30) for time in [2 * US, 20 * US]), 0)

    def test_length_does_not_matter(self):
        for steps in [8, 300]:
            self.gate(self.old, stepped([2 * MS] * steps), 0)

    def test_start_up_does_not_count(self):
        old, new = (stepped([2 * MS] * 30, start_up=[kernel("tune", [time] * 60)], start_up_ns=900 * time) for time in [MS, 5 * MS])
        new["kernels"][0] = kernel("k", [MS] * 30 + [3 * MS] * 90)
        new["transfers"] = [{"kind": "memcpy HtoD", "bytes": 0} | timing([50 * MS] * 30)]
        self.gate(old, new, 0)

    def test_one_shape_of_step_that_is_slower_fails(self):
        old, new = (stepped([2 * MS] * 27 + [time] * 3) for time in [100 * MS, 180 * MS])
        self.assertEqual(self.failed(old, new), ["Wall time"])

    def test_a_lighter_mix_of_steps_hides_no_slowdown(self):
        old, new = stepped([2 * MS] * 15 + [20 * MS] * 15), stepped([3 * MS] * 22 + [30 * MS] * 8)
        self.assertIn("mix of shapes", self.gate(old, new, 2)["undecided"][0])

    def test_only_one_stall_is_left_out(self):
        self.assertIn("One step of NEW stalled", self.gate(self.old, stepped([2 * MS] * 29 + [10 * MS]), 0)["warnings"][0])
        self.gate(self.old, stepped([2 * MS] * 29 + [17 * MS]), 2)  # 25% in all
        self.gate(self.old, stepped([2 * MS] * 28 + [6 * MS] * 2), 2)
        self.gate(stepped([2 * MS] * 29 + [20 * MS]), stepped([2 * MS] * 29 + [30 * MS]), 2)

    def test_without_wall_time_on_one_side_the_rest_is_gated(self):
        stored = profile([kernel("k", [MS] * 30)], iterations=30)
        self.assertIn("covers only kernels and copies", self.gate(stored, stepped([9 * MS] * 40), 0)["warnings"][0])
        self.gate(stored, stepped([2 * MS] * 40, [1100 * US] * 40), 1)
        self.gate(stored, profile([kernel("k", [MS] * 60)], iterations=30), 1)
        for start_up in [stepped([2 * MS] * 30, start_up=[kernel("tune", [MS] * 30)]), profile([kernel("k", [MS] * 47)], iterations=30)]:
            self.assertIn("may be start-up", self.gate(stored, start_up, 2)["undecided"][0])

    def test_steps_on_one_side_only_are_undecided(self):
        whole = profile([kernel("k", [MS] * 30)])
        self.assertIn("only OLD marks steps", self.gate(self.old, whole, 2)["undecided"][0])
        self.assertIn("only NEW marks steps", self.gate(whole, self.old, 2)["undecided"][0])

    def test_ranks_are_judged_together(self):
        def ranks(folder, count, walls):
            (self.folder / folder).mkdir()
            for rank in range(count):
                run = stepped(walls)
                run["run"]["ranks"] = [rank]
                self.write(f"{folder}/{rank}.json", run)
            return folder

        old = ranks("old", 8, [2 * MS] * 30)
        for new, status in [
            (ranks("slow", 8, [2800 * US] * 30), 1),
            (ranks("stalled", 8, [2 * MS] * 29 + [10 * MS]), 0),
            (ranks("fewer", 7, [2 * MS] * 30), 2),
        ]:
            self.autokernel("diff", old, new, "--max-slowdown", 5, status=status)


class Waste(Diffing):
    def gate(self, old, new, status):
        return self.changes(old, new, "--max-waste", 25, status=status)

    def test_a_launch_that_failed_does_not_pass(self):
        def run(*names):
            sites = [site(at, 32, 0, f"AK_MASK(i < {name[0]})", of=name) for at, name in enumerate(names)]
            return profile([kernel(name, [None]) for name in names], source="emulator", sites=sites)

        self.assertIn("in OLD: fill.", self.gate(run("other()", "fill()"), run("other()"), 2)["undecided"][0])
        self.gate(run("void fill<1>()", "void fill<2>()"), run("void fill<1>()"), 2)
        self.gate(run("other()", "fill()"), run("other()", "fill_v2()"), 0)
        self.gate(run("other()", "fill()"), run("other()") | {"kernels": run("other()", "fill()")["kernels"]}, 0)

    def test_picking_one_thread_is_no_waste(self):
        for macro, on, status in [
            ("AK_MASK(threadIdx.x == 0)", 4, 0),
            ("AK_EXIT_IF(threadIdx.x != 0)", 4, 0),
            ("AK_STORE(sums + row, sum, lane == 0 && row < rows)", 31, 0),
            ("AK_MASK(is_leader)", 32, 0),
            ("AK_MASK(threadIdx.x % 2 == 0)", 512, 1),
            ("AK_MASK(threadIdx.x < n)", 4, 1),
            ("AK_MASK(flags[tid] == 1)", 7, 1),
        ]:
            with self.subTest(macro):
                run = profile(sites=[site(1, 1024, 1024 - on, macro)])
                self.gate(run, run, status)

    def test_trips_that_may_differ_only_between_warps_do_not_fail(self):
        def run(trips):
            return profile(loops=[loop(4, trips * 32)])

        ragged = run([1, 2, 3])
        self.assertIn("no more than in OLD", self.gate(ragged, ragged, 0)["warnings"][0])
        self.assertIn("AUTOKERNEL_DEEP", self.gate(run([3, 3, 3]), ragged, 2)["undecided"][0])


main()
