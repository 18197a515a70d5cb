"""`autokernel report`: its formats, filters and --times-from."""

import csv
import html
import io
import json
import random
import re

from harness import Case, main
from samples import (
    GEMM,
    SOFTMAX,
    by_name,
    kernel,
    loop,
    profile,
    site,
    timing,
    unwrapped,
)

LINEAR = "Linear(x, w)[(8,16,64)bf16,w=(256,64)bf16]"
ROWS = "Softmax(x)[(4,32,576)fp32]"


def model(**more):
    kernels = [
        kernel(SOFTMAX, {f"Block/{ROWS}": [1000, 1000], "Head": [500]}, "softmax"),
        kernel(GEMM, {f"Block/{LINEAR}": [3000, 4000]}, "matmul"),
        kernel("advect", [500]),
    ]
    inner, head = site(12, 100, 40, op=ROWS), site(12, 50, 0, op="Head")
    both = inner | {"total": 150, "splits": inner["splits"] + head["splits"]}
    return profile(kernels, sites=[site(3, 10, 1, of="advect"), both], loops=[loop(11, [1, 3])], **more)


class WithModel(Case):
    def setUp(self):
        super().setUp()
        self.write("a.json", model())


class Formats(WithModel):
    def rows(self, *words):
        result = self.autokernel("report", "--format", "csv", *words)
        self.assertEqual(result.stdout.count("\n"), result.stdout.count("\r\n"))
        return list(csv.DictReader(io.StringIO(result.stdout, newline=""), strict=True))

    def test_stdin_is_the_default(self):
        piped = self.autokernel("report", stdin=json.dumps(model()).encode())
        self.assertEqual(piped.stdout, self.autokernel("report", "a.json").stdout)

    def test_the_extension_gives_the_format(self):
        for name, form in {"b.json": "json", "b.CSV": "csv", "b.md": "markdown", "profile_report.json": "plan", "b": "text"}.items():
            self.assertEqual(self.autokernel("report", "a.json", "-o", name).stdout, "")
            expected = self.autokernel("report", "a.json", "--format", form).stdout
            self.assertEqual((self.folder / name).read_bytes().decode(), expected)

    def test_a_missing_folder_is_named(self):
        self.assertIn("create its folder", self.autokernel("report", "a.json", "-o", "no/b.md", status=2).stderr)

    def test_csv_is_the_ranking(self):
        keys = ["name", "calls", "total_ns", "percent", "cumulative_percent", "false_elements"]
        self.assertEqual(
            [[row[key] for key in keys] for row in self.rows("a.json", "--top", 2)],
            [[GEMM, "2", "7000", "70.000", "70.000", "0"], [SOFTMAX, "3", "2500", "25.000", "95.000", "40"]],
        )

    def test_a_shared_label_takes_the_lowest_free_number(self):
        choices = ["k", "k#2", "k #2", "k #3", "k #2 #2", "j"]
        rules = self.write("rules", "".join(f"label _of{i}_ -> {label}\n" for i, label in enumerate(choices)))
        rng = random.Random(13)
        for _ in range(5):
            picks = rng.choices(range(len(choices)), k=40)
            self.write("b.json", profile([kernel(f"of{pick}(T{i})", [1000 - i]) for i, pick in enumerate(picks)]))
            expected = []
            for plain in (choices[pick] for pick in picks):
                expected.append(next(label for label in [plain, *(f"{plain} #{n}" for n in range(2, 99))] if label not in expected))
            self.assertEqual([row["label"] for row in self.rows("b.json", "--rules", rules)], expected)

    def test_csv_holds_no_formula(self):
        names = ['=SUM(1,"2")', "+1", "-1", "@a", " =1"]
        self.write("b.json", profile([kernel(name, [9]) for name in names]))
        rows = self.rows("b.json")
        self.assertEqual([row["name"] for row in rows], ["'" + name for name in names])
        self.assertFalse([row for row in rows if row["label"][0] in "=+-@"])

    def test_markdown_holds_no_markup_of_the_users(self):
        self.write("b.json", profile([kernel("k", {"a|b`c": [9]})], model="<b>@team *x* [l](u)"))
        text = self.autokernel("report", "b.json", "--format", "markdown").stdout
        self.assertIn(r"| `` a\|b`c `` |", text)
        self.assertIn(r"&lt;b\>@&#8203;team \*x\* \[l\](u)", text)

    def test_markdown_keeps_names_in_one_code_cell(self):
        rng = random.Random(14)
        names = ["k" + "".join(rng.choices("|`\\*_<[{}@#a", k=rng.randint(1, 12))) + str(i) for i in range(200)]
        self.write("b.json", profile([kernel("k", {name: [1000 - i] for i, name in enumerate(names)})]))
        text = self.autokernel("report", "b.json", "--format", "markdown", "--top", 200).stdout
        rows = text.split("### Ops\n\n")[1].split("\n\n")[0].splitlines()[2:]
        self.assertEqual(len(rows), len(names))
        for name, row in zip(names, rows):
            cells = re.split(r"(?<!\\)\|", row)[1:-1]
            fence, inside = re.fullmatch(r" (`+) ?(.*?) ?\1 ", cells[0]).groups()
            self.assertEqual((len(cells), re.sub(r" ?\\\|", "|", inside)), (5, name))
            self.assertNotIn(fence, inside)

    def test_markdown_explains_its_flags(self):
        self.write("b.json", profile(sites=[site(3, 10, 1) | {"exact": False}]))
        text = self.autokernel("report", "b.json", "--format", "markdown").stdout
        self.assertIn("| `a.cu:3 [!]` | mask | 10 | 1 | 10.0% | `AK_MASK(i < n);` |\n\n\\[!\\] The counts are not exact", text)

    def test_markdown_lists_a_kernel_to_inspect_once(self):
        ops = ["A", "B", "C"]
        sites = [site(line, 100_000, 50_000, op=op) for line, op in enumerate(ops, 1)]
        self.write("b.json", profile([kernel(SOFTMAX, {op: [50_000] for op in ops})], sites=sites))
        text = self.autokernel("report", "b.json", "--format", "markdown").stdout
        self.assertEqual((text.count("Masked lanes"), text.count("ncu --set")), (3, 1))

    def test_experiments_named_by_a_rank_get_a_bar_each(self):
        def bars(*names):
            for number, name in enumerate(names, 1):
                self.write(name, f"Start (ns),Duration (ns),GrdX,BlkX,Name\n0,{1000 * number},8,32,gemm\n")
            return re.findall(r'class="strong">([^<]*)', self.autokernel("report", *names, "--format", "svg").stdout)

        self.assertEqual(bars("lora_rank8.csv", "lora_rank16.csv"), ["lora_rank8.csv", "1.00 us", "lora_rank16.csv", "2.00 us"])
        self.assertEqual(bars("rank0.csv", "rank1.csv"), ["rank 0", "1.00 us", "rank 1", "2.00 us"])

    def test_warnings_are_never_lost(self):
        ledger = {"launched": 9, "timed": 6, "untimed": 0, "dropped": 0, "unaccounted": 3}
        self.write("b.json", model(warnings=["Mind the gap."], ledger=ledger))
        for form in ["text", "json", "markdown", "csv", "plan"]:
            result = self.autokernel("report", "b.json", "--format", form)
            text = result.stderr if form in ("csv", "plan") else result.stdout
            self.assertIn("Mind the gap.", text)
            self.assertIn("unaccounted", text)

    def test_the_plan_has_times_and_shapes(self):
        plan = json.loads(self.autokernel("report", "a.json", "--format", "plan").stdout)
        keys = ["rank", "op_type", "shape_info", "gpu_time_ms", "pct_total", "autokernel_supported"]
        self.assertEqual(
            [[row[key] for key in keys] for row in plan["top_kernels"]],
            [[1, "matmul", "M=128, N=256, K=64", 0.007, 70, True], [2, "softmax", "M=128, N=576", 0.0025, 25, True], [3, "other", "", 0.0005, 5, False]],
        )
        self.write("b.json", profile([kernel("k", [None])]))
        self.assertIn("--times-from", self.autokernel("report", "b.json", "--format", "plan", status=2).stderr)

    def test_the_plan_reads_shapes_as_each_op_lays_them_out(self):
        cases = [
            ("matmul", "aten::addmm[(2,5)fp32,(2,3)fp32,(3,5)fp32]", "M=2, N=5, K=3"),
            ("matmul", "CompiledFunction[(2,3)fp32,(3,5)fp32]", ""),
            ("matmul", "aten::convolution[(1,3,3,3)fp32,(8,3,3,3)fp32]", ""),
            ("flash_attention", "Attention(q)[(2,8,512,64)bf16]", "B=2, H=8, N=512, D=64"),
            ("flash_attention", "aten::_flash_attention_forward[(2,512,8,64)bf16]", "B=2, H=8, N=512, D=64"),
            ("cross_entropy", "Loss()[(4,8,100)fp32,(4,8)i64]", "batch=32, vocab=100"),
        ]
        kernels = [kernel(f"k{i}", {op: [9]}, kind) for i, (kind, op, _) in enumerate(cases)]
        self.write("b.json", profile(kernels, model='a"""b\\'))
        plan = json.loads(self.autokernel("report", "b.json", "--format", "plan").stdout)
        self.assertEqual([row["shape_info"] for row in plan["top_kernels"]], [case[2] for case in cases])
        self.assertNotRegex(plan["model"], r'["\\]')


