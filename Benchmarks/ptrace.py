"""The ptrace sampler, as an ordinary user under a seccomp filter like Docker's, and in the guest. It needs root."""

import json
import os
import random
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Iterator
from xml.etree import ElementTree

import gate
import lua
from harness import ROOT, ROUNDS, SHARK, WORK, WORKLOADS, jobs, open_folder, print_table, run, shark_json, verdict
from python import PEERS, PROGRAMS, PYTHON, USERS, folded, job_time, output_in

CONTAINER = ["./deny_perf", *USERS["a user"]]
RECORDER = ["./shark", "record", "-o", "a.shk", "--"]
RHYTHMS = [(mode, threads) for mode in ("free", "clock", "bursts") for threads in ("1", "16")]
MILLISECONDS = "20000"
GUEST_MILLISECONDS = "8000"
WAIT_CALLS = 100_000
SUITES = ["test_signal", "test_subprocess", "test_asyncio"]
NOT_PASSED = ("skipped", "failure", "error")
GATE_RUNS = os.environ.get("GATE_RUNS", "40")

MOST_POINTS = 3
FEWEST_WHOLE = 0.999
MOST_SLOWDOWN = 5


@contextmanager
def shared_folder() -> Iterator[Path]:
    with open_folder(*(WORKLOADS / job for job in ("compile.cpp", "stolen.py", "tables.py", "mixed.lua"))) as folder:
        sources = [PROGRAMS / f"{one}.c" for one in ("deny_perf", "rhythm", "undisturbed")] + [WORKLOADS / "stolen.c"]
        for source in sources:
            run(["cc", "-O2", "-g", "-fomit-frame-pointer", "-pthread", str(source), "-o", f"{folder}/{source.stem}"])
        yield folder


def share_row(place: str, mode: str, threads: str, session: Path, output: str) -> list[str]:
    truth: dict[str, float] = json.loads(output)
    stacks = folded(run([SHARK, "report", str(session), "--format", "folded", "--weight", "time"], True).output)
    seen = {name: sum(weight for frames, weight in stacks if name in frames) for name in truth}
    error = max(100 * abs(seen[name] / sum(seen.values()) - truth[name]) for name in truth)
    samples = shark_json("info", str(session))["samples"]
    return [place, f"Shares, {mode}, {threads} threads", f"{error:.1f} points off, in {samples:,} samples",
            verdict(error <= MOST_POINTS)]


def waits_row(place: str, session: Path, output: str) -> list[str]:
    stops = shark_json("info", str(session))["samples"]
    return [place, f"Faults in {WAIT_CALLS:,} waits", f"{int(output)}, with {stops:,} stops", verdict(int(output) == 0)]


def rows_in_container(folder: Path) -> list[list[str]]:
    place, session = "Container", folder / "a.shk"
    rows = []
    for mode, threads in RHYTHMS:
        output = output_in(folder, CONTAINER + RECORDER + ["./rhythm", mode, threads, MILLISECONDS])
        rows.append(share_row(place, mode, threads, session, output))
    rows.append(waits_row(place, session, output_in(folder, CONTAINER + RECORDER + ["./undisturbed", "waits",
                                                                                    str(WAIT_CALLS)])))
    output_in(folder, CONTAINER + RECORDER + [jobs()["clang"][0], "-O2", "-c", "compile.cpp", "-o", "/dev/null"])
    quality = shark_json("info", str(session))["quality"]
    whole = quality["whole"] / quality["samples"]
    return rows + [[place, "Whole stacks on clang", f"{whole:.2%}, {quality['joined']} joined",
                    verdict(whole >= FEWEST_WHOLE)]]


