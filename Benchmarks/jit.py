"""How often JIT code gets another function's name, where node reuses its addresses."""

import os
import re
from bisect import bisect_right
from pathlib import Path

from harness import PERF_RECORD, ROOT, ROUNDS, SHARK, WORK, print_table, run, shark_json, verdict

NODE = [os.environ.get("NODE", "node"), "--expose-gc"]
SCRIPT = [str(ROOT / "Tests" / "Programs" / "jit" / "reuse.js"), "3000"]
OWN_FRAMES = "--interpreted-frames-native-stack"
REUSED = "[jit: reused address]"
TARGET = 0.001


def count_misnamed(steps: list[int]) -> int:
    """The steps run in order, so this is the fewest samples without which their numbers never go down."""
    ends: list[int] = []
    for step in steps:
        place = bisect_right(ends, step)
        ends[place:place + 1] = [step]
    return len(steps) - len(ends)


def with_jit() -> None:
    run([SHARK, "record", "-o", "a.shk", "--jit", "--"] + NODE + SCRIPT)


def with_map() -> None:
    job = NODE + ["--perf-basic-prof", OWN_FRAMES] + SCRIPT
    pid = run([SHARK, "record", "-o", "a.shk", "--"] + job, keeps_output=True).output.strip()
    Path(f"/tmp/perf-{pid}.map").unlink()


def imported() -> None:
    job = NODE + ["--perf-prof", OWN_FRAMES] + SCRIPT
    pid = run(PERF_RECORD + ["-g", "-k", "mono", "-o", "perf.data", "--"] + job, keeps_output=True).output.strip()
    run([SHARK, "import", "perf.data", "-o", "a.shk"])
    (WORK / f"jit-{pid}.dump").unlink()


def names() -> None:
    rows = []
    sources = {"`--jit`": with_jit, "`perf.data` and its jitdump": imported, "A perf map alone": with_map}
    for title, record in sources.items():
        named = misnamed = unknown = 0
        for _ in range(ROUNDS):
            record()
            stacks = [row["stack"] for row in shark_json("report", "a.shk", "--view", "samples")["rows"]]
            matches = [re.search(r";step_(\d+) ", ";".join(stack)) for stack in stacks]
            steps = [int(match[1]) for match in matches if match]
            named += len(steps)
            misnamed += count_misnamed(steps)
            unknown += sum(REUSED in stack for stack, match in zip(stacks, matches) if not match)
        if named == 0:
            raise RuntimeError("no sample was in a step")
        total = named + unknown
        rows.append([title, f"{total:,}", f"{unknown / total:.2%}", f"{misnamed / total:.2%}",
                     f"Under {TARGET:.1%}: {verdict(misnamed < TARGET * total)}"])
    version = run([NODE[0], "--version"], keeps_output=True).output.strip()
    print_table(f"JIT names on node {version}", ["Source", "Samples", "Unknown", "Misnamed", "Target"], rows)
