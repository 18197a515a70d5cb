"""Reading input: pipes, gzip, encodings, wrong files, limits and the progress bar."""

import gzip
import io
import json
import lzma
import os
import pty
import random
import select
import subprocess
import tarfile
import threading
import time
import zipfile

import harness

NAME = "k\u00e9\u4e2d\U0001f600"
TRACE = json.dumps([{"ph": "X", "cat": "kernel", "name": NAME, "ts": 0, "dur": 2}], ensure_ascii=False)


def zipped(member):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(member, TRACE)
    return out.getvalue()


class Input(harness.Case):
    def assert_is_the_trace(self, profile):
        self.assertEqual([(each["name"], each["total_ns"]) for each in profile["kernels"]], [(NAME, 2000)])
        self.assertEqual(profile["warnings"], [])

    def error_for(self, content):
        message = self.autokernel("report", self.write("data", content), status=2, timeout=20).stderr
        self.assertRegex(message, r"^autokernel: data:")
        self.assertLess(len(message), 400)
        return message

    def test_any_encoding_plain_or_gzipped(self):
        for encoding in ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]:
            for mark in ["", "\ufeff", "\ufeff\ufeff"]:
                data = (mark + TRACE).encode(encoding)
                members = gzip.compress(data[:9]) + gzip.compress(b"") + gzip.compress(data[9:]) + bytes(9)
                for content in [data, members]:
                    self.assert_is_the_trace(self.profile_of(self.write("misnamed.csv", content)))

    def test_random_utf16_decodes_as_python_decodes_it(self):
        rng = random.Random(0)
        letters = ["k", "\u00e9", "\u4e2d", "\U0001f600", "\ud83d", "\ude00"]  # the last two are surrogates
        for encoding in ["utf-16-le", "utf-16-be"]:
            # Enough to refill the input buffer several times.
            names = [f"k{i}_" + "".join(rng.choices(letters, k=1000)) for i in range(200)]
            events = [{"ph": "X", "cat": "kernel", "name": name, "dur": 1} for name in names]
            data = json.dumps(events, ensure_ascii=False).encode(encoding, "surrogatepass")
            expected = [each["name"] for each in json.loads(data.decode(encoding, "replace"))]
            self.assertCountEqual([each["name"] for each in self.profile_of(self.write("t", data))["kernels"]], expected)

    def test_a_utf16_log_without_a_byte_order_mark_may_start_with_any_character(self):
        for start in ["\u2192 step 1", "\u5f00\u59cb", "a\u4e00"]:
            for encoding in ["utf-16-le", "utf-16-be"]:
                log = f"{start}\nTotal Time (ns),Instances,Name\n5,1,k\n".encode(encoding)
                (kernel,) = self.profile_of(self.write("t", log))["kernels"]
                self.assertEqual((kernel["name"], kernel["total_ns"]), ("k", 5))

    def test_windows_1252_still_reads(self):
        table = "Total Time (\u00b5s);Instances;Name\n1\u00a0000;1;caf\u00e9\n"
        (kernel,) = self.profile_of(self.write("t", table.encode("cp1252")))["kernels"]
        self.assertEqual((kernel["name"], kernel["total_ns"]), ("caf\ufffd", 1_000_000))

    def test_concatenated_files_may_each_have_a_byte_order_mark(self):
        tables = "".join(f"\ufeffTotal Time (ns),Instances,Name\n5,1,{name}\n" for name in "ab")
        for encoding in ["utf-8", "utf-16-le"]:
            kernels = self.profile_of(self.write("t", tables.encode(encoding)))["kernels"]
            self.assertCountEqual([each["name"] for each in kernels], "ab")

    def test_a_fifo_that_gives_a_byte_at_a_time(self):
        def trickle():
            with open(self.folder / "fifo", "wb", buffering=0) as fifo:
                for byte in gzip.compress(TRACE.encode()):
                    fifo.write(bytes([byte]))
                    time.sleep(0.001)

        os.mkfifo(self.folder / "fifo")
        threading.Thread(target=trickle, daemon=True).start()
        self.assert_is_the_trace(self.profile_of("fifo"))

    def test_the_rank_comes_from_the_name_if_the_file_has_none(self):
        (self.folder / "rank7").mkdir()
        names = {"rank3": [3], "a_Rank-12.json": [12], "rank_03.gz": [3], "frank3": [], "rank7/t": []}
        for name, ranks in names.items():
            self.assertEqual(self.profile_of(self.write(name, TRACE))["run"]["ranks"], ranks)
        own = {"traceEvents": [], "distributedInfo": {"rank": 1}}
        self.assertEqual(self.profile_of(self.write("rank3", own))["run"]["ranks"], [1])
        merged = {"format": "autokernel-profile", "version": 1, "source": "merged"}
        self.assertEqual(self.profile_of(self.write("rank3", merged))["run"]["ranks"], [])

    def test_a_wrong_file_gets_its_remedy(self):
        for content, remedy in [
            (gzip.compress(b"NVIDIA Tegra Profiler Report 2025"), "name the file itself"),
            (b"NVR\0\1", "ncu --import REPORT.ncu-rep --csv"),
            (b"SQLite format 3\0", "export it again"),
            (gzip.compress(b"SQLite format 3\0"), "name the file itself"),
            ('==7== Profiling result:\n"Type","Time(%)","Time","Calls","Name"\n', "output of nvprof"),
            ('"Name","Calls","TotalDurationNs"\n"k",1,2\n', "output of rocprof"),
            ('{"rocprofiler-sdk-tool": [{"metadata": {}}]}', "output of rocprof"),
            ("KIND;KERNEL_NAME;START_TIMESTAMP\n", "output of rocprof"),
            (zipped("trace.json"), "unzip -p"),
            (zipped("[Content_Types].xml"), "as CSV"),
            (gzip.compress(tarfile.TarInfo("trace.json").tobuf()), "tar xf"),
            (b"\x28\xb5\x2f\xfd\0", "zstd -dc"),
            (lzma.compress(b"{}"), "xz -dc"),
            (gzip.compress(gzip.compress(b"{}")), "zcat"),
            (b"\xef\xbb\xbf", "empty"),
            (b"\xff\xfe", "empty"),
            (b"\xff\xfe{", "truncated"),
            (bytes(1000), "binary file"),
            (b"", "empty"),
            (b" \r\n", "empty"),
            ({"kernels": [{"calls": "two"}]}, "neither a profile nor a trace"),
            ([{"Name": "k"}], "--format csv"),
            ("name,age\nAda,36\n", "no line is the header"),
            (" Time (%)  Total Time (ns)  Instances  Name\n", "--format csv"),
            ("  Section: GPU Speed Of Light Throughput\n", "Add --csv"),
            (gzip.compress(TRACE.encode())[:-8] + bytes(8), "gzip data is damaged"),
        ]:
            with self.subTest(remedy):
                self.assertIn(remedy, self.error_for(content))
        self.assertIn("folder", self.autokernel("report", ".", status=2).stderr)
        self.assertIn("absent: cannot open it: No such", self.autokernel("report", "absent", status=2).stderr)

    def test_a_message_quotes_briefly_and_escapes_control_characters(self):
        self.assertIn(r"\x1b[2J\x00", self.error_for('{"a": ' + " " * 600 + "\x1b[2J\0" + "x" * 1000))

    def test_limits(self):
        self.assertIn("deeper than 64", self.error_for("[" * 100_000))
        self.assertIn("deeper than 64", self.error_for('{"a":' * 100_000))
        self.assertIn("longer than 16 MiB", self.error_for("x" * (17 << 20)))
        self.assertIn("longer than 1 MiB", self.error_for(TRACE.replace(NAME, "k" * (2 << 20))))
        self.assertIn("longer than 64 MiB", self.error_for(gzip.compress(b'{"a":"') + gzip.compress(b"x" * (1 << 20)) * 65))
        self.assertIn("table stops at this line", self.error_for("x\n" * (2 << 20)))
        self.assertIn("500 times", self.error_for(gzip.compress(b"[") + gzip.compress(b" " * (1 << 20)) * 1000))

    def stderr_of_a_read(self, seconds, reader, writer):
        command = [harness.COMMAND, "report", "-"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=writer) as process:
            process.stdin.write(TRACE.encode() + b" " * 200_000)  # returns once it is being read
            process.stdin.flush()
            time.sleep(seconds)
        self.assertEqual(process.returncode, 0)
        shown = os.read(reader, 4096) if select.select([reader], [], [], 0.1)[0] else b""
        os.close(reader)
        os.close(writer)
        return shown.decode()

    def test_progress_shows_only_on_a_terminal_after_a_while_and_is_erased(self):
        *_, line, blanks, rest = self.stderr_of_a_read(0.6, *pty.openpty()).split("\r")
        self.assertEqual((line, blanks, rest), ("Reading: 0 MB", " " * len(line), ""))
        self.assertEqual(self.stderr_of_a_read(0, *pty.openpty()), "")
        self.assertEqual(self.stderr_of_a_read(0.6, *os.pipe()), "")


if __name__ == "__main__":
    harness.main()
