"""How many stacks reach their root, beside perf and samply, and how many joins are wrong."""

import json
import re
import subprocess

from harness import (PERF_DWARF, PERF_RECORD, ROOT, SHARK, WORK, build, jobs, print_table, run, samply_obstacle,
                     shark_json, verdict)


def perf_share(recorder: list[str], job: list[str]) -> float:
    run(recorder + ["-o", "perf.data", "--"] + job)
    script = run(["perf", "script", "-F", "comm,ip,sym", "--no-inline", "--max-stack", "100000"], keeps_output=True)
    (WORK / "perf.data").unlink()
    samples = script.output.strip().split("\n\n")
    return sum(bool(re.search(r" _start$", sample, re.MULTILINE)) for sample in samples) / len(samples)


def samply_share(job: list[str]) -> float:
    """samply's file has no names, so a stack counts as whole where its root is at the program's entry point."""
    run(["samply", "record", "--save-only", "-r", "1000", "-o", "samply.json", "--"] + job)
    with open(job[0], "rb") as program:
        entry = int.from_bytes(program.read(32)[24:], "little")
    whole = count = 0
    for thread in json.loads((WORK / "samply.json").read_text())["threads"]:
        roots: list[int] = []
        for parent, frame in zip(thread["stackTable"]["prefix"], thread["stackTable"]["frame"]):
            roots.append(thread["frameTable"]["address"][frame] if parent is None else roots[parent])
        for stack in thread["samples"]["stack"]:
            count += 1
            # Its addresses count from the image's start, which for a fixed-address program is 0x400000.
            whole += stack is not None and any(0 <= roots[stack] + base - entry < 64 for base in (0, 0x400000))
    return whole / count


def whole() -> None:
    obstacle = samply_obstacle()
    rows = []
    for name, job in jobs().items():
        run([SHARK, "record", "-o", "a.shk", "--"] + job)
        quality = shark_json("info", "a.shk")["quality"]
        share, joined = quality["whole"] / quality["samples"], quality["joined"] / quality["samples"]
        perfs = [f"{perf_share(recorder, job):.1%}" for recorder in (PERF_RECORD + ["-g"], PERF_DWARF)]
        samply = f"not run: {obstacle}" if obstacle else f"{samply_share(job):.1%}"
        rows.append([name, f"{share:.1%} ({joined:.1%} joined)", *perfs, samply, verdict(share >= 0.99)])
    print_table("Stacks that reach their root", ["Job", "Shark", "perf -g", "perf dwarf,65528", "samply", "99%"], rows)


def joins() -> None:
    two_callers = build(ROOT / "Tests" / "Programs" / "two_callers.c")
    cases = [("clang", jobs()["clang"], 16384), ("clang", jobs()["clang"], 32768),
             ("python3", jobs()["python3"], 1024), ("two callers", [two_callers, "shallow", "8"], 16384)]
    rows = []
    for name, job, size in cases:
        command = [SHARK, "record", "-o", "a.shk", "--audit-joins", str(size), "--"] + job
        errors = subprocess.run(command, cwd=WORK, check=True, capture_output=True, text=True).stderr
        audit = next(line for line in errors.splitlines() if "join audit" in line)
        cut, joined, wrong = map(int, re.findall(r" (\d+) ", audit))
        rows.append([name, f"{size:,} bytes", f"{cut:,}", f"{joined:,}", f"{wrong:,}",
                     verdict(wrong <= joined / 100) if joined else "nothing was joined"])
    print_table("Joins against the truth", ["Job", "Cut at", "Stacks cut", "Joined", "Wrong", "At most 1%"], rows)
