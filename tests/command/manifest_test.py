"""Real files from PyTorch, nsys and ncu give the totals that their manifest lists."""

import collections
import csv
import gzip
import json

import harness
import spreadsheet
from harness import PUBLIC_FILES


def manifest():
    with open(PUBLIC_FILES / "MANIFEST.tsv", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def listed(entry):
    keys = ["kernel_launches", "distinct_kernels", "total_kernel_ns", "top_kernel_ns"]
    return [None if entry[key] == "-" else int(entry[key]) for key in keys]


def totals(profile):
    kernels = profile["kernels"]
    times = [kernel["total_ns"] for kernel in kernels if kernel["total_ns"] is not None]
    calls = sum(kernel["calls"] for kernel in kernels)
    return [calls, len(kernels), sum(times) if times else None, max(times, default=None)]


@harness.needs_public_files
class Manifest(harness.Case):
    def test_every_file_gives_its_totals(self):
        for entry in manifest():
            with self.subTest(entry["file"]):
                profile = self.profile_of(PUBLIC_FILES / entry["file"])
                self.assertEqual(totals(profile), listed(entry))
                self.assertEqual(profile["source"], entry["file"].split("/")[0])
                self.assertIsNone(profile["ledger"])

    def test_every_table_gives_its_totals_after_a_spreadsheet_saved_it(self):
        for entry in manifest():
            if not entry["file"].endswith(".csv"):
                continue
            text = (PUBLIC_FILES / entry["file"]).read_text()
            for name, change in spreadsheet.CHANGES.items():
                with self.subTest(entry["file"], change=name):
                    self.assertEqual(totals(self.profile_of("-", stdin=change(text))), listed(entry))

    def test_ops_found_by_time_are_those_that_pytorch_links_by_id(self):
        path = PUBLIC_FILES / "kineto/nccl_gpu_annotations.json.gz"
        events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
        ranges = [event for event in events if event.get("cat") in ("cpu_op", "user_annotation")]
        names = {event["args"]["External id"]: event["name"] for event in ranges}
        linked = collections.Counter(
            (event["name"], names[event["args"]["External id"]])
            for event in events
            if event.get("cat") == "kernel" and not event["name"].startswith("nccl")
        )
        found = collections.Counter()
        for kernel in self.profile_of(path)["kernels"]:
            for split in kernel["splits"]:
                if not kernel["name"].startswith("nccl"):
                    found[kernel["name"], split["op"]] += split["calls"]
        self.assertEqual(found, linked)


if __name__ == "__main__":
    harness.main()
