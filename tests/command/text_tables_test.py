"""Importing the text that nsys and ncu print by default."""

import random
import re

import harness
from samples import SEEDS, totals

KERNELS = {
    "advect_cells(double *, int)": (6, 2_195_065),
    "halo_pack(double *)": (7, 2_173_166),
    "void reduce_flux<(int)256>(const double *, double *)": (4, 2_049_571),
}
NSYS = (SEEDS / "nsys.txt").read_text()
NCU = (SEEDS / "ncu.txt").read_text()


def nsys_table(titles, rows):
    """Numbers are aligned to the right, and the last column to the left."""
    widths = [max(len(row[column]) for row in [titles, *rows]) for column in range(len(titles))]
    lines = [map(str.center, titles, widths), ["-" * width for width in widths]]
    lines += [[*map(str.rjust, row[:-1], widths), row[-1].ljust(widths[-1])] for row in rows]
    return "\n" + "".join(" " + "  ".join(line) + "\n" for line in lines) + "\n"


def summary(kernels, mark=","):
    rows = [["1.5" if mark == "," else "1,5", f"{total:,}".replace(",", mark), str(calls), name] for name, (calls, total) in kernels.items()]
    return nsys_table(["Time (%)", "Total Time (ns)", "Instances", "Name"], rows)


