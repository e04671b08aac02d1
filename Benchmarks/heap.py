"""Malloc Trace beside heaptrack: the whole command's time, and the recorder's memory."""

import re
from statistics import median

from harness import ROOT, ROUNDS, SHARK, WORK, build, jobs, print_table, run, shark_json, verdict
from recording import peak_memory


def heap() -> None:
    program = build(ROOT / "Tests" / "Programs" / "heap.c")
    cases = {
        "3,000,000 pairs": [program, "pairs", "3000000"],
        "The same, on four threads": [program, "pairs", "750000", "4"],
        "python3, PYTHONMALLOC=malloc": jobs()["python3"],
        "clang": jobs()["clang"],
    }
    rows = []
    for name, job in cases.items():
        prefix = ["env", "PYTHONMALLOC=malloc", "PYTHONHASHSEED=0"]
        bare, ours, theirs = [], [], []
        for _ in range(ROUNDS):
            bare.append(run(prefix + job).wall)
            ours.append(run(prefix + [SHARK, "record", "--config", "malloc-trace", "-o", "a.shk", "--"] + job).wall)
            theirs.append(run(prefix + ["heaptrack", "-o", "heaptrack"] + job).wall)
        file = next(WORK.glob("heaptrack.*"))
        summary = run(["heaptrack_print", "-p0", "-a0", "-T0", str(file)], keeps_output=True).output
        their_count = int(re.findall(r"^calls to allocation functions: (\d+)", summary, re.MULTILINE)[0])
        count, ratio = shark_json("info", "a.shk")["samples"], median(ours) / median(theirs)
        rows.append([name, f"{median(bare):.2f} s", f"{median(ours):.2f} s", f"{median(theirs):.2f} s",
                     f"{ratio:.2f}; 1 is {verdict(ratio <= 1)}, 0.5 is {verdict(ratio <= 0.5)}",
                     f"{count:,} and {their_count:,}"])
    print_table("Malloc Trace", ["Job", "Bare", "Shark", "heaptrack", "Ratio", "Allocations counted"], rows)
    peaks = [peak_memory(["--config", "malloc-trace", "--", program, "pairs", str(n)]) for n in (3_000_000, 30_000_000)]
    print_table("Peak memory of the recorder", ["3,000,000 pairs", "30,000,000"],
                [[f"{peak:.0f} MB" for peak in peaks]])