class WallTime(Case):
    def timed(self, name, rank=None, **run):
        content = profile([kernel(GEMM, [1000])], rank)
        content["run"] |= run
        return self.write(name, content)

    def assert_at_top(self, words, *lines):
        markdown = self.autokernel("report", *words, "--format", "markdown").stdout.replace("**", "")
        svg = html.unescape(self.autokernel("report", *words, "--format", "svg").stdout)
        for top in [markdown.split("Total GPU time")[0], svg.split('class="strong"')[0]]:
            self.assertEqual(re.findall(r"(?:Step wall|Wall) time: [^<\n]*", top), list(lines))

    def test_it_has_the_idle_share_and_the_steps(self):
        # 1,294,336 ns is the middle of a bucket.
        steps = dict.fromkeys(["wall", "kernels", "transfers"], timing([1_210_000, 1_294_336, 1_520_000]))
        self.assert_at_top(
            [self.timed("a.json", wall_ns=13_200_000, gpu_idle_ns=8_580_000, steps=steps)],
            "Wall time: 13.200 ms, with the GPU idle for 65.0% of it",
            "Step wall time: median 1.29 ms, from 1.21 ms to 1.52 ms (3 steps)",
        )

    def test_unknown_figures_are_reported_as_unknown(self):
        self.assert_at_top([self.timed("a.json")], "Wall time: unknown, as is the GPU's idle share")
        self.assert_at_top([self.timed("a.json", wall_ns=5000)], "Wall time: 0.005 ms; the GPU's idle share is unknown")
        self.assert_at_top(["a.json", "--kernel", "gemm"], "Wall time: unknown, as is the GPU's idle share")

    def test_a_sum_is_labelled(self):
        ranks = [self.timed(f"{rank}.json", rank, wall_ns=2_000_000, gpu_idle_ns=1_000_000 * rank) for rank in range(2)]
        self.assert_at_top(ranks, "Wall time: 4.000 ms summed over 2 ranks, with the GPU idle for 25.0% of it")
        self.autokernel("merge", *(self.timed(name, wall_ns=1000, gpu_idle_ns=0) for name in "ab"), "-o", "all.json")
        self.assert_at_top(["all.json"], "Wall time: 0.002 ms summed over the merged files, with the GPU idle for 0.0% of it")

    def test_each_compared_run_has_its_own(self):
        files = [self.timed("a.json", wall_ns=4000, gpu_idle_ns=3000), self.timed("b.json")]
        svg = self.autokernel("report", *files, "--format", "svg").stdout
        self.assertRegex(svg, r"(?s)a.json.*Wall time: 0.004 ms, with the GPU idle for 75.0%.*b.json.*Wall time: unknown")