def rows_in_guest(folder: Path) -> list[list[str]]:
    record = "/bin/" + " ".join(USERS["a user"]) + " shark record -o"
    lines = ["sysctl kernel.perf_event_paranoid=3", f"{record} waits.shk -- undisturbed waits {WAIT_CALLS} >waits.txt"]
    lines += [f"{record} {mode}{threads}.shk -- rhythm {mode} {threads} {GUEST_MILLISECONDS} >{mode}{threads}.txt"
              for mode, threads in RHYTHMS]
    (folder / "guest.sh").write_text("\n".join(lines))
    # Emulated CPUs take turns, so a thread on a second one would stand still whenever the sampler runs.
    guest = ["GUEST_STEADY=1", "GUEST_CPUS=1", str(ROOT / "Scripts" / "run-in-guest")]
    output_in(folder, guest + ["guest.sh", "shark", "rhythm", "undisturbed", shutil.which("setpriv") or "setpriv"])
    rows = [share_row("Guest", mode, threads, folder / f"{mode}{threads}.shk",
                      (folder / f"{mode}{threads}.txt").read_text()) for mode, threads in RHYTHMS]
    return rows + [waits_row("Guest", folder / "waits.shk", (folder / "waits.txt").read_text())]


def truth() -> None:
    with shared_folder() as folder:
        rows = rows_in_container(folder) + rows_in_guest(folder)
    print_table("The ptrace sampler, against the truth", ["Place", "Measure", "Shark", "Target"], rows)


def slowdown() -> None:
    spy = ["./py-spy", "record", "--rate", "500", "--format", "raw", "-o", "a.txt"]
    generator = random.Random(1)
    rows = []
    with shared_folder() as folder:
        shutil.copy(PEERS / "py-spy", folder)
        native_jobs = [["./stolen", "4"], ["./stolen", "256"]]
        for job in native_jobs + [[PYTHON, "stolen.py", "4"], [PYTHON, "stolen.py", "32"], [PYTHON, "tables.py", "5"]]:
            tools: dict[str, list[str]] = {"bare": [], "Shark": RECORDER}
            if job not in native_jobs:
                tools |= {"py-spy": spy + ["--"], "py-spy --native": spy + ["--native", "--"]}
            rounds = [{name: job_time(output_in(folder, CONTAINER + tool + job))
                       for name, tool in generator.sample(list(tools.items()), len(tools))} for _ in range(ROUNDS)]
            costs = [median(100 * (one[name] / one["bare"] - 1) for one in rounds) for name in list(tools)[1:]]
            cells = [f"{cost:.1f}%" for cost in costs] + [""] * (3 - len(costs))
            rows.append([" ".join(job[-2:]), *cells, verdict(costs[0] <= MOST_SLOWDOWN and costs[0] == min(costs))])
    print_table("Slowdown at 500 Hz", ["Job", "Shark", "py-spy", "py-spy --native", "Target"], rows)


def outcomes(folder: Path, tool: list[str], suite: str) -> dict[str, str]:
    """What became of each test, by its name."""
    command = ["env", f"HOME={folder}", *CONTAINER, *tool, PYTHON, "-m", "test", "--junit-xml", "a.xml", suite]
    for old in folder.glob("a.*"):
        old.unlink()
    subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    cases = ElementTree.parse(folder / "a.xml").iter("testcase")
    return {case.get("name", ""): next((part.tag for part in case if part.tag in NOT_PASSED), "passed")
            for case in cases}


def suites() -> None:
    rows = []
    with shared_folder() as folder:
        for suite in SUITES:
            bare = outcomes(folder, [], suite)
            sampled = outcomes(folder, RECORDER, suite)
            differing = sorted(name for name in bare.keys() | sampled.keys() if bare.get(name) != sampled.get(name))
            passed = sum(outcome == "passed" for outcome in bare.values())
            rows.append([suite, f"{passed:,} of {len(bare):,}", f"{shark_json('info', f'{folder}/a.shk')['samples']:,}",
                         ", ".join(differing) or "none", verdict(passed > 0 and not differing)])
    print_table("CPython's tests under the ptrace sampler", ["Suite", "Pass bare", "Samples", "Differ", "Target"], rows)


def verdicts() -> None:
    lua.build_all()
    with shared_folder() as folder:
        for build in ["base"] + [name for _, name, _ in gate.CASES]:
            shutil.copy(WORK / build, folder)
        gate.tabulate(gate.Setting(CONTAINER + ["./shark"], folder, "mixed.lua", GATE_RUNS), ", with ptrace")
