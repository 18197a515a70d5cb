"""Importing the SQLite export of nsys, and .nsys-rep files."""

import contextlib
import random
import sqlite3

import harness
from samples import by_name
from traces import splits

# The columns that we read, as nsys 2025.3 names them.
GPU_COLUMNS = "start, end, deviceId, streamId, correlationId, globalPid"
SCHEMA = {
    "StringIds": "id INTEGER PRIMARY KEY, value",
    "NVTX_EVENTS": "start, end, eventType, text, textId, globalTid",
    "CUPTI_ACTIVITY_KIND_RUNTIME": "start, end, globalTid, correlationId, nameId",
    "CUPTI_ACTIVITY_KIND_KERNEL": GPU_COLUMNS + ", demangledName, registersPerThread, staticSharedMemory, dynamicSharedMemory, "
    "gridX, gridY, gridZ, blockX, blockY, blockZ",
    "CUPTI_ACTIVITY_KIND_GRAPH_TRACE": GPU_COLUMNS + ", graphId",
    "CUPTI_ACTIVITY_KIND_MEMCPY": GPU_COLUMNS + ", bytes, copyKind, srcKind, dstKind",
    "CUPTI_ACTIVITY_KIND_MEMSET": GPU_COLUMNS + ", bytes",
    "TARGET_INFO_GPU": "id, name, computeMajor, computeMinor, smCount, maxWarpsPerSm, maxRegistersPerSm, maxShmemPerSm",
}


class Export:
    def __init__(self):
        self.rows = {"StringIds": []}

    def add(self, table, *row):
        (name,) = [name for name in SCHEMA if name.endswith(table)]
        self.rows.setdefault(name, []).append(row)

    def string(self, text):
        self.add("StringIds", len(self.rows["StringIds"]), text)
        return len(self.rows["StringIds"]) - 1

    def range(self, text, start, end, pid=1):
        self.add("NVTX_EVENTS", start, end, 59, None, self.string(text), global_id(pid) + 5)

    def call(self, name, start, correlation, pid=1):
        self.add("RUNTIME", start, start + 10, global_id(pid) + 5, correlation, self.string(name))

    def gpu_work(self, table, start, duration, correlation, *rest, pid=1):
        self.add(table, start, start + duration, 0, 7, correlation, global_id(pid), *rest)

    def launch(self, name, start, duration, correlation, pid=1):
        self.call("cudaLaunchKernel_v7000", start, correlation, pid)
        self.gpu_work("KERNEL", start + 20, duration, correlation, self.string(name), 40, 16, 32, 2, 3, 1, 32, 4, 1, pid=pid)

    def save(self, path):
        path.unlink(missing_ok=True)
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            for table, rows in self.rows.items():
                database.execute(f"CREATE TABLE {table} ({SCHEMA[table]})")
                database.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(SCHEMA[table].split(',')))})", rows)
        return path.name


def global_id(pid):
    return 1 << 48 | pid << 24


def one_launch():
    export = Export()
    export.launch("k", 100, 700, 1)
    return export