class Filters(WithModel):
    def times(self, *words):
        return {each["name"]: each["total_ns"] for each in self.profile_of("a.json", *words)["kernels"]}

    def test_filters_of_one_kind_add_and_of_two_kinds_narrow(self):
        self.assertEqual(self.times("--type", "matmul", "--type", "other"), {GEMM: 7000, "advect": 500})
        self.assertEqual(self.times("--kernel", "cublas"), {GEMM: 7000})
        self.assertEqual(self.times("--op", "head", "--type", "softmax"), {SOFTMAX: 500})
        self.assertEqual(self.times("--top", 1), {GEMM: 7000})

    def test_an_op_filter_keeps_the_ops_and_counts_inside_it(self):
        shares = [{"index": 1, "total": 100, "false": 40, "bytes": 0}]
        self.write("a.json", model(launches=[{"kernel": "advect"}, {"kernel": SOFTMAX, "op": ROWS, "sites": shares}]))
        part = self.profile_of("a.json", "--op", "Block", "--kernel", "softmax")
        self.assertEqual({op["name"]: op["inclusive_ns"] for op in part["ops"]}, {"Block": 2000, ROWS: 2000})
        self.assertEqual([(each["line"], each["total"], each["false"]) for each in part["sites"]], [(12, 100, 40)])
        self.assertEqual([launch["sites"][0]["index"] for launch in part["launches"]], [0])

    def test_the_report_gives_the_filter_and_its_share(self):
        text = unwrapped(self.autokernel("report", "a.json", "--type", "softmax").stdout)
        self.assertIn("Filtered by --type softmax: 1 of 3 kernels, with 25.0% of all 10.0 us", text)

    def test_no_match_lists_the_choices(self):
        for words, offer in {"--op zz": "Linear(x, w)", "--kernel zz": "advect", "--type copy": "matmul, softmax, other"}.items():
            message = self.autokernel("report", "a.json", *words.split(), status=2).stderr
            self.assertIn("nothing matches", message)
            self.assertIn(offer, message)

    def test_rules_come_before_filters(self):
        rules = self.write("rules", "label advect -> wind\ntype advect -> copy\n")
        (only,) = self.profile_of("a.json", "--rules", rules, "--type", "copy")["kernels"]
        self.assertEqual((only["name"], only["short_name"], only["op_type"]), ("advect", "wind", "copy"))


