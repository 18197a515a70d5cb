"""Prints a profile's counts: a row for each macro and kernel.

Line numbers are left out, so that an edit elsewhere in a file changes no row. So are ops and
AK_KERNEL's values, which only the emulator can distinguish in helpers.
"""

import collections
import json
import os
import sys


def merged(splits):
    if "total" in splits[0]:
        return [sum(split[key] for split in splits) for key in ("total", "false", "bytes")]
    histogram = collections.Counter()
    for split in splits:
        histogram.update({low: count for low, _, count in split["histogram"]})
    return [
        sum(split["entries"] for split in splits),
        sum(split["trips"] for split in splits),
        min(split["min_trips"] for split in splits),
        max(split["max_trips"] for split in splits),
        " ".join(f"{low}:{count}" for low, count in sorted(histogram.items())),
    ]


with open(sys.argv[1]) as file:
    profile = json.load(file)
for line in profile["sites"] + profile["loops"]:
    assert line["exact"], line["macro"]
    groups = collections.defaultdict(list)
    for split in line["splits"]:
        groups[split["kernel"].split("(")[0]].append(split)
    for kernel, splits in sorted(groups.items()):
        print(os.path.basename(line["file"]), line["macro"], kernel, *merged(splits), sep="\t")