class Database(harness.Case):
    def profile_of_export(self, export):
        return self.profile_of(export.save(self.folder / "file:run.sqlite"))

    def test_the_gpu_is_the_one_that_cuda_numbers_so(self):
        properties = "computeMajor, computeMinor, smCount, maxWarpsPerSm, maxRegistersPerSm, maxShmemPerSm"
        two_gpus = f"CREATE TABLE TARGET_INFO_GPU (id, cuDevice, name, {properties}); INSERT INTO TARGET_INFO_GPU VALUES " + ", ".join(
            f"({own}, {cuda}, '{name}', 8, 6, 82, 48, 65536, 102400)" for own, cuda, name in [(0, 1, "A"), (1, 0, "B"), (2, 2, "C")]
        )
        of_2020 = (
            "CREATE TABLE TARGET_INFO_GPU (deviceId, name); CREATE TABLE TARGET_INFO_CUDA_GPU (name, deviceId, computeCapabilityMajor, "
            "computeCapabilityMinor, numMultiprocessors, maxWarpsPerMultiprocessor, maxRegistersPerMultiprocessor, "
            "maxSharedMemoryPerMultiprocessor); INSERT INTO TARGET_INFO_CUDA_GPU VALUES ('D', 0, 8, 6, 68, 48, 65536, 102400)"
        )
        for script, gpu in [
            (two_gpus, "B"),
            (two_gpus + "; CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid); INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (2, 0, 1)", "C"),
            (of_2020, "D"),
            ("CREATE TABLE TARGET_INFO_GPU (unknown)", ""),
        ]:
            name = one_launch().save(self.folder / "run.sqlite")
            with contextlib.closing(sqlite3.connect(self.folder / name)) as database:
                database.executescript(script)
            profile = self.profile_of(name)
            self.assertEqual((profile["run"]["gpu"] or "", profile["kernels"][0]["total_ns"]), (gpu, 700))

    def test_the_ranges_of_xla(self):
        export = one_launch()
        export.range("XlaModule:#hlo_module=jit_f,program_id=186#", 0, 900)
        export.range("Thunk:#hlo_op=command_buffer_1#", 10, 800)
        export.range("Thunk:#name=jit(f)/add,hlo_op=add.1#", 20, 700)
        self.assertEqual(splits(self.profile_of_export(export)), {("k", "jit_f", "command_buffer_1", "jit(f)/add"): 1})

    def test_ranges_calls_copies_and_the_gpu(self):
        export = Export()
        export.add("TARGET_INFO_GPU", 0, "NVIDIA H100", 9, 0, 132, 64, 65536, 233472)
        export.range("never closed", -50, None)
        export.add("NVTX_EVENTS", 50, None, 34, "a mark", None, global_id(1) + 5)
        for step in range(2):
            start = 1000 * step
            export.range(f"ProfilerStep#{step}", start, start + 1000)
            export.range(f"aten::mm, seq = {step}, op_id = {step}, sizes = [[2, 3], [3, 4]]", start + 90, start + 200)
            export.launch("gemm", start + 100, 301, 1 + step)
        export.range("load", 1500, 1700)
        export.call("cudaMemcpyAsync_v3020", 1510, 3)
        export.gpu_work("MEMCPY", 1530, 50, 3, 4096, 1, 0, 2)
        export.call("cudaStreamSynchronize_v3020", 1600, 4)
        export.gpu_work("MEMCPY", 1800, 20, 5, 8, 12, None, None)
        export.gpu_work("MEMSET", 1900, 5, 6, 64)
        profile = self.profile_of_export(export)

        self.assertEqual((profile["source"], profile["warnings"]), ("nsys", []))
        self.assertEqual(splits(profile), {("gemm", "never closed", "aten::mm[(2,3),(3,4)]"): 2})
        (kernel,) = profile["kernels"]
        self.assertEqual((kernel["total_ns"], kernel["resources"]["shared_bytes"], kernel["resources"]["block_threads"]), (602, 48, 128))
        run = profile["run"]
        self.assertEqual((run["gpu"], run["iterations"], run["steps"]["wall"]["calls"]), ("NVIDIA H100", 2, 2))
        self.assertEqual(profile["gpus"][0]["sm_threads"], 2048)
        transfers = {row["kind"]: (row["total_ns"], row["bytes"], row["splits"][0]["op"], row["splits"][0]["pageable"]) for row in profile["transfers"]}
        self.assertEqual(
            transfers, {"memcpy HtoD": (50, 4096, "load", True), "memcpy DtoH": (20, 8, None, False), "memset": (5, 64, None, False)}
        )
        self.assertEqual([(row["total_ns"], row["splits"][0]["op"]) for row in profile["api_calls"]], [(10, "load")] * 2)

    def test_processes_that_reuse_correlation_ids(self):
        generator = random.Random(19)
        export, expected = Export(), {}
        for correlation in range(1, 30):
            for pid in generator.sample([11, 12, 13], 3):
                start, duration = 1000 * correlation, generator.randint(1, 900)
                export.range(f"op {pid}", start - 5, start + 15, pid)
                export.launch("k", start, duration, correlation, pid)
                expected[f"op {pid}"] = expected.get(f"op {pid}", 0) + duration
        profile = self.profile_of_export(export)
        self.assertEqual({split["op"]: split["total_ns"] for split in profile["kernels"][0]["splits"]}, expected)
        self.assertEqual(profile["run"]["ranks"], [0, 1, 2])

    def test_a_graph_traced_as_a_whole_keeps_its_time(self):
        export = one_launch()
        export.call("cudaGraphLaunch_v10000", 900, 2)
        export.gpu_work("GRAPH_TRACE", 920, 5000, 2, 3)
        profile = self.profile_of_export(export)
        self.assertEqual({name: row["total_ns"] for name, row in by_name(profile["kernels"]).items()}, {"CUDA graph 3": 5000, "k": 700})
        self.assertIn("--cuda-graph-trace=node", *profile["warnings"])

    def test_a_step_that_never_ended_lasts_until_the_last_work(self):
        export = one_launch()
        export.range("ProfilerStep#0", 90, None)
        self.assertEqual(self.profile_of_export(export)["run"]["steps"]["wall"]["total_ns"], 820 - 90)

    def test_several_processes_count_once_beside_their_reports(self):
        export = one_launch()
        export.launch("k", 100, 300, 1, pid=2)
        export.save(self.folder / "run.sqlite")
        self.write("kernels.csv", "Time (%),Total Time (ns),Instances,Name\n100.0,1000,2,k\n")
        self.write("run_cuda_kern_exec_sum.csv", "PID,Count,KAvg (ns),Kernel Name\n1,1,700.0,k\n")
        for report in ("kernels.csv", "run_cuda_kern_exec_sum.csv"):
            profile = self.profile_of(report, "run.sqlite")
            self.assertEqual((profile["kernels"][0]["total_ns"], profile["run"]["ranks"]), (1000, [0, 1]))

    def test_a_folder_with_a_run_for_each_rank(self):
        for rank in range(2):
            one_launch().save(self.folder / f"rank{rank}.sqlite")
        self.write("rank0.nsys-rep", "NVIDIA Tegra Profiler Report 1")
        self.autokernel("merge", ".", "-o", "all.json")
        self.assertEqual((self.read("all.json")["kernels"][0]["total_ns"], self.read("all.json")["run"]["ranks"]), (1400, [0, 1]))
        self.write("kernels.csv", "Time (%),Total Time (ns),Instances,Name\n100.0,1000,2,k\n")
        self.assertIn("files are left out", self.autokernel("merge", ".", "-o", "all.json").stderr)

    def test_other_databases_are_refused_by_name(self):
        for statements, cause in [
            ("CREATE TABLE people (name)", "not from nsys"),
            ("CREATE TABLE CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL (start)", "output of nvprof"),
            ("CREATE TABLE StringIds (id, value); CREATE TABLE NVTX_EVENTS (start)", "no such column.*export it again"),
        ]:
            with contextlib.closing(sqlite3.connect(self.folder / cause)) as database:
                database.executescript(statements)
            self.assertRegex(self.autokernel("report", cause, status=2).stderr, cause)

    def test_a_truncated_database_is_refused(self):
        whole = (self.folder / one_launch().save(self.folder / "run.sqlite")).read_bytes()
        self.assertIn("malformed", self.autokernel("report", self.write("cut", whole[:-4096]), status=2).stderr)

    def with_nsys(self, script):
        (self.folder / "bin").mkdir(exist_ok=True)
        (self.folder / "tmp").mkdir(exist_ok=True)
        (self.folder / self.write("bin/nsys", "#!/bin/sh\n" + script)).chmod(0o755)
        return {"PATH": f"{self.folder}/bin:/bin:/usr/bin", "TMPDIR": str(self.folder / "tmp")}

    def test_a_report_is_exported_by_nsys_and_counts_once(self):
        one_launch().save(self.folder / "run.sqlite")
        self.write("run.nsys-rep", "NVIDIA Tegra Profiler Report 1")
        env = self.with_nsys('echo progress; test "$1 $2" = "export --type=sqlite" && cmp "$6" run.nsys-rep && cp run.sqlite "$5"')
        self.write("run.csv", "Time (%),Total Time (ns),Instances,Name\n100.0,700,1,k\n")
        for files in (["run.nsys-rep"], ["run.nsys-rep", "run.sqlite", "run.csv"]):
            self.assertEqual([row["total_ns"] for row in self.profile_of(*files, env=env)["kernels"]], [700])
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def test_a_report_that_cannot_be_exported(self):
        self.write("run.nsys-rep", "NVIDIA Tegra Profiler Report 1")
        result = self.autokernel("report", "run.nsys-rep", env={"PATH": str(self.folder)}, status=2)
        self.assertRegex(result.stderr, "nsys is not on the PATH.*nsys export --type sqlite")
        result = self.autokernel("report", "run.nsys-rep", env=self.with_nsys("echo; echo Too new >&2; exit 1"), status=2)
        self.assertIn('said: "Too new"', result.stderr)


if __name__ == "__main__":
    harness.main()
