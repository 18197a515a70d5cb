"""`autokernel diff`: pairing, noise and formats. gate_test.py has the gates."""

import csv
import io
import random

from diffing import MS, Diffing, steady, stepped
from harness import main
from samples import SOFTMAX, kernel, loop, profile, site


def pairs(changes, key):
    return {tuple(change[side] and change[side][key] for side in ["old", "new"]): change["verdict"] for change in changes}


class Pairing(Diffing):
    def test_figures_are_per_iteration(self):
        result = self.changes(steady(2, a=MS, b=MS, c=MS, gone=MS), steady(5, a=MS, b=2 * MS, c=MS // 2, new=MS))
        self.assertEqual(
            pairs(result["kernels"], "name"),
            {("a", "a"): "same", ("b", "b"): "slower", ("c", "c"): "faster", ("gone", None): "removed", (None, "new"): "added"},
        )
        self.assertEqual((result["total"]["old"]["time_ns"], result["total"]["change_percent"]), (400 * MS, 12.5))

    def test_an_op_includes_the_ops_inside_it(self):
        old, new = (profile([kernel("k", {"A/B": [time] * 50, "C": [MS] * 50})]) for time in [MS, 2 * MS])
        self.assertEqual(pairs(self.changes(old, new)["ops"], "name"), {("A", "A"): "slower", ("B", "B"): "slower", ("C", "C"): "same"})

    def test_renamed_kernels_are_paired_only_if_the_match_is_unique(self):
        renamed = [(SOFTMAX, SOFTMAX.replace("1024", "512")), ("triton_poi_fused_add_3", "triton_poi_fused_add_7")]
        old = ["void f<1>()", "void f<2>()", "void elementwise_kernel<AddFunctor>()"]
        new = ["void f<3>()", "void elementwise_kernel<MulFunctor>()"]
        expected = {*renamed, *((name, None) for name in old), *((None, name) for name in new)}
        files = [profile([kernel(pair[side], [MS]) for pair in expected if pair[side]]) for side in [0, 1]]
        self.assertEqual(set(pairs(self.changes(*files)["kernels"], "name")), expected)

    def test_lines_are_followed_as_they_move(self):
        moved = "/ci/other/a.cu"
        old = [site(10, 100, 0), site(20, 100, 50), site(30, 8, 1, "AK_MASK(x)"), site(40, 8, 4, "AK_MASK(y)", of="f"), site(50, 8, 1, of="g")]
        new = [site(30, 100, 25, file=moved), site(20, 100, 0, file=moved), site(2, 8, 2, "AK_MASK(x)", "b.cu"), site(44, 8, 0, "AK_MASK(z)", moved, "f")]
        result = self.changes(profile(sites=old, loops=[loop(5, [1, 3])]), profile(sites=new, loops=[loop(9, [3, 3], file=moved)]))
        self.assertEqual(
            pairs(result["sites"], "line"),
            {(10, 20): "same", (20, 30): "better", (30, 2): "worse", (40, 44): "better", (50, None): "removed"},
        )
        self.assertEqual(pairs(result["loops"], "line"), {(5, 9): "better"})


class Noise(Diffing):
    def rate(self, calls, spread, slowdown):
        """The share of 400 kernels called slower. Each run drifts by up to 1%, and one call in 100 stalls."""
        rng = random.Random(calls)

        def run(factor):
            def durations():
                mean = 100_000 * factor * rng.uniform(0.99, 1.01)
                return [round(mean * rng.lognormvariate(0, spread) * (1.5 if rng.random() < 0.01 else 1)) for _ in range(calls)]

            return profile([kernel(f"k{i}", durations()) for i in range(400)])

        return [change["verdict"] for change in self.changes(run(1), run(1 + slowdown))["kernels"]].count("slower") / 400

    def test_noise_is_rarely_called_a_regression(self):
        for calls, spread, most in [(1, 0.05, 0.02), (3, 0.1, 0.01), (10, 0.2, 0.01), (100, 0.3, 0.005), (100, 0.01, 0.005)]:
            with self.subTest(calls=calls, spread=spread):
                self.assertLessEqual(self.rate(calls, spread, 0), most)

    def test_a_change_well_above_the_noise_is_found(self):
        for calls, spread, slowdown in [(1, 0.05, 0.6), (10, 0.05, 0.4), (100, 0.3, 0.3), (100, 0.02, 0.08)]:
            with self.subTest(calls=calls, spread=spread):
                self.assertGreaterEqual(self.rate(calls, spread, slowdown), 0.95)

    def test_the_margin_of_a_single_call_is_the_stated_one(self):
        one = profile([kernel("k", [MS])])
        for words, drift in [([], 2), (["--noise", "7"], 7)]:
            self.assertAlmostEqual(self.changes(one, one, *words)["total"]["noise_percent"], drift + 3 * 5 * 2**0.5, 2)

    def test_two_shapes_are_not_noise(self):
        old, new = (profile([kernel("k", {"small": [1000] * 50, "large": [time] * 50})]) for time in [MS, MS * 11 // 10])
        self.assertEqual(self.changes(old, new)["total"]["verdict"], "slower")


class Formats(Diffing):
    def test_wall_time_and_the_idle_share_come_first(self):
        old, new = (stepped([wall] * 30) for wall in [2 * MS, 8 * MS])
        lead = "Wall time per iteration is slower: 2.00 ms to 8.00 ms (+300.0%"
        idle = "The GPU was idle for 50.0% of OLD and 87.5% of NEW."
        text = self.diff(old, new).stdout.split("\n\n")[1].splitlines()
        self.assertEqual((text[0][: len(lead)], text[1]), (lead, idle))
        markdown = self.diff(old, new, "--format", "markdown").stdout.split("\n\n")
        self.assertEqual((markdown[0][: 3 + len(lead)], markdown[1]), ("## " + lead, idle))
        result = self.changes(old, new)
        self.assertEqual((result["wall"]["new"]["time_ns"], result["gpu_idle_percent"]), (8 * MS, {"old": 50, "new": 87.5}))
        rows = list(csv.DictReader(io.StringIO(self.diff(old, new, "--format", "csv").stdout)))
        figures = [(row["kind"], float(row["old"]), float(row["new"])) for row in rows[:3]]
        self.assertEqual(figures, [("wall", 2 * MS, 8 * MS), ("gpu_idle", 50, 87.5), ("total", MS, MS)])

    def test_csv_has_the_gate_and_keeps_names_as_text(self):
        name = '=f("a,b")'
        old, new = (profile([kernel(name, [time] * 9)], sites=[site(7, 100, time // MS)]) for time in [MS, 2 * MS])
        self.diff(old, new, "--max-slowdown", 5, "-o", "diff.csv", status=1)
        rows = {row["kind"]: row for row in csv.DictReader(io.StringIO((self.folder / "diff.csv").read_text()))}
        self.assertEqual((rows["gate"]["verdict"], rows["wall"]["old"]), ("failed", ""))
        self.assertEqual((rows["kernel"]["name"], rows["kernel"]["change_percent"]), ("'" + name, "100.000"))
        self.assertEqual((rows["site"]["name"], rows["site"]["new"]), ("src/a.cu:7", "2.000"))

    def test_different_gpus_get_a_warning(self):
        self.assertIn("WARNING: The GPUs differ: H100 in OLD, and A100", self.diff(profile(), profile(gpu="A100")).stdout)

    def test_markdown_has_the_verdict_first_and_fits_a_comment(self):
        long = "|`@<🌊" * 200

        def run(time):
            kernels = [kernel(f"k{i}{long}", {f"{i}{long}": [time] * 9}) for i in range(99)]
            sites = [site(i, 100, time // MS, long, long) for i in range(99)]
            loops = [loop(i, [1, time // MS], long, long) for i in range(99)]
            return profile(kernels, gpu=long, sites=sites, loops=loops, warnings=[f"{i}{long}" for i in range(99)])

        result = self.diff(run(MS), run(3 * MS), "--max-slowdown", 5, "--max-waste", 1, "--top", 1000, "--format", "markdown", status=1)
        self.assertTrue(result.stdout.startswith("## FAILED: --max-slowdown 5 --max-waste 1\n"))
        self.assertLess(len(result.stdout.encode()), 50_000)
        self.assertIn("FAILED: Total", result.stderr)


main()
