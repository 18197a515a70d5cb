"""`autokernel shorten`, and the file of rules. Labels are those of docs/names.md."""

import csv
import io
import random
import select
import subprocess

from harness import COMMAND, Case, main
from samples import SOFTMAX

CUTLASS = "void cutlass::Kernel2<cutlass_80_tensorop_bf16_s16816gemm_bf16_256x128_64x3_tn_align2>(T1)"
MANGLED = "_Z12softmax_rowsILi1024EfEvPKT0_PS0_i"
RULES = "# ours\n\nlabel ns=^ocean$ halo -> hälo 🌊  # a remark\nlabel\ttile#x# -> tiles\ntype halo -> communication\n"


class Shorten(Case):
    def test_names_as_arguments(self):
        self.assertEqual(self.autokernel("shorten", CUTLASS, MANGLED).stdout, "cuBLAS matmul\nsoftmax_rows\n")
        detailed = self.autokernel("shorten", "-d", "--type", CUTLASS).stdout
        self.assertEqual(detailed, "gemm bf16 256x128 tn align2\tmatmul\n")
        self.assertEqual(len(self.autokernel("shorten", "[a, b]").stdout.splitlines()), 1)

    def test_lines_are_names_or_text_with_symbols_in_it(self):
        label = "softmax_rows<1024, float>"
        lines = {
            SOFTMAX + "\n": label + "\n",
            SOFTMAX.removeprefix("void ") + "\r\n": label + "\r\n",
            f" Function {MANGLED}: '{MANGLED}'\n": f" Function {label}: '{label}'\n",
            f".text.{MANGLED}\n": f".text.{label}\n",
            "  REG:32 STACK:0 and _Zebra, in a line of well over forty characters\n": None,
            "\n": None,
            "=========\n": None,
            MANGLED: label,
        }
        result = self.autokernel("shorten", "-d", stdin="".join(lines).encode())
        self.assertEqual(result.stdout, "".join(after or before for before, after in lines.items()))

    def test_a_line_comes_back_before_the_next_is_sent(self):
        with subprocess.Popen([COMMAND, "shorten"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
            child.stdin.write(MANGLED.encode() + b"\n")
            self.assertTrue(select.select([child.stdout], [], [], 20)[0])
            self.assertEqual(child.stdout.readline(), b"softmax_rows\n")

    def test_rules_read_the_same_in_any_encoding(self):
        windows = "\ufeff" + RULES.replace("\n", "\r\n")
        for content in [RULES, windows, windows.encode("utf-16-le"), windows.encode("utf-16-be")]:
            rules = self.write("rules.txt", content)
            result = self.autokernel("shorten", "-t", "--rules", rules, "ocean::halo(int)", "tile4x8")
            self.assertEqual(result.stdout, "hälo 🌊\tcommunication\ntiles\tother\n")

    def test_a_rules_file_may_be_empty_or_up_to_1_mib(self):
        for content in [b"", b"\xef\xbb\xbf", b"\xff\xfe"]:
            self.assertEqual(self.autokernel("shorten", "--rules", self.write("r", content), "x").stdout, "x\n")
        full = "\ufeff#".ljust((1 << 19) - 13, "\u4e2d") + "\nlabel x -> y"
        self.assertEqual(self.autokernel("shorten", "--rules", self.write("r", full.encode("utf-16-le")), "x").stdout, "y\n")
        self.assertIn("1 MiB", self.autokernel("shorten", "--rules", self.write("r", "#" * (1 << 20) + "\n"), "x", status=2).stderr)

    def test_rules_read_the_same_however_they_are_typed_or_saved(self):
        rng = random.Random(13)
        labels = ["halo exchange", "a, b; c", 'the "fast" one', "hälo -> 🌊"]

        def in_any_case(word):
            return rng.choice([str.lower, str.upper, str.title])(word)

        for _ in range(60):
            label = rng.choice(labels)
            rules = [["label", "ns=^ocean$ halo", label], ["type", "halo", "communication"]]
            rows = [[in_any_case(kind), in_any_case(pattern), result] for kind, pattern, result in rules]
            in_columns = rng.random() < 0.5
            if in_columns:
                rows = rng.choice([[], [["Type", "Pattern", "Result"]]]) + rows
            else:
                space, arrow = rng.choice([" ", "  ", "\u00a0"]), rng.choice(["->", "-->", "=>", "→", "–>"])
                rows = [[space.join([kind + rng.choice(["", ":"]), pattern, arrow, result])] for kind, pattern, result in rows]
            rows = rng.choice([[], [["Our kernels"]]]) + rows
            rows.insert(rng.randrange(len(rows)), rng.choice([[""], ["# a remark, or two"]]))
            end = rng.choice(["\n", "\r\n", "\r"])
            text = io.StringIO(newline="")
            if in_columns or rng.random() < 0.5:
                quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
                writer = csv.writer(text, delimiter=rng.choice(",;\t"), lineterminator=end, quoting=quoting)
                writer.writerows(row + [""] * (4 - len(row)) for row in rows)
            else:
                text.write(end.join(row[0] for row in rows))
            with self.subTest(text.getvalue()):
                result = self.autokernel("shorten", "-t", "--rules", self.write("r", text.getvalue()), "ocean::halo(int)")
                self.assertEqual(result.stdout, label + "\tcommunication\n")

    def test_a_bad_rule_is_named_by_file_and_line(self):
        for line, message in {
            b"halo -> x": "label PATTERN -> LABEL",
            b"lable,halo,x": "label PATTERN -> LABEL",
            b"label halo x": "label PATTERN -> LABEL",
            b"a title, and no rule": "label PATTERN -> LABEL",
            b"label -> x": "no pattern",
            b"label x ->": "no label",
            b"type x -> matmull": 'Did you mean "matmul"?',
            b"label x -> h\xe4lo": "UTF-8",
            "label x -> y".encode("utf-16-le"): "UTF-8",
        }.items():
            result = self.autokernel("shorten", "--rules", self.write("r", b"# ours\n" + line), "x", status=2)
            self.assertIn("autokernel: r:2: ", result.stderr)
            self.assertIn(message, result.stderr)
        for half in ["\ud83c", "\udf0a"]:
            rules = self.write("r", f"# ours\nlabel x -> {half}y\n".encode("utf-16", "surrogatepass"))
            self.assertIn("r:2: this is not plain text", self.autokernel("shorten", "--rules", rules, "x", status=2).stderr)
        self.assertIn("No such file", self.autokernel("shorten", "--rules", "absent", "x", status=2).stderr)


main()
