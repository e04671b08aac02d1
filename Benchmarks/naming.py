"""Naming a profile of a binary with over 100 MB of DWARF, beside perf report --inline."""

import re
from statistics import median

from harness import PERF_DWARF, ROUNDS, SHARK, WORK, WORKLOADS, print_table, run, shark_json, verdict


def dwarf_bytes(path: str) -> int:
    sections = run(["size", "-A", path], keeps_output=True).output
    return sum(int(size) for size in re.findall(r"^\.debug_\S+ +(\d+)", sections, re.MULTILINE))


def build_large() -> int:
    """Links private copies of one unit until there is enough DWARF; `main` works in every fourth. Returns the count."""
    run(["g++", "-O2", "-g", "-fno-gnu-unique", "-c", str(WORKLOADS / "unit.cpp"), "-o", "unit.o"])
    run(["ld", "-r", "--force-group-allocation", "unit.o", "-o", "whole.o"])
    # The linker merges the copies' strings, so those do not add up.
    run(["objcopy", "--dump-section", ".debug_str=strings", "unit.o", "copy.o"])
    count = 105_000_000 // (dwarf_bytes("whole.o") - (WORK / "strings").stat().st_size) + 1
    for number in range(count):
        name = f"unit{number}"
        run(["objcopy", "--redefine-sym", f"unit={name}", "-G", name, "whole.o", f"{name}.o"])
    calls = "".join(f"int unit{number}(int); unit{number}(600); " for number in range(0, count, 4))
    (WORK / "main.c").write_text(f"int main(void) {{ {calls}return 0; }}\n")
    run(["gcc", "-O2", "-g", "main.c", *(f"unit{number}.o" for number in range(count)), "-lstdc++", "-o", "large"])
    return count


def naming() -> None:
    units = build_large()
    size = dwarf_bytes("large")
    if size < 100e6:
        raise RuntimeError("the binary has under 100 MB of DWARF")
    # A stripped copy is recorded, so that all of Shark's naming is in the measured time and none hides in recording.
    run(["strip", "large", "-o", "stripped"])
    run([SHARK, "record", "-o", "a.shk", "--", "./stripped"])
    ours = median(run([SHARK, "report", "a.shk", "--symbols", "large"]).wall for _ in range(ROUNDS))
    rows = shark_json("report", "a.shk", "--symbols", "large", "--granularity", "line")["rows"]
    own = [row for row in rows if row["library"] == "stripped"]
    if sum(row["self"] for row in own if row["line"]) < 0.8 * sum(row["self"] for row in own) or not own:
        raise RuntimeError("Shark found no lines")
    run(PERF_DWARF + ["-o", "perf.data", "--", "./large"])
    peer = run(["perf", "report", "--stdio", "--inline"]).wall
    samples = shark_json("info", "a.shk")["samples"]
    row = [f"{size / 1e6:.0f} MB in {units} units, {samples:,} samples", f"{ours:.2f} s", f"{peer:.1f} s",
           f"{peer / ours:.0f} times faster; 10 is {verdict(peer >= 10 * ours)}"]
    print_table("Naming a large binary", ["DWARF", "Shark", "perf report --inline", "Result"], [row])
