"""Importing the CSV output of nsys and ncu."""

import collections
import gzip
import random

import harness
import spreadsheet
from samples import CASES

SUMMARY_HEADER = "Time (%),Total Time (ns),Instances,Avg (ns),Min (ns),Max (ns),Name\n"
SUMMARY = SUMMARY_HEADER + '75.0,3000,2,1500.0,1000,2000,"gemm<1, 2>(""x"")"\n25.0,1000,1,1000.0,1000,1000,relu\n'
TRACE = """Start (us),Duration (us),GrdX,BlkX,BlkY,BlkZ,Reg/Trd,StcSMem (KB),Bytes (MB),Device,Strm,Name
0.5,4.0,,,,,,,1.5,H100 (1),7,[CUDA memcpy Host-to-Device]
10.0,1.0,8,32,2,1,40,1.024,,H100 (1),7,"gemm<1, 2>(""x"")"
10.5,2.0,8,32,2,1,40,1.024,,H100 (1),8,"gemm<1, 2>(""x"")"
20.0,1.0,1,64,1,1,16,0.0,None,H100 (1),7,relu
"""
CALLS = "Time (%),Total Time (ns),Num Calls,Avg (ns),Name\n100.0,999,3,333.0,cudaLaunchKernel\n"
LONG_HEADER = '"ID","Process ID","Kernel Name","CC","Metric Name","Metric Unit","Metric Value","Rule"\n'
LONG = (
    "[INFO] the program's own output\n==PROF== Disconnected from process 5\n"
    + LONG_HEADER
    + '''"0","5","gemm<1, 2>(""x"")","9.0","gpu__time_duration.sum","nsecond","1,000"
"0","5","gemm<1, 2>(""x"")","9.0","Duration","us","1.00"
"1","5","relu","9.0","Duration","ms","0.001"
"1","5","relu","9.0","Registers Per Thread","register/thread","16"
"1","5","relu","9.0","","","","A rule, of
two lines"
"0","6","gemm<1, 2>(""x"")","9.0","Duration","usecond","2"
'''
)
WIDE = '''"ID","Process ID","Kernel Name","Kernel Time","device__attribute_display_name","gpu__time_duration.sum"
"","","","","","us"
"0","5","gemm<1, 2>(""x"")","2024-Nov-17 16:37:52","H100","1.000000"
"1","5","relu","2024-Nov-17 16:37:52","H100","1.000000"
"0","6","gemm<1, 2>(""x"")","2024-Nov-17 16:37:52","H100","2.000000"
'''
EXEC_HEADER = "PID,TID,DevId,Count,QCount,TAvg (ns),QAvg (ns),KAvg (ns),KMin (ns),KMax (ns),API Name,Kernel Name\n"
EXEC = (
    EXEC_HEADER
    + '''5,5,0,1,1,9000.0,500.0,1000.0,1000,1000,cudaLaunchKernel,"gemm<1, 2>(""x"")"
5,6,1,1,0,9000.0,,2000.0,2000,2000,cudaGraphLaunch,"gemm<1, 2>(""x"")"
5,5,0,1,0,9000.0,,1000.0,1000,1000,cudaLaunchKernel,relu
'''
)
GROUPS_HEADER = (
    "Process ID,Kernel Name,Grid Size,Device,Invocations,Section Name,Metric Name,Metric Unit,Minimum,Maximum,Average\n"
)
GROUPS = (
    GROUPS_HEADER
    + '''5,"gemm<1, 2>(""x"")","(8, 1, 1)",1,2,Launch Statistics,Registers Per Thread,register/thread,40.00,40.00,40.00
5,"gemm<1, 2>(""x"")","(8, 1, 1)",1,2,Speed Of Light,Duration,us,1.00,2.00,1.50
5,"gemm<1, 2>(""x"")","(8, 1, 1)",1,2,Command line,gpu__time_duration.sum,us,1.00,2.00,1.50
5,relu,"(1, 1, 1)",0,1,Speed Of Light,Duration,ns,"1,000.00","1,000.00","1,000.00"
'''
)
# What each of those tables holds.
KERNELS = {'gemm<1, 2>("x")': (2, 3000), "relu": (1, 1000)}

