"""The page beside `shark report`, on a million samples and on a trace of a million events."""

import json
from statistics import median

from harness import ROOT, ROUNDS, SHARK, WORKLOADS, build, print_table, run, shark_json, verdict
from tracing import JOB

STOPWATCH = [str(ROOT / ".build" / "playwright" / "bin" / "python"), str(ROOT / "Tests" / "Browser" / "stopwatch.py")]


def viewer() -> None:
    run([SHARK, "record", "-o", "samples.shk", "--interval", "30us", "--stack-bytes", "2048", "--limit", "1000000",
         "--", build(WORKLOADS / "paths.c")])
    run([SHARK, "record", "-o", "trace.shk", "--config", "system-trace", "--"] + JOB)
    rows = []
    for file in "samples.shk", "trace.shk":
        stacks = run([SHARK, "report", file, "--format", "folded"], keeps_output=True).output.count("\n")
        name = f"{shark_json('info', file)['samples']:,} events, {stacks:,} stacks"
        report = median(run([SHARK, "report", file]).wall for _ in range(ROUNDS))
        rounds = [json.loads(run(STOPWATCH + [SHARK, file], keeps_output=True).output)["seconds"]
                  for _ in range(ROUNDS)]
        for action in rounds[0]:
            time, target = median(times[action] for times in rounds), 3 if action == "First view" else 1
            rows.append([name, action, f"{time:.3f} s", f"{report:.3f} s",
                         f"{time / report:.2f}; {target} is {verdict(time / report <= target)}"])
    print_table("The viewer", ["Session", "Action", "Page", "shark report", "Ratio"], rows)
