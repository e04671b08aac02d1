"""Time Profile beside perf and samply: waiting, size, recorder CPU time, slowdown, losses and memory."""

import os
import random
import shlex
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles
from typing import Callable

from harness import (PERF_DWARF, PERF_RECORD, ROOT, ROUNDS, SHARK, WORK, WORKLOADS, build, jobs, last_timed,
                     print_table, run, samply_obstacle, shark_json, timed, verdict)


@dataclass
class Trial:
    """One recording. `added` is the wall time around the job, and `recorder_cpu` the CPU time beside it."""

    job: float
    added: float
    recorder_cpu: float
    size: int


def record(recorder: list[str], file: str, job: list[str]) -> Trial:
    for old in WORK.glob(file + "*"):
        old.unlink()
    whole = run((recorder + ["-o", file, "--"] if recorder else []) + timed(job))
    wall, cpu, _ = last_timed()
    return Trial(wall, whole.wall - wall, whole.cpu - cpu, (WORK / file).stat().st_size if recorder else 0)


def costs() -> None:
    obstacle = samply_obstacle()
    rows = []
    for name, job in jobs().items():
        ours, perfs, samplys = [], [], []
        for _ in range(ROUNDS):
            ours.append(record([SHARK, "record"], "a.shk", job))
            ours[-1].added += run([SHARK, "report", "a.shk"]).wall
            perfs.append(record(PERF_DWARF, "perf.data", job))
            perfs[-1].added += run(["perf", "report", "--stdio"] + (["--no-inline"] if name == "clang" else [])).wall
            if obstacle is None:
                samplys.append(record(["samply", "record", "--save-only", "-r", "1000"], "samply.json", job))
        wait, perf_wait = (median(trial.added for trial in trials) for trials in (ours, perfs))
        size, perf_size = (median(trial.size for trial in trials) for trials in (ours, perfs))
        cpu = median(trial.recorder_cpu for trial in ours)
        label = f"{name}, {median(trial.job for trial in ours):.1f} s"
        rows.append([label, "Wait for the report", f"{wait:.3f} s", f"perf {perf_wait:.2f} s",
                     f"{perf_wait / wait:.0f} times less; 10 is {verdict(perf_wait >= 10 * wait)}"])
        rows.append([label, "File size", f"{size / 1e3:.0f} kB", f"perf {perf_size / 1e6:.0f} MB",
                     f"1/{perf_size / size:.0f}; 1/800 is {verdict(perf_size >= 800 * size)}"])
        perf_cpu = median(trial.recorder_cpu for trial in perfs)
        target = f"; 0.5 is {verdict(cpu <= perf_cpu / 2)}" if name == "clang" else ""
        rows.append([label, "Recorder CPU time", f"{cpu:.2f} s", f"perf {perf_cpu:.2f} s",
                     f"{cpu / perf_cpu:.2f}{target}"])
        if samplys:
            peer = median(trial.recorder_cpu for trial in samplys)
            rows.append([label, "Recorder CPU time", f"{cpu:.2f} s", f"samply {peer:.2f} s", verdict(cpu <= peer)])
        else:
            rows.append([label, "Recorder CPU time", f"{cpu:.2f} s", "samply", f"not run: {obstacle}"])
    (WORK / "perf.data").unlink()
    print_table("Cost of a recording", ["Job", "Measure", "Shark", "Peer", "Result"], rows)


def slowdown() -> None:
    recorders: dict[str, list[str]] = {"bare": [], "shark": [SHARK, "record"], "perf": PERF_RECORD + ["-g"]}
    stolen = build(WORKLOADS / "stolen.c")
    generator = random.Random(1)
    rows = []
    probes = {f"time taken from a loop, {depth} KiB of stack": [stolen, str(depth)] for depth in (8, 100)}
    for name, job in {**jobs(), **probes}.items():
        rounds = []
        for _ in range(2 * ROUNDS):
            result = {}
            for tool, recorder in generator.sample(list(recorders.items()), len(recorders)):
                if name in probes:
                    command = (recorder + ["-o", "slow.data", "--"] if recorder else []) + job
                    result[tool] = 1 / (1 - float(run(command, keeps_output=True).output))
                else:
                    result[tool] = record(recorder, "slow.data", job).job
            rounds.append(result)
        ours, perfs = ([100 * (one[tool] / one["bare"] - 1) for one in rounds] for tool in ("shark", "perf"))
        low, middle, high = quantiles([shark - perf for shark, perf in zip(ours, perfs)], n=4)
        outcome = "met" if high <= 1 else "**missed**" if low > 1 else "within the noise"
        rows.append([name, f"{median(ours):.1f}%", f"{median(perfs):.1f}%",
                     f"{middle:+.1f} ({low:+.1f} to {high:+.1f})", outcome])
    print_table("Slowdown of the target", ["Job", "Shark", "perf record -g", "Points (quartiles)", "Within 1"], rows)


def losses() -> None:
    busy = " & ".join([shlex.join(jobs()["clang"])] * (os.cpu_count() or 1)) + "; wait"
    users: dict[str, list[str]] = {"this user": []}
    if os.geteuid() == 0:
        users = {"root": [], "ordinary user": ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]}
    rows = []
    for name, prefix in users.items():
        with tempfile.TemporaryDirectory() as folder:
            os.chmod(folder, 0o777)
            source = shutil.copy(WORKLOADS / "compile.cpp", folder)
            script = busy.replace(str(WORKLOADS / "compile.cpp"), source)
            run(prefix + [shutil.copy(SHARK, folder), "record", "-o", f"{folder}/a.shk", "--", "sh", "-c", script])
            quality = shark_json("info", f"{folder}/a.shk")["quality"]
            rows.append([name, f"{quality['samples']:,}", f"{quality['lost']:,}", verdict(quality["lost"] == 0)])
    print_table("Losses, with a compile on every core", ["As", "Samples", "Lost", "None"], rows)


def peak_memory(arguments: list[str]) -> float:
    """The recorder's own peak, in MB. The kernel's figure for a finished command includes its children."""
    recorder = subprocess.Popen([SHARK, "record", "-o", "a.shk"] + arguments, cwd=WORK, stderr=subprocess.DEVNULL)
    peak = 0
    while recorder.poll() is None:
        lines = Path(f"/proc/{recorder.pid}/status").read_text().splitlines()
        peak = max([peak] + [int(line.split()[1]) for line in lines if line.startswith("VmHWM")])
        time.sleep(0.005)
    if recorder.returncode != 0:
        raise RuntimeError("shark record failed")
    return peak * 1024 / 1e6


def memory() -> None:
    shares = build(ROOT / "Tests" / "Programs" / "shares.c")
    python = jobs()["python3"]
    forks = build(ROOT / "Tests" / "Programs" / "forks.c")
    cases: dict[str, Callable[[int], list[str]]] = {
        "three functions": lambda scale: ["--", shares, str(30 * scale)],
        "python3": lambda scale: ["--", *python, str(scale)],
        "--window 1s, short processes": lambda scale: ["--window", "1s", "--", forks, str(900 * scale), "2000"],
    }
    rows = []
    for name, arguments in cases.items():
        short, long = peak_memory(arguments(1)), peak_memory(arguments(10))
        rows.append([name, f"{short:.1f} MB", f"{long:.1f} MB", f"{100 * (long / short - 1):+.0f}%"])
    print_table("Peak memory of the recorder", ["Job", "Short", "10 times as long", "Change"], rows)
