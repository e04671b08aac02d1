"""How often shark bench raises a false alarm, and how often it names a step that grew."""

import json
import os
import subprocess
from typing import Any

from harness import ROOT, SHARK, WORK, print_table, run, verdict

TRIALS = int(os.environ.get("TRIALS", "40"))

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


def trial(after: str) -> tuple[bool, list[str]]:
    """Whether the gate failed, and the functions that were said to have changed."""
    command = [SHARK, "bench", "--runs", "10", "--fail-above", "2%", "--format", "json", "./before", after]
    outcome = subprocess.run(command, cwd=WORK, capture_output=True, text=True)
    if outcome.returncode not in (0, 1):
        raise RuntimeError(outcome.stderr)
    rows: list[Any] = json.loads(outcome.stdout)["rows"]
    changed = [f"{row['name']} {row['verdict']}" for row in rows if row["verdict"] in ("regressed", "improved")]
    return outcome.returncode == 1, changed


def false_alarms(title: str) -> list[str]:
    results = [trial("./same") for _ in range(TRIALS)]
    alarms = sum(failed or any(line.endswith("regressed") for line in changed) for failed, changed in results)
    return [title, f"a false alarm in {alarms} of {TRIALS}", f"at most 5% is {verdict(alarms <= TRIALS * 0.05)}"]


def gate() -> None:
    source = str(ROOT / "Tests" / "Programs" / "steps.c")
    for name, extra in [("before", 0), ("same", 0), ("grown", 25)]:
        run(["cc", "-O2", "-g", f"-DEXTRA={extra}", source, "-o", name])
    rows = [false_alarms("Identical builds")]
    neighbours = [subprocess.Popen(["python3", "-c", NEIGHBOUR]) for _ in range(os.cpu_count() or 1)]
    try:
        rows.append(false_alarms("Identical builds, a noisy neighbour on each core"))
    finally:
        for neighbour in neighbours:
            neighbour.kill()
            neighbour.wait()
    named = sum(trial("./grown")[1] == ["step3 regressed"] for _ in range(TRIALS))
    rows.append(["One step grew by 5% of the run", f"named alone in {named} of {TRIALS}",
                 f"90% is {verdict(named >= TRIALS * 0.9)}"])
    print_table("Verdicts of shark bench", ["Case", "Outcome", "Result"], rows)
