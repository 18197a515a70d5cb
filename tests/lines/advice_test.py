"""The plan and the reports, on profiles that `autokernel run --lines` recorded on an H200.

recorded/times.tsv has the microseconds of one of each program's 33 repetitions, and those after its fix.
A program is named after its planted cause, which is model-labelled. stalls.json and triton.json are of
kernels.cu and kernels.py.
"""

import json
import random
from pathlib import Path

from harness import Case, main

RECORDED = Path(__file__).resolve().parent / "recorded"
TIMES = {name: [float(time) for time in times] for name, *times in map(str.split, (RECORDED / "times.tsv").read_text().splitlines())}
REPETITIONS = 33


def recorded(name):
    return json.loads((RECORDED / f"{name}.json").read_text())


class Advice(Case):
    def findings(self, profile, *options):
        path = RECORDED / f"{profile}.json" if isinstance(profile, str) else self.write("run.json", profile)
        return json.loads(self.autokernel("report", "--format", "findings", path, *options).stdout)["findings"]

    def text(self, name, *options):
        return " ".join(self.autokernel("report", RECORDED / f"{name}.json", *options).stdout.split())

    def test_the_first_finding_is_the_planted_cause_and_most_gains_are_in_range(self):
        hits = 0
        slow = {name: times for name, times in TIMES.items() if len(times) == 2}
        for name, (before, after) in slow.items():
            first = self.findings(name)[0]
            self.assertEqual((first["cause"], first["priority"]), (name, "HIGH"))
            low, high = (end / REPETITIONS / 1000 for end in first["saving_ns"])
            hits += low <= before - after <= high
        self.assertEqual(len(slow), 14)
        self.assertGreaterEqual(hits, 11)

    def test_tuned_kernels_get_nothing_above_low(self):
        for number in range(1, 6):
            self.assertEqual([each["title"] for each in self.findings(f"tuned{number}") if each["priority"] in ("HIGH", "MEDIUM")], [])

    def test_triton_gets_its_own_words(self):
        first = self.findings("idle_lanes")[0]
        self.assertEqual((Path(first["file"]).suffix, first["line"]), (".py", 15))
        self.assertIn("BLOCK", first["change"])

    def test_a_compilers_kernel_is_counted_but_not_retiled(self):
        self.assertIn("triton_poi_", " ".join(split["kernel"] for site in recorded("triton")["sites"] for split in site["splits"]))
        self.assertEqual([each for each in self.findings("triton") if (each["kernel"] or "").startswith("triton_")], [])

    def test_the_softmax_shows_its_mask_at_its_python_line(self):
        text = self.text("triton", "--kernel", "softmax", "--op", "BLOCK")
        self.assertRegex(text, r"kernels.py:\d+ \(load\) .* In one launch: 29,360,128 of 67,108,864 .* tl.load\(x \+ at, mask=lane < cols")
        self.assertIn("1 launch was counted, and all counts by line are scaled from those to 2.", text)

    def test_wide_loads_are_not_told_to_pad_by_one_element(self):
        profile = recorded("bank_conflicts")
        self.assertIn("Pad each row of the array by one element", self.findings(profile)[0]["change"])
        for site in profile["sites"]:
            site["macro"] = site["macro"].replace("shared.b32", "shared.b128")
        self.assertIn("adjacent groups of 16 bytes", self.findings(profile)[0]["change"])

    def test_a_gather_gets_no_estimate(self):
        profile = recorded("uncoalesced")
        for site in profile["sites"]:
            site["macro"] += ", indirect" * ("global" in site["macro"])
        (finding,) = [each for each in self.findings(profile) if each["cause"] == "uncoalesced"]
        self.assertEqual((finding["title"], finding["saving_ns"]), ("Scattered access", None))

    def test_a_short_loop_has_a_runtime_bound(self):
        profile = recorded("low_reuse")
        for loop in profile["loops"]:
            loop["code"] = "for (int k = 0; k < taps; ++k)"
            for counts in (loop, *loop["splits"]):
                entries = counts["trips"] // 2
                counts.update(entries=entries, trips=2 * entries, min_trips=2, max_trips=2, trip_multiple=2, histogram=[[2, 2, entries]])
        self.assertIn("runtime_bound", [each["cause"] for each in self.findings(profile)])

    def test_a_loop_whose_text_is_unknown_gets_no_such_finding(self):
        profile = recorded("low_reuse")
        for loop in profile["loops"]:
            loop["code"] = ""
            for counts in (loop, *loop["splits"]):
                entries = counts["trips"]
                counts.update(entries=entries, min_trips=1, max_trips=1, trip_multiple=1, histogram=[[1, 1, entries]])
        self.assertNotIn("runtime_bound", [each["cause"] for each in self.findings(profile)])

    def test_trips_after_unrolling_get_no_advice_to_unroll(self):
        self.assertIn("Always 4 trips: leave the unrolling to the compiler.", self.text("bank_conflicts", "--full"))

    def test_merging_runs_does_not_make_their_start_up_recur(self):
        for count in (2, 40):
            merged = self.profile_of(*[self.write(f"{count}-{number}.json", recorded("idle_lanes")) for number in range(count)])
            self.assertEqual(merged["run"]["processes"], count)
            self.assertEqual([each["cause"] for each in self.findings(merged)], [each["cause"] for each in self.findings("idle_lanes")])

    def test_a_diff_shows_that_conflicts_went(self):
        fixed = recorded("bank_conflicts")
        for site in fixed["sites"]:
            for counts in (site, *site["splits"]):
                counts["bank_conflicts"] = 0
        text = self.autokernel("diff", RECORDED / "bank_conflicts.json", self.write("fixed.json", fixed)).stdout
        self.assertRegex(text, r"better .* sampled +k07.cu:22 +\[shared passes 32.0x -> 1.0x\]")

    def test_a_minor_branch_is_no_waste_and_no_finding(self):
        for macro, status in {"bra": 1, "bra, minor": 0}.items():
            profile = recorded("narrow_access")
            load = max((site for site in profile["sites"] if site["kind"] == "load"), key=lambda site: site["total"])
            branch = json.loads(json.dumps(load)) | {"kind": "mask", "macro": macro}
            for counts in (branch, *branch["splits"]):
                counts.update(false=counts["total"] * 3 // 4, bytes=0, sectors=0, ideal_sectors=0)
            profile["sites"].append(branch)
            path = self.write("branch.json", profile)
            self.autokernel("diff", path, path, "--max-waste", "25", status=status)
            self.assertEqual("idle_lanes" in [each["cause"] for each in self.findings(profile)], bool(status))

    def test_stalls_confirm_or_drop_a_finding(self):
        for reason, is_kept in {"short_scoreboard": True, "barrier": False}.items():
            profile = recorded("bank_conflicts")
            profile["lines"].append({"kernel": profile["kernels"][0]["name"], "stalls": {reason: 950, "wait": 50}})
            evidence = [each["evidence"] for each in self.findings(profile) if each["cause"] == "bank_conflicts"]
            self.assertEqual(["In 95% of the samples" in text for text in evidence], [True] * is_kept)

    def test_stalls_are_listed_by_line(self):
        self.assertRegex(self.text("stalls"), r"LINES OF KERNELS .*?-- sgemm_naive sgemm.cuh:\d+ (9\d|100)% (lg_throttle|long_scoreboard) \d+%")
        self.assertRegex(self.text("stalls", "--format", "markdown"), r"`sgemm_naive` \| `sgemm.cuh:\d+`")

    def test_merging_adds_counts_and_samples_and_keeps_a_span(self):
        one, both = recorded("stalls"), self.profile_of(*[self.write(name, recorded("stalls")) for name in ("a.json", "b.json")])
        for key in ("instructions", "atomics", "distinct_bytes"):
            self.assertEqual([line.get(key, 0) for line in both["lines"] if line.get("instructions")],
                             [2 * line.get(key, 0) for line in one["lines"] if line.get("instructions")])
        samples = [sum(sum(line["stalls"].values()) for line in profile["lines"]) for profile in (one, both)]
        self.assertEqual(samples[1], 2 * samples[0])
        self.assertEqual(max(line.get("atomic_span", 0) for line in both["lines"]), 64)

    def test_a_diff_does_not_blame_the_counting(self):
        plain = recorded("fp64") | {"sites": [], "loops": [], "lines": []}
        self.assertNotIn("Only one run", self.autokernel("diff", self.write("plain.json", plain), RECORDED / "fp64.json").stdout)

    def test_an_uninspected_kernel_of_the_users_is_sent_to_lines(self):
        plain = recorded("fp64") | {"sites": [], "loops": [], "lines": []}
        self.assertIn("autokernel run --lines -- PROGRAM", self.autokernel("report", self.write("plain.json", plain)).stdout)

    def test_damaged_counts_give_no_absurd_figures(self):
        for seed, name in enumerate(TIMES):
            rng, profile = random.Random(seed), recorded(name)
            for line in profile["lines"]:
                for key in [key for key, value in line.items() if type(value) is int and key != "line"]:
                    line[key] = rng.choice([0, line[key]])
            self.assertNotRegex(self.autokernel("report", self.write("run.json", profile)).stdout, r"[ -]nan\b| inf\b|18,446,744", name)


if __name__ == "__main__":
    main()
