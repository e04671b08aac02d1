"""How often shark bench raises a false alarm on Lua's interpreter, and how often it names a function that grew."""

import json
import os
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

import lua
from harness import SHARK, WORK, print_table, verdict

TRIALS = int(os.environ.get("TRIALS", "20"))
MOST_FALSE_ALARMS = 0.05
FEWEST_CAUGHT = 0.8

# A neighbour that takes a core for some tens of milliseconds at random times, and churns the caches.
NEIGHBOUR = """
import random, time
block = bytes(32 << 20)
while True:
    end = time.monotonic() + random.uniform(0, 0.2)
    while time.monotonic() < end:
        bytearray(block)
    time.sleep(random.uniform(0, 0.2))
"""

# Each build, with the function that grew in it.
CASES: list[tuple[str, str, Optional[str]]] = [
    ("The same code", "same", None),
    ("The hottest function renamed", "renamed", None),
    ("Less inlining", "inlined", None),
    ("4% of the run more in the hottest function", "hot", lua.HOT_FUNCTION),
    ("5% of the run more in a cold function", "cold", lua.COLD_FUNCTION),
]


@dataclass
class Trial:
    has_failed: bool
    regressed: list[str]
    shares: dict[str, float]
    whole_margin: float


@dataclass
class Setting:
    """How to run Shark, the folder that has the builds, and the script and the number of runs for each."""

    shark: list[str]
    folder: Path
    script: str
    runs: str


def trial(setting: Setting, after: str) -> Trial:
    commands = [f"./{name} {setting.script}" for name in ("base", after)]
    command = [*setting.shark, "bench", "--runs", setting.runs, "--fail-above", "2%", "--format", "json", *commands]
    outcome = subprocess.run(command, cwd=setting.folder, capture_output=True, text=True)
    if outcome.returncode not in (0, 1):
        raise RuntimeError(outcome.stderr)
    report = json.loads(outcome.stdout)
    whole = report["whole_run"]
    return Trial(
        outcome.returncode == 1, [row["name"] for row in report["rows"] if row["verdict"] == "regressed"],
        {row["name"]: row["share"] for row in report["rows"]}, (whole["high"] - whole["change"]) / whole["before"])


def row(setting: Setting, machine: str, title: str, build: str, culprit: Optional[str]) -> list[str]:
    trials = [trial(setting, build) for _ in range(TRIALS)]
    margin = f"{statistics.median(one.whole_margin for one in trials):.0%}"
    if culprit is None:
        alarms = sum(one.has_failed for one in trials)
        outcome = f"a false alarm in {alarms} of {TRIALS}"
        return [machine, title, outcome, margin, verdict(alarms <= TRIALS * MOST_FALSE_ALARMS)]
    caught = sum(one.has_failed and one.regressed == [culprit] for one in trials)
    size = statistics.median(one.shares[culprit] for one in trials)
    outcome = f"caught, and named alone, in {caught} of {TRIALS}; measured as {size:.1%}"
    return [machine, title, outcome, margin, verdict(caught >= TRIALS * FEWEST_CAUGHT)]


def gate() -> None:
    lua.build_all()
    tabulate(Setting([SHARK], WORK, lua.SCRIPT, "20"), "")


def tabulate(setting: Setting, how: str) -> None:
    rows = [row(setting, "Quiet", *case) for case in CASES]
    neighbours = [subprocess.Popen(["python3", "-c", NEIGHBOUR]) for _ in range(os.cpu_count() or 1)]
    try:
        rows += [row(setting, "A neighbour on each core", *case) for case in CASES]
    finally:
        for neighbour in neighbours:
            neighbour.kill()
            neighbour.wait()
    print_table(f"Verdicts of shark bench on Lua{how}", ["Machine", "Change", "Outcome", "Whole run ±", "Target"], rows)
