"""Tests how the command reads our own profile file."""

import json
import subprocess

import harness

# Every key, each with a value other than its default.
FULL_TEXT = (harness.ROOT / "tests/command/fuzz/seeds/profile.json").read_text()
FULL = json.loads(FULL_TEXT)


def changed(path, value):
    profile = parent = json.loads(FULL_TEXT)
    for step in path[:-1]:
        parent = parent[step]
    parent[path[-1]] = value
    return profile


def paths(value, path=()):
    if isinstance(value, (dict, list)) and "histogram" not in path[:-1]:
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key), value[key]
            yield from paths(value[key], (*path, key))


class ProfileFile(harness.Case):
    def reread(self, profile):
        return self.profile_of(self.write("run.json", profile))

    def error_for(self, profile):
        return self.autokernel("report", self.write("run.json", profile), status=2).stderr

    def test_every_field_survives_a_round_trip(self):
        self.assertEqual(self.reread(FULL_TEXT), FULL)

    def test_merging_keeps_every_key_but_the_timeline(self):
        def known_keys(profile):
            return {
                tuple(step for step in path if isinstance(step, str))
                for path, value in paths(profile)
                if value not in (None, False, "", [])
            }

        ranks = [dict(changed(["run", "ranks"], [rank]), source="cupti") for rank in (0, 1)]
        self.autokernel("merge", *(self.write(f"{i}.json", it) for i, it in enumerate(ranks)), "-o", "all.json")
        lost = known_keys(FULL) - known_keys(self.read("all.json"))
        self.assertEqual({path for path in lost if path[0] != "timeline"}, set())

    def test_keys_may_be_unknown_and_in_any_order(self):
        profile = changed(["kernels", 0, "future"], {"calls": [-1.5]})
        self.assertEqual(self.reread(dict(reversed(profile.items()), future=[[{}]])), FULL)

    def test_a_file_that_an_earlier_release_wrote_loses_no_value(self):
        def leaves(profile):
            return {path: value for path, value in paths(profile) if "histogram" in path or not isinstance(value, (dict, list))}

        for release, min_values in {"0.1.0": 100, "0.2.1": 40}.items():
            text = (harness.ROOT / f"tests/command/released/{release}.json").read_text()
            old = {path: value for path, value in leaves(json.loads(text)).items() if value is not None}
            new = leaves(self.reread(text))
            self.assertGreater(len(old), min_values)
            self.assertEqual({path: new.get(path, "lost") for path in old}, old)

    def test_a_minimal_file_gets_labels_and_a_report(self):
        minimal = {
            "format": "autokernel-profile",
            "version": 1,
            "kernels": [{"name": "void softmax_rows<4>(float*)", "calls": 1, "total_ns": 7.5e4}],
            "sites": [{"file": "softmax.cu", "line": 12, "kind": "load", "total": 100, "false": 44}],
        }
        (kernel,) = self.reread(minimal)["kernels"]
        self.assertEqual((kernel["short_name"], kernel["op_type"]), ("softmax_rows", "softmax"))
        self.assertEqual(kernel["total_ns"], 75000)
        self.assertIn("softmax.cu:12", self.autokernel("report", "run.json").stdout)

    def test_size_limits_do_not_apply_to_profiles(self):
        profile = changed(["kernels", 0, "name"], "k" * (2 << 20))
        profile["ops"][0]["work"]["flops"] = int(1e300)
        self.assertEqual(self.reread(profile), profile)
        padded = FULL_TEXT.replace('"splits":', " " * (65 << 20) + '"splits":', 1)
        self.assertEqual(self.reread(padded), FULL)

    def test_a_newer_version_is_reported_before_invalid_fields(self):
        newer = {"kernels": [{"calls": "many"}], "format": "autokernel-profile", "version": 2}
        self.assertIn("version 2, which is newer", self.error_for(newer))

    def test_an_invalid_field_is_reported_with_its_line_and_key(self):
        for valid, invalid, cause in [
            ('"iterations": 3', '"iterations": -3', '"iterations" should be a whole number'),
            ('"replays": 4', '"replays": "4"', '"replays" should be a number'),
            ('"bytes": 64', f'"bytes": {2**64}', '"bytes" should be a whole number'),
            ('"total": 9', '"total": 5', '"false" is above "total"'),
            ("[[7, 7, 1]]", "[[7, 7, 1], [6, 6, 1]]", "rising order"),
            ('"rank": 5', '"rank": 0', "rank twice"),
            ('"kind": "load"', '"kind": "leap"', 'cannot be "leap"'),
            ('"registers": 40', '"registers": 65536', "from 0 to 65535"),
            ('"gpu_idle_ns": 11', '"gpu_idle_ns": 61', 'is above "wall_ns"'),
            ('"min_trips": 2', '"min_trips": 5001', 'is above "max_trips"'),
            ('{"index": 0, "total"', '{"total"', 'lacks its "index"'),
            ('"grid": [8, 2, 1]', '"grid": [8, 2]', "three numbers"),
        ]:
            line = FULL_TEXT[: FULL_TEXT.index(valid)].count("\n") + 1
            self.assertRegex(self.error_for(FULL_TEXT.replace(valid, invalid, 1)), f"run.json:{line}: .*{cause}")
        self.assertIn('"index" 1', self.error_for(changed(["launches", 0, "loops", 0, "index"], 1)))
        self.assertIn("64 bits", self.error_for(changed(["kernels", 0, "total_ns"], 2**64 - 1)))
        self.assertIn("truncated", self.error_for(FULL_TEXT[:-30]))
        self.assertIn("one by one", self.error_for(FULL_TEXT * 2))

    def test_ranks_are_put_in_order(self):
        profile = changed(["run", "ranks"], [5, 0, 5])
        profile["kernels"][0]["ranks"].reverse()
        self.assertEqual(self.reread(profile), FULL)

    def test_no_value_crashes_the_report(self):
        for path, valid in paths(FULL):
            for value in [0, 2**32 - 1, 2**64 - 1] if type(valid) is int else [None]:
                name = self.write("run.json", changed(path, value))
                status = subprocess.run(
                    [harness.COMMAND, "report", self.folder / name], capture_output=True, timeout=20, check=False
                ).returncode
                self.assertIn(status, (0, 2), (path, value))


if __name__ == "__main__":
    harness.main()
