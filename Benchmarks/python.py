"""Python's frames: how true they are, and what they cost, beside py-spy and memray. It needs root."""

import json
import random
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Callable, Iterator

from harness import ROOT, ROUNDS, SHARK, WORKLOADS, open_folder, print_table, run, verdict

PYTHON = "/usr/bin/python3"
PEERS = ROOT / ".build" / "peers" / "bin"
PROGRAMS = ROOT / "Tests" / "Programs"
USERS: dict[str, list[str]] = {"root": [], "a user": ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]}
UNKNOWN = "[Python frames unknown]"
SECONDS = "10"

# By user: the least share with Python frames, the most added slowdown in points, and the most of py-spy's slowdown.
TARGETS = {"root": (0.999, 1, 1 / 5), "a user": (0.95, 5, 1 / 3)}
POSSIBLE = [
    ["calls", "light", "work", "first"], ["calls", "heavy", "work", "second"], ["nap"], ["rounds_for", "second"],
    ["callbacks", "call_first", "on_first", "first"], ["callbacks", "call_second", "on_second", "second"],
    ["callbacks", "key"], ["callbacks", "numbers"],
]

Stacks = list[tuple[list[str], int]]


@contextmanager
def shared_folder() -> Iterator[Path]:
    with open_folder(PROGRAMS / "python" / "known.py", WORKLOADS / "tables.py", WORKLOADS / "stolen.py") as folder:
        run(["cc", "-O2", "-g", "-fno-ipa-icf", "-shared", "-fPIC", str(PROGRAMS / "natives.c"),
             "-o", str(folder / "natives.so")])
        yield folder


def output_in(folder: Path, command: list[str]) -> str:
    for old in folder.glob("a.*"):
        old.unlink()
    return run(["env", "-C", str(folder), "OPENBLAS_NUM_THREADS=1", *command], keeps_output=True).output


def recorder(user: str, *flags: str) -> list[str]:
    return [*USERS[user], "./shark", "record", "-o", "a.shk", *flags, "--"]


def py_spy(*flags: str) -> list[str]:
    return [str(PEERS / "py-spy"), "record", "--rate", "1000", "--format", "raw", "--nolineno", "-o", "a.txt", *flags,
            "--"]


def folded(text: str) -> Stacks:
    """py-spy puts a file in brackets after each name."""
    lines = (line.rpartition(" ") for line in text.splitlines())
    return [([frame.split(" (")[0] for frame in stack.split(";")], int(count)) for stack, _, count in lines]


def count(stacks: Stacks, test: Callable[[list[str]], bool]) -> int:
    return sum(weight for frames, weight in stacks if test(frames))


def is_wrong(frames: list[str]) -> bool:
    kept = [frame for frame in frames if any(frame in chain for chain in POSSIBLE)]
    return not any(chain[:len(kept)] == kept for chain in POSSIBLE)


def share_error(stacks: Stacks, output: str) -> float | None:
    """In points: against the job's own clock, or the three calls of `heavy` to one of `light`."""
    if output.startswith("{"):
        truth: dict[str, float] = json.loads(output.splitlines()[0])["phases"]
    elif count(stacks, lambda frames: "work" in frames):
        truth = {"light": 1, "heavy": 3}
        stacks = [stack for stack in stacks if "work" in stack[0]]
    else:
        return None
    seen = {name: count(stacks, lambda frames: name in frames) for name in truth}
    return max(100 * abs(seen[name] / sum(seen.values()) - truth[name] / sum(truth.values())) for name in truth)