class TimesFrom(WithModel):
    def joined(self, *kernels):
        result = self.profile_of("a.json", "--times-from", self.write("t.json", profile(kernels)))
        return result, by_name(result["kernels"]), " ".join(result["warnings"])

    def test_times_are_replaced_and_counts_are_kept(self):
        nsys_name = "void softmax_rows<(int)1024, float>(const T2 *, T2 *, int)"
        result, kernels, warnings = self.joined(kernel(nsys_name, {ROWS: [400, 500], "Head": [70]}), kernel(GEMM, [10] * 8), kernel("extra", [1]))
        self.assertEqual([kernels[name]["total_ns"] for name in (SOFTMAX, GEMM, "advect")], [970, 20, 500])
        self.assertEqual(by_name(result["ops"])["Block"]["inclusive_ns"], 920)
        self.assertEqual(result["sites"], self.profile_of("a.json")["sites"])
        self.assertRegex(warnings, r"No match[^.]*t.json[^.]*: advect\. Only in t.json[^.]*: extra\. Calls differ.*\(8 to 2\)")

    def test_a_summarys_time_is_divided_among_ops(self):
        _, kernels, warnings = self.joined(kernel("softmax_rows", [333, 333, 334]))
        self.assertEqual([split["total_ns"] for split in kernels[SOFTMAX]["splits"]], [800, 200])
        self.assertIn("estimate", warnings)

    def test_another_instantiation_is_no_match(self):
        for other in [kernel(SOFTMAX.replace("1024", "512"), [5]), kernel(SOFTMAX, [None])]:
            self.autokernel("report", "a.json", "--times-from", self.write("t.json", profile([other])), status=2)

    def test_untraced_instantiations_find_their_own_times(self):
        sizes = [512, 1024]
        names = [SOFTMAX.replace("1024", str(size)) for size in sizes]
        function = "void softmax_rows(const T *, T *, int) [with int N = {}; T = float]"
        self.write("a.json", profile(source="counters", sites=[site(size, 9, 1, of=function.format(size)) for size in sizes]))
        result, _, _ = self.joined(*(kernel(name, [5]) for name in reversed(names)))
        self.assertEqual([each["splits"][0]["kernel"] for each in result["sites"]], names)

    def test_a_profile_without_times_gains_a_plan(self):
        self.write("t.json", profile([kernel(SOFTMAX, [70_000])]))
        for untimed in [
            profile([kernel(SOFTMAX, [None])], source="emulator", sites=[site(12, 100, 40)]),
            profile(source="counters", sites=[site(12, 100, 40, of="softmax_rows")]),
        ]:
            text = self.autokernel("report", self.write("a.json", untimed), "--times-from", "t.json").stdout
            self.assertRegex(text, r"(?s)cannot estimate.*Line: +a.cu:12.*40.0%")


main()
