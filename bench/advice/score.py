"""Scores the plan on programs with one known cause each, and on tuned ones.

usage: score.py AUTOKERNEL FOLDER [PROGRAMS]

PROGRAMS is pytorch.py, or kernels.cu as built. With it, this needs a GPU and fills FOLDER; without
it, this reads what is there. Exits with 1 if no first finding is the cause, if over two are not, or
if a tuned program gets a finding above LOW.
"""

import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

STEP = Path(__file__).with_name("step.py")
STEPS = {"pytorch": 40, "kernels": 20}  # in each profile


def output_of(*command: object) -> str:
    """What the command prints. If it fails, that is nothing, and the others still run."""
    return subprocess.run([str(word) for word in command], check=False, text=True, stdout=subprocess.PIPE).stdout


def variants(cause: str) -> list[str]:
    return ["slow"] if cause == "tuned" else ["slow", "fixed"]


def causes_in(listing: str) -> dict[str, str]:
    return dict(line.split("\t") for line in listing.splitlines())


def in_turns(commands: Iterable[list[object]]) -> list[str]:
    """Starts several of step.py at once, then lets one after another run. Returns their last lines."""
    started = [subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) for command in commands]
    pipes = [(each.stdin, each.stdout) for each in started if each.stdin and each.stdout]
    ready = [bool(output.readline()) for _, output in pipes]
    results = []
    for (go, output), is_ready in zip(pipes, ready):
        if is_ready:
            print(file=go, flush=True)
        results.append(output.readline().strip())
    for go, _ in pipes:
        go.close()
    for each, (_, output) in zip(started, pipes):
        output.read()
        each.wait()
    return results


def record(command: str, folder: Path, programs: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    is_pytorch = programs.suffix == ".py"
    program = [sys.executable, STEP, programs] if is_pytorch else [programs.resolve()]
    causes = causes_in(output_of(*program, "--list"))
    runs = [(name, variant) for name, cause in causes.items() for variant in variants(cause)]
    if is_pytorch:
        times = in_turns([*program, name, variant, "time"] for name, variant in runs)
        in_turns([command, "run", "-o", folder / f"{name}.json", "--", *program, name, "slow", STEPS["pytorch"]] for name in causes)
    else:
        times = [output_of(*program, name, variant).strip() for name, variant in runs]
        for name in causes:
            output_of(command, "run", "--lines", "-o", folder / f"{name}.json", "--", *program, name, "slow")
    time_of = dict(zip(runs, times))
    steps = STEPS["pytorch" if is_pytorch else "kernels"]
    rows = [[name, cause, str(steps), *(time_of[name, variant] for variant in variants(cause))] for name, cause in causes.items()]
    (folder / "times.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))


def first_finding(command: str, profile: Path, steps: int) -> tuple[str, str, list[float]]:
    """Its priority, its cause, and the ends of its saving in ns for a step."""
    findings: list[dict[str, Any]] = json.loads(output_of(command, "report", "--format", "findings", profile))["findings"]
    if not findings:
        return "", "none", []
    steps -= "warmup" in json.loads(profile.read_text())
    return findings[0]["priority"], findings[0]["cause"], [end / steps for end in findings[0]["saving_ns"] or []]


def score(command: str, folder: Path) -> bool:
    named: list[bool] = []
    in_range: list[bool] = []
    clean: list[bool] = []
    print(f"{'Program':24}{'Cause':17}{'First finding':24}{'Slow':>8}{'Fixed':>8}{'Gain':>8}  Predicted (us)")
    for row in (folder / "times.tsv").read_text().splitlines():
        name, cause, steps, *times = row.split("\t")
        if "" in times or not (folder / f"{name}.json").exists():
            print(f"{name:24}{cause:17}did not run")
            (clean if cause == "tuned" else named).append(False)
            continue
        priority, first, saving = first_finding(command, folder / f"{name}.json", int(steps))
        line = f"{name:24}{cause:17}{f'{priority} {first}'.strip():24}{float(times[0]) / 1e3:8.0f}"
        if cause == "tuned":
            clean.append(priority not in ("HIGH", "MEDIUM"))
        else:
            gain = float(times[0]) - float(times[1])
            named.append(first == cause)
            in_range.append(first == cause and bool(saving) and saving[0] <= gain <= saving[1])
            line += f"{float(times[1]) / 1e3:8.0f}{gain / 1e3:8.0f}  {' to '.join(f'{end / 1e3:.0f}' for end in saving) or '?'}"
            line += "" if in_range[-1] else " MISS"
        print(line)
    print(f"Cause first: {sum(named)} of {len(named)}. Gains in range: {sum(in_range)}. Tuned with nothing above LOW: {sum(clean)} of {len(clean)}.")
    return any(named) and named.count(False) <= 2 and all(clean)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    if sys.argv[3:]:
        record(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
    sys.exit(0 if score(sys.argv[1], Path(sys.argv[2])) else 1)