class TextTables(harness.Case):
    def totals_of(self, text):
        return totals(self.profile_of(self.write("out.txt", text)))

    def test_as_they_are_saved_and_pasted(self):
        ncu = dict(zip(KERNELS, [(1, 517_780), (1, 93_860), (1, 41_360)]))
        for text, expected in [(NSYS, KERNELS), (NCU, ncu)]:
            lines = text.splitlines()
            for variant in [
                text,
                text.replace("\n", "\r\n").encode("utf-16"),
                "\n".join(line.rstrip() for line in lines).rstrip(),
                text.replace(" ", "\u00a0"),
                "My run\n------\n" + "".join(f"    {line}\n" for line in lines),
                text.translate(str.maketrans(",.", ".,")).replace(". ", ", "),
            ]:
                self.assertEqual(self.totals_of(variant), expected)

    def test_random_summaries(self):
        generator = random.Random(19)
        for _ in range(30):
            names = {"k" + "".join(generator.choices('ab<,;"|-é ', k=generator.randint(0, 30))) + "z" for _ in range(5)}
            kernels = {name: (generator.randint(1, 999), generator.randint(1, 10**12)) for name in sorted(names)}
            self.assertEqual(self.totals_of(summary(kernels, generator.choice(",."))), kernels)

    def test_a_trace_with_empty_cells(self):
        rows = [["100", "40", "", "1.500", "7", "[CUDA memcpy Host-to-Device]"], ["200", "1,300", "8", "", "7", "k"]]
        text = nsys_table(["Start (ns)", "Duration (ns)", "GrdX", "Bytes (MB)", "Strm", "Name"], [*rows, ["2,000", "1", "", "0.5", "7", "[CUDA memset]"]])
        profile = self.profile_of(self.write("out.txt", text))
        self.assertEqual(totals(profile), {"k": (1, 1300)})
        self.assertEqual([row["bytes"] for row in profile["transfers"]], [1_500_000, 500_000])

    def test_tables_of_other_things_are_skipped(self):
        for banner in ("[3/8] Executing 'mpi_event_sum' stats report\n", " ** OpenMP Summary (openmp_sum):\n"):
            own = "step  loss  time\n----  ----  ----\n1 0.53333333 2\n"
            self.assertEqual(self.totals_of(NSYS + banner + summary({"MPI_Wait": (1, 9)}) + own), KERNELS)

    def test_other_lines_between_the_rows(self):
        for stray in ("", "[rank1] step done", "42"):
            self.assertEqual(self.totals_of(NSYS.replace("     33.9", stray + "\n     33.9") + "\n12 steps in 3 s\n"), KERNELS)

    def test_cut_names_are_reported(self):
        profile = self.profile_of(self.write("out.txt", summary({"void k<a, b…": (1, 9)})))
        self.assertIn("nsys has cut long names", *profile["warnings"])

    def test_a_row_that_lost_its_spaces_is_refused(self):
        result = self.autokernel("report", self.write("out.txt", NSYS.replace("33.9        2,1", "33.9 2,1")), status=2)
        self.assertIn("out.txt:13: the row does not line up", result.stderr)

    def test_ncu_before_2022_and_its_raw_page(self):
        rule = "    " + "-" * 30 + " " + "-" * 10 + " " + "-" * 12 + "\n"
        row = f"    {'gpu__time_duration.sum':30} {'usecond':>10} {'2.50':>12}\n"
        old = "  k(int, int), 2021-May-04 10:00:00, Context 1, Stream 7\n    Section: Speed\n" + rule + row + rule
        raw = "  k(int, int) (1, 1, 1)x(8, 1, 1), Context 1, Stream 7, Device 1, CC 9.0\n    Metric Name\n" + rule + row
        self.assertEqual(self.totals_of(old * 2 + '\n    OPT   advice\n          "5\n          32\n' + raw), {"k(int, int)": (3, 7500)})

    def test_ncu_rows_that_do_not_line_up_with_their_dashes(self):
        expected = self.totals_of(NCU)
        indented = re.sub(r"(?m)^(    [^-\s].*\d)$", r"  \1", NCU)
        for text in (indented, re.sub(" +", " ", NCU)):
            self.assertNotEqual(text, NCU)
            self.assertEqual(self.totals_of(text), expected)
        result = self.autokernel("report", self.write("out.txt", re.sub("(?m)^", "0: ", NCU)), status=2)
        self.assertIn("--log-file", result.stderr)

    def test_the_programs_output_after_that_of_ncu(self):
        for stray in ("42", "1\t2\t3\t4\t5\t6\t7", "Duration of the run 3"):
            self.assertEqual(self.totals_of(f"{NCU}\n{stray}\n"), self.totals_of(NCU))

    def test_a_summary_of_ncu(self):
        def group(name, grid, calls, times):
            rule = "    " + " ".join("-" * width for width in (11, 11, 8, 8, 8)) + "\n"
            row = f"    {'Duration':11} {'us':>11} " + " ".join(f"{time:8.2f}" for time in times) + "\n"
            titles = "    Metric Name Metric Unit  Minimum  Maximum  Average\n"
            return f"  {name} ({grid}, 1, 1)x(256, 1, 1), Device 0, CC 8.9, Invocations {calls}\n" + rule + titles + rule + row + rule + "\n"

        text = group("a(float *, int)", 1, 14, (1.5, 2.5, 2)) + group("a(float *, int)", 2, 2, (3, 4, 3.5)) + group("b()", 1, 1, (9, 9, 9))
        self.assertEqual(self.totals_of(text), {"a(float *, int)": (16, 14 * 2000 + 2 * 3500), "b()": (1, 9000)})
        self.assertIn("both launches and a summary", self.autokernel("report", self.write("out.txt", NCU + text), status=2).stderr)

    def test_copies_in_the_layout_of_2020(self):
        copies = nsys_table(["Time(%)", "Total Time", "Operations", "Name"], [["83.1", "9969948", "6", "[CUDA memcpy DtoH]"]])
        sizes = nsys_table(["Total", "Operations", "Name"], [["18647.0", "6", "[CUDA memcpy DtoH]"]])
        profile = self.profile_of(self.write("out.txt", summary({"k": (1, 9)}) + copies + sizes))
        self.assertEqual([(row["kind"], row["calls"], row["total_ns"]) for row in profile["transfers"]], [("memcpy DtoH", 6, 9_969_948)])

    def test_a_time_that_was_cut_is_not_counted(self):
        profile = self.profile_of(self.write("out.txt", NCU[: NCU.index("93.86") + 1]))
        self.assertEqual(totals(profile)["halo_pack(double *)"], (1, None))
        self.assertIn("no duration for 1 of its 3 launches", profile["warnings"][0])


if __name__ == "__main__":
    harness.main()