def truth_row(job: list[str], tool: str, stacks: Stacks, output: str) -> list[str]:
    known = [stack for stack in stacks if UNKNOWN not in stack[0]]
    total = count(known, lambda frames: True)
    with_frames = 1 - count(stacks, lambda frames: UNKNOWN in frames) / count(stacks, lambda frames: True)
    has_truth = job[0] == "known.py"
    wrong = count(known, is_wrong) if has_truth else 0
    nap = count(known, lambda frames: "nap" in frames) / total
    error = share_error(known, output)
    is_met = tool in TARGETS and wrong * 1000 <= total and with_frames >= TARGETS[tool][0] and nap < 0.01
    return [" ".join(job[:3]), tool, f"{wrong} of {total:,}" if has_truth else "", f"{100 * with_frames:.2f}%",
            "" if error is None else f"{error:.1f}", f"{100 * nap:.2f}%" if has_truth else "",
            verdict(is_met and (error or 0) <= 2) if tool in TARGETS else ""]


def truth() -> None:
    jobs = [["known.py", mode, length, SECONDS] for mode in ("calls", "loops") for length in ("1", "50", "5000")]
    jobs += [["known.py", "callbacks", "1", SECONDS], ["tables.py"]]
    rows = []
    with shared_folder() as folder:
        for job in jobs:
            for user in USERS:
                output = output_in(folder, recorder(user) + [PYTHON, *job])
                report = run([SHARK, "report", str(folder / "a.shk"), "--format", "folded"], keeps_output=True)
                rows.append(truth_row(job, user, folded(report.output), output))
    print_table("Python's frames, against the truth",
                ["Job", "Shark as", "Wrong", "With frames", "Error in a share", "Only sleeps", "Result"], rows)


def job_time(output: str) -> float:
    """The time of the job's work, or for a loop that only watches the clock, that of a unit of it."""
    line = next(line for line in output.splitlines() if line[:1] in ("{", "0"))
    return float(json.loads(line)["wall"]) if line.startswith("{") else 1 / (1 - float(line))


def slowdown() -> None:
    tools: dict[str, list[str]] = {"bare": [], "py-spy": py_spy("--native")}
    for user in USERS:
        tools |= {user: recorder(user), f"{user}, off": recorder(user, "--runtime-frames=false")}
    generator = random.Random(1)
    rows = []
    with shared_folder() as folder:
        for job in ["stolen.py", "4"], ["stolen.py", "32"], ["tables.py", "5"]:
            rounds = [{name: job_time(output_in(folder, tool + [PYTHON, *job]))
                       for name, tool in generator.sample(list(tools.items()), len(tools))} for _ in range(ROUNDS)]

            def points(tool: str, base: str = "bare") -> float:
                return median(100 * (one[tool] - one[base]) / one["bare"] for one in rounds)

            for user, (_, most_added, most_of_peer) in TARGETS.items():
                added, ratio = points(user, f"{user}, off"), points(user) / points("py-spy")
                rows.append([" ".join(job), user, f"{points(user):.1f}%", f"{points('py-spy'):.0f}%",
                             f"{added:.1f}; {most_added} is {verdict(added <= most_added)}",
                             f"{ratio:.2f}; {most_of_peer:.2f} is {verdict(ratio <= most_of_peer)}"])
    print_table("Slowdown at 1 kHz", ["Job", "Shark as", "Shark", "py-spy --native", "Points added", "Ratio"], rows)


def allocations() -> None:
    rows = []
    python = str(PEERS / "python")
    memray = [python, "-m", "memray", "run", "-q", "-f", "--native", "--trace-python-allocators", "-o", "a.bin"]
    shark = [SHARK, "record", "-o", "a.shk", "--config", "python-alloc-trace", "--", python]
    for job in "script.py", "tables.py":
        script = str(WORKLOADS / job)
        rounds = [[run(tool + [script]).wall for tool in ([python], shark, memray)] for _ in range(ROUNDS)]
        bare, ours, theirs = (median(one[index] for one in rounds) for index in range(3))
        rows.append([job, f"{bare:.1f} s", f"{ours:.1f} s", f"{theirs:.1f} s",
                     f"{ours / theirs:.2f}; 1 is {verdict(ours <= theirs)}"])
    print_table("Tracing Python's allocations", ["Job", "Bare", "Shark", "memray", "Ratio"], rows)
