"""Traces that are not valid JSON: those that PyTorch writes are read, and the others are refused."""

import gzip
import json
import random
import re

import harness
from samples import CASES
from traces import event, launch, splits


class DamagedJson(harness.Case):
    def test_names_that_kineto_does_not_escape(self):
        generator = random.Random(19)
        pieces = ['"', '", "', '")', "\n", "\t", "\x15", "\\d", "a", ", ", "(1)"]
        for _ in range(40):
            name = "f" + "".join(generator.choices(pieces, k=generator.randint(1, 90))) + "z"
            events = [event("python_function", "NAME", 0, 3, stack="NAME", line=1), event("cpu_op", "op", 5, 9), *launch("k", 1, 6, 7)]
            padding = " " * generator.choice([0, 131_072 - generator.randint(0, 300)])  # across the end of a buffer
            profile = self.profile_of(self.write("trace.json", "[" + padding + json.dumps(events)[1:].replace("NAME", name)))
            self.assertEqual((splits(profile), profile["kernels"][0]["total_ns"]), ({("k", "op"): 1}, 7000), name)

    def test_a_missing_quote_or_comma_is_not_repaired(self):
        text = json.dumps([*launch("k", 1, 6), *launch("k", 2, 16)])
        for whole, broken in [('"k", ', '"k, '), ('"k", ', '"k" '), ('"kernel", ', '"kernel, ')]:
            result = self.autokernel("report", self.write("trace.json", text.replace(whole, broken, 1)), status=2)
            self.assertIn("invalid JSON", result.stderr)

    def test_a_member_with_no_value_is_absent(self):
        text = json.dumps([event("kernel", "k", 0, 2, a="GONE", b=1, c="GONE"), event("kernel", "k", 5, "GONE")])
        profile = self.profile_of(self.write("trace.json", text.replace('"GONE"', "")))
        self.assertEqual((profile["kernels"][0]["total_ns"], profile["ledger"]["untimed"]), (2000, 1))

    def test_reported_files_with_invalid_json(self):
        for name, total_ns in {"quotes_in_name": 426_375, "control_char_in_name": 292_875, "missing_value": 411_750}.items():
            profile = self.profile_of(CASES / f"{name}.json")
            self.assertEqual(sum(op["gpu_ns"] for op in profile["ops"]), total_ns)

    def test_inf_and_nan_are_accepted(self):
        text = json.dumps([event("kernel", "k", 0, 1, a="A", b="B", c=float("-inf"), d=float("nan"))])
        text = text.replace('"A"', "inf").replace('"B"', "-nan")
        self.assertEqual(self.profile_of("-", stdin=text.encode())["kernels"][0]["total_ns"], 1000)

    def test_unescaped_paths_and_control_characters_are_accepted(self):
        text = json.dumps({"traceEvents": [event("kernel", "a?b", 0, 1)], "traceName": "PATH"})
        text = text.replace("?", "\x1b").replace("PATH", r"C:\Users\ada\up.json")
        self.assertEqual(splits(self.profile_of("-", stdin=text.encode())), {("a b", None): 1})

    def test_a_truncated_trace_gives_its_complete_events(self):
        text = json.dumps({"traceEvents": [event("kernel", 'k"\u00e9', i, 1, x=None) for i in range(3)]})
        ends = [match.end() for match in re.finditer("}}", text)]
        for size in range(ends[0], ends[1] + 3):
            profile = self.profile_of("-", stdin=text[:size].encode())
            self.assertEqual(profile["kernels"][0]["calls"], sum(end <= size for end in ends), size)
            self.assertIn("truncated", profile["warnings"][0])
        packed = gzip.compress(json.dumps([event("kernel", "k", i, 1) for i in range(5000)]).encode())
        profile = self.profile_of("-", stdin=packed[: len(packed) // 2])
        self.assertIn(profile["kernels"][0]["calls"], range(2000, 3000))
        self.assertIn("truncated", profile["warnings"][0])

    def test_an_error_names_its_line(self):
        valid = json.dumps(event("kernel", "k", 0, 1)) + ",\n"
        for damaged, cause in [
            (valid.replace('"dur": 1', '"dur": "soon"'), '"dur" should be a time'),
            (valid.replace('"dur": 1', '"dur": 1e17'), "too long"),
            (valid.replace('"dur":', '"dur"'), "colon"),
        ]:
            self.write("bad.json", "[\n" + valid * 3000 + damaged + valid + "]")
            message = self.autokernel("report", "bad.json", status=2).stderr
            self.assertIn("bad.json:3002: ", message)
            self.assertIn(cause, message)
        self.write("long.json", [event("kernel", "k", 0, 9 * 10**15)] * 3)
        self.assertIn("64 bits", self.autokernel("report", "long.json", status=2).stderr)


if __name__ == "__main__":
    harness.main()