# Each has kernels, but not their totals.
BY_RANGE = """NVTX Range,Style,PID,TID,NVTX Inst,Kern Inst,Total Time (ns),Kernel Name
:inner,PushPop,5,5,1,1,1000,relu
:outer,PushPop,5,5,1,1,1000,relu
"""
COARSE = EXEC_HEADER.replace("(ns)", "(sec)") + "5,5,0,900,0,0.0000,,0.0000,0.0000,0.0000,cudaLaunchKernel,relu\n"
PER_NVTX = "Domain,Range,Kernel Name,Invocations,Metric Name,Metric Unit,Average\nd,outer,relu,1,Duration,us,1.00\n"


def kernels(profile):
    return {kernel["name"]: (kernel["calls"], kernel["total_ns"]) for kernel in profile["kernels"]}


class Tables(harness.Case):
    def table(self, text):
        return self.profile_of(self.write("table.csv", text))

    def error_for(self, text):
        return self.autokernel("report", self.write("table.csv", text), status=2).stderr

    def test_every_form_agrees_whatever_a_spreadsheet_did(self):
        for text in [SUMMARY, TRACE, EXEC, LONG, WIDE, GROUPS]:
            self.assertEqual(kernels(self.table(text)), KERNELS)
            for name, change in spreadsheet.CHANGES.items():
                with self.subTest(text[:20], change=name):
                    self.assertEqual(kernels(self.table(change(text.replace("of\ntwo", "")))), KERNELS)

    def test_a_summary_has_extremes_but_no_histogram(self):
        profile = self.table(SUMMARY)
        gemm = profile["kernels"][0]
        self.assertEqual((gemm["min_ns"], gemm["max_ns"], gemm["histogram"]), (1000, 2000, []))
        self.assertEqual((profile["source"], profile["run"]["gpu_busy_ns"]), ("nsys", None))

    def test_a_trace_has_devices_busy_time_and_transfers(self):
        profile = self.table(TRACE)
        self.assertEqual((profile["run"]["gpu"], profile["run"]["gpu_busy_ns"]), ("H100", 3500))
        gemm = profile["kernels"][0]
        self.assertEqual((gemm["splits"][0]["device"], len(gemm["histogram"])), (1, 2))
        self.assertEqual(list(gemm["resources"].values())[:3], [40, 64, 1024])
        (copy,) = profile["transfers"]
        self.assertEqual((copy["kind"], copy["bytes"], copy["total_ns"]), ("memcpy HtoD", 1_500_000, 4000))

    def test_a_copy_is_not_a_kernel_even_with_non_breaking_spaces(self):
        self.assertEqual(kernels(self.table(TRACE.replace("CUDA memcpy", "CUDA\u00a0memcpy"))), KERNELS)

    def test_non_breaking_spaces_in_a_kernels_name_are_spaces(self):
        for table in (SUMMARY, TRACE, LONG, WIDE):
            self.assertEqual(kernels(self.table(table.replace("1, 2", "1,\u00a02", 1))), KERNELS)

    def test_a_trace_has_wall_time_in_any_order_and_from_0(self):
        run = self.table(TRACE)["run"]
        self.assertEqual((run["wall_ns"], run["gpu_idle_ns"]), (20_500, 13_000))
        rows = [f"{10 * i},6,1,k\n" for i in range(70_000)]  # more than WallTime can put in order
        run = self.table("Start (ns),Duration (ns),GrdX,Name\n" + "".join(rows[1::2] + rows[::2]) + "0,8,1,k\n")["run"]
        self.assertEqual((run["wall_ns"], run["gpu_idle_ns"]), (699_996, 4 * 69_999 - 2))
        run = self.table("API Start (ns),Kernel Start (ns),Kernel Dur (ns),Kernel Name\n0,10,5,k\n")["run"]
        self.assertEqual((run["wall_ns"], run["gpu_idle_ns"]), (15, None))
        for text in [SUMMARY, EXEC, LONG, WIDE]:
            self.assertIsNone(self.table(text)["run"]["wall_ns"])

    def test_a_kernel_of_0_ns_is_untimed(self):
        profile = self.table("Start (ns),Duration (ns),GrdX,Name\n0,0,1,k\n500,70,1,k\n")
        self.assertEqual((profile["kernels"][0]["min_ns"], profile["ledger"]["untimed"], profile["run"]["wall_ns"]), (70, 1, 70))

    def test_a_mixed_summary_keeps_kernels_transfers_and_calls_apart(self):
        profile = self.table(
            "Total Time (ms),Instances,Category,Operation\n"
            "2.5,4,CUDA_KERNEL,k\n1,2,MEMORY_OPER,[CUDA memset]\n9,4,CUDA_API,cudaLaunchKernel\n"
        )
        self.assertEqual(kernels(profile), {"k": (4, 2_500_000)})
        self.assertEqual([(each["kind"], each["calls"]) for each in profile["transfers"]], [("memset", 2)])

    def test_the_other_reports_of_nsys(self):
        profile = self.table(
            "API Start (ns),Kernel Start (ns),Kernel Dur (ns),DevId,Kernel Name\n1,10,5,2,k\n2,12,5,2,k\n"
            "NVTX Range,Kern Inst,Total Time (ns),Kernel Name\nouter,2,10,k\n"
            "Total Time (ns),Count,Operation\n9,3,[CUDA memcpy DtoH]\n"
            "Total (MB),Count,Operation\n0.5,3,[CUDA memcpy DtoH]\n"
        )
        self.assertEqual((kernels(profile), profile["run"]["gpu_busy_ns"]), ({"k": (2, 10)}, 7))
        self.assertEqual([(each["kind"], each["calls"]) for each in profile["transfers"]], [("memcpy DtoH", 3)])

    def test_a_table_of_means_has_extremes_and_devices(self):
        for text, devices in [(EXEC, [0, 1]), (GROUPS, [1])]:
            gemm = self.table(text)["kernels"][0]
            self.assertEqual((gemm["min_ns"], gemm["max_ns"], gemm["histogram"]), (1000, 2000, []))
            self.assertEqual(sorted(split["device"] for split in gemm["splits"]), devices)
        self.assertEqual(gemm["resources"]["registers"], 40)

    def test_a_mean_is_multiplied_before_it_is_rounded(self):
        for row in [EXEC_HEADER + "5,5,0,{},0,1.0,,844.4,1,999,call,k\n", GROUPS_HEADER + "5,k,,0,{},,Duration,ns,1,999,844.40\n"]:
            self.assertEqual(kernels(self.table(row.format(4002))), {"k": (4002, 3_379_289)})
            self.assertRegex(self.error_for(row.format(2**64 - 1)), "table.csv:2: .*too large")

    def test_the_groups_of_a_summary_of_ncu_add_up(self):
        row = "{},k,{},{},3,Speed Of Light,Duration,us,1.00,3.00,2.00\n"
        # The last is another kernel that prints as the first does.
        groups = [(5, 1, 0), (6, 1, 0), (5, 2, 0), (5, 1, 1), (5, 1, 0)]
        self.assertEqual(kernels(self.table(GROUPS_HEADER + "".join(row.format(*each) for each in groups))), {"k": (15, 30_000)})
        profile = self.table(GROUPS + "5,k,1,0,7,Occupancy,Achieved Occupancy,%,1.00,3.00,2.00\n")
        self.assertEqual(kernels(profile), KERNELS | {"k": (7, None)})
        self.assertIn("7 of its 10 launches", profile["warnings"][0])

    def test_the_summaries_of_two_runs_add_up_though_their_process_is_the_same(self):
        runs = [GROUPS_HEADER + f"5,k,1,0,3,Speed Of Light,Duration,us,1.00,3.00,{mean}\n" for mean in ["2.00", "2.50", "2.00"]]
        self.assertEqual(kernels(self.table("".join(runs))), {"k": (6, 13_500)})

    def test_a_table_that_would_give_wrong_totals_is_refused_with_a_remedy(self):
        copies = "Total Time (ns),Count,Operation\n9,3,[CUDA memcpy DtoH]\n"
        for text, message in [
            ("Processing [a.sqlite]\n" + BY_RANGE, "2: nvtx_kern_sum .*each range.*`nsys stats --report cuda_gpu_trace"),
            (copies + BY_RANGE, "3: nvtx_kern_sum"),
            (COARSE, "1: .*too coarse.*--timeunit.*`nsys stats"),
            (PER_NVTX, "1: .*per-nvtx.*`ncu --import"),
            (GROUPS_HEADER + "0,,,,,device__attribute_architecture,,,,368,0\n", "2: .*per-gpu.*`ncu --import"),
            (WIDE + GROUPS, "6: .*both launches and a summary"),
        ]:
            self.assertRegex(self.error_for(text), "table.csv:" + message)

    def test_a_table_with_wrong_totals_is_skipped_if_the_file_has_a_good_one(self):
        for good, bad in [(SUMMARY, BY_RANGE), (SUMMARY, COARSE), (GROUPS, PER_NVTX)]:
            for text in [good + bad, bad + good]:
                self.assertEqual(kernels(self.table(text)), KERNELS)

    def test_tables_of_the_same_kernels_count_once(self):
        banner = "\nProcessing [a.sqlite] with [report.py]...\n"
        for tables in [[CALLS, SUMMARY, CALLS, TRACE], [SUMMARY, SUMMARY], [EXEC, SUMMARY], [EXEC, EXEC]]:
            profile = self.table(banner.join(tables))
            self.assertEqual((kernels(profile), profile["warnings"]), (KERNELS, []))
        self.assertEqual(kernels(self.table(LONG + WIDE)), KERNELS)
        self.assertEqual(kernels(self.table(GROUPS + GROUPS)), KERNELS)

    def test_tables_of_different_kernels_give_a_warning(self):
        more = SUMMARY_HEADER + "100.0,7,1,7.0,7,7,scan\n"
        profile = self.table(SUMMARY + more)
        self.assertEqual(kernels(profile), KERNELS | {"scan": (1, 7)})
        self.assertIn("added up", profile["warnings"][0])
        self.assertIn("disagree", self.table(TRACE + more)["warnings"][0])

    def test_no_other_table_of_nsys_is_read_as_kernels(self):
        self.assertEqual(kernels(self.profile_of(CASES / "nsys_mpi_table.csv")), {"my_kernel(float *)": (10, 1_000_000)})
        others = [
            "Time (%),Total Time (ns),Instances,Source,Name\n100.0,9,3,p2p,MPI_Send\n",
            "Time (%),Total Time (ns),Instances,Style,Range\n100.0,9,3,PushPop,step\n",
            "Time (%),Total Time (ns),Num Calls,Name\n100.0,9,3,acc_wait@a.c:3\n",
            "Processing [a] with [/r/ucx_sum.py]...\nTime (%),Total Time (ns),Instances,Name\n100.0,9,3,ucp_put\n",
            "Processing [a] with [/r/um_total_sum.py]...\nHtoD (MB),DtoH (MB),Faults\n1.0,2.0,3\n",
            "Start (ns),Duration (ns),Name,Result,CorrID,Pid,Tid\n5,9,cudaMalloc,0,1,7,7\n",
        ]
        for other in others:
            self.assertEqual(kernels(self.table(other)), {}, other)
            for text in [other + SUMMARY, SUMMARY + other, other + TRACE + other]:
                self.assertEqual(kernels(self.table(text)), KERNELS, text)

    def test_missing_graph_kernels_give_a_warning(self):
        path = CASES / "nsys_graph_launches.csv"
        profile = self.profile_of(path)
        self.assertEqual(sum(total for _, total in kernels(profile).values()), 6_417_802)
        self.assertRegex(profile["warnings"][0], "400 graph launches are missing.* 17 launches.*--cuda-graph-trace=node")
        self.autokernel("diff", CASES / "nsys_folder", path, "--max-slowdown", 5, status=2)
        graphs = CALLS + "1.0,9,5,1.8,cudaGraphLaunch\n"
        self.assertIn("may be missing", self.table(graphs + "1.0,9,5,1.8,cudaStreamBeginCapture\n" + SUMMARY)["warnings"][0])
        self.assertEqual(self.table(graphs + SUMMARY + "1.0,5,5,1.0,1,1,node\n")["warnings"], [])

    def test_a_totals_row_is_not_a_kernel(self):
        profile = self.profile_of(CASES / "total_row.csv")
        self.assertEqual([sum(column) for column in zip(*kernels(profile).values())], [4330, 376_322_096])
        for text in [
            SUMMARY + "100.0,4000,3,2500.0,2000,3000,TOTAL\n",
            SUMMARY + "100.0,4000,3,,,,Gesamtergebnis\n",
            SUMMARY.replace("Name\n", "Name\n100.0,4000,3,,,,Grand Total\n"),
            TRACE + ",8.0,,,,,,,,,,Sum\n",
            WIDE + '"","","Total","","","4.0"\n',
            WIDE + '"Total","","","","","4.0"\n',
        ]:
            self.assertEqual(kernels(self.table(text)), KERNELS, text)
        self.assertEqual(kernels(self.table(SUMMARY + "1.0,7,1,7.0,7,7,sum\n")), KERNELS | {"sum": (1, 7)})

    def test_columns_may_be_in_any_order(self):
        rng = random.Random(0)
        for text in [SUMMARY, TRACE, EXEC, WIDE, GROUPS]:
            rows = spreadsheet.rows_of(text)
            for first in range(len(rows[0])):
                order = sorted(range(len(rows[0])), key=lambda column: (column != first, rng.random()))
                moved = spreadsheet.text_of([[row[column] for column in order] for row in rows])
                self.assertEqual(kernels(self.table(moved)), KERNELS, moved)

    def test_missing_data_gives_a_warning(self):
        for text, remedy in [(CALLS, "nsys profile"), ("==WARNING== No kernels were profiled.\n", "ncu --csv")]:
            profile = self.table(text)
            self.assertEqual(profile["kernels"], [])
            self.assertIn(remedy, profile["warnings"][0])
        profile = self.table(LONG_HEADER + '"0","5","k","9.0","sm__cycles_elapsed.avg","cycle","1,234"\n')
        self.assertEqual(kernels(profile), {"k": (1, None)})
        self.assertIn("gpu__time_duration.sum", profile["warnings"][0])
        self.assertIn("one at a time", self.table(WIDE)["warnings"][0])

    def test_a_truncated_table_gives_its_complete_rows(self):
        packed = gzip.compress((SUMMARY + "1.0,5,1,5.0,5,5,cut").encode())[:-8]
        for text in [SUMMARY + "1.0,5", SUMMARY + '1.0,5,1,5.0,5,5,"cut', packed]:
            profile = self.table(text)
            self.assertEqual(kernels(profile), KERNELS)
            self.assertIn("truncated", profile["warnings"][0])

    def test_ambiguous_numbers_are_rejected(self):
        header = "Total Time (us);Instances;Name\n"
        for rows in ["1,024;1;k\n", "1.024;1;k\n", "4,5756E+09;1;k\n", "1.5;1;k\n2,5;1;j\n"]:
            self.assertRegex(self.error_for(header + rows), r"table.csv:[23]: .*ambiguous")
        self.assertEqual(kernels(self.table(header + "1,024;1;k\n0,5;1;k\n")), {"k": (2, 1524)})
        self.assertEqual(kernels(self.table(header + "1,25E+02;1;k\n")), {"k": (1, 125_000)})
        stray = "1,024;1;k;0,1\n" + "0.5;1;j;\n" * 20
        self.assertEqual(kernels(self.table(header[:-1] + ";CPUs\n" + stray))["k"], (1, 1_024_000))
        self.assertIn("no unit", self.error_for(WIDE.replace('"us"', '""')))

    def test_an_error_names_its_line(self):
        for row, cause in [
            ("1.0,soon,1,1.0,1,1,k", "not a number"),
            ("1.0,-5,1,1.0,1,1,k", "negative"),
            ("1.0,5,1.5,1.0,1,1,k", "whole number"),
            (f"1.0,{2**64},1,1.0,1,1,k", "too large"),
            (f"1.0,{2**64 - 1},1,1.0,1,1,k", "64 bits"),
            ("1.0,5,1", "only 3 cells"),
            ("1.0,5,1,1.0,1,1,f<1, 2>", "8 cells"),
            ('1.0,5,1,1.0,1,1,"k', "never closes"),
        ]:
            self.assertRegex(self.error_for(f"{SUMMARY}{row}\n1.0,1,1,1.0,1,1,last\n"), f"table.csv:4: .*{cause}")

    def test_random_launches_in_any_unit(self):
        for seed in range(len(spreadsheet.CHANGES)):
            rng = random.Random(seed)
            expected = collections.defaultdict(lambda: (0, 0))
            rows = [["ID", "Kernel Name", "Metric Name", "Metric Unit", "Metric Value"]]
            for launch in range(200):
                name, ns = rng.choice(["a<1, 2>", 'b"', "c;d", "\u00e9\U0001f600"]), rng.randrange(10**10)
                unit, digits = rng.choice([("us", 3), ("msecond", 6), ("second", 9)])
                rows.append([launch, name, "Duration", unit, f"{ns // 10**digits:,}.{ns % 10**digits:0{digits}}"])
                expected[name] = (expected[name][0] + 1, expected[name][1] + ns)
            change = list(spreadsheet.CHANGES.values())[seed]
            self.assertEqual(kernels(self.table(change(spreadsheet.text_of(rows)))), expected, seed)


class Pages(harness.Case):
    def test_the_chart_of_a_folder_of_nsys_tables_has_its_kernels(self):
        folder = harness.ROOT / "tests/command/imported/nsys_folder"
        label = self.profile_of(folder)["kernels"][0]["short_name"]
        self.assertIn(label, self.autokernel("report", folder, "--format", "svg").stdout)


if __name__ == "__main__":
    harness.main()
