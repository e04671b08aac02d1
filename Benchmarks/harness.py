"""Runs and measures commands, and prints the results as Markdown tables."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Optional

ROOT = Path(__file__).resolve().parent.parent
WORKLOADS = ROOT / "Benchmarks" / "Workloads"
WORK = ROOT / ".build" / "bench"
SHARK = os.environ.get("SHARK", str(ROOT / ".build" / "release" / "shark"))
ROUNDS = int(os.environ.get("ROUNDS", "5"))

PERF_RECORD = ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "1000"]
PERF_DWARF = PERF_RECORD + ["-m", "4096", "--call-graph", "dwarf,65528"]


@dataclass
class Usage:
    """What a command and its children used."""

    wall: float
    cpu: float
    output: str


def run(command: list[str], keeps_output: bool = False) -> Usage:
    """A command that fails is an error, never a result."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.monotonic()
        process = subprocess.Popen(command, cwd=WORK, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            raise RuntimeError(f"{' '.join(command)} failed: {errors.read().decode(errors='replace').strip()}")
        text = output.read().decode(errors="replace") if keeps_output else ""
        return Usage(wall, usage.ru_utime + usage.ru_stime, text)


def shark_json(*arguments: str) -> Any:
    return json.loads(run([SHARK, *arguments, "--format", "json"], keeps_output=True).output)


def build(source: Path) -> str:
    program = str(WORK / source.stem)
    run(["cc", "-O2", "-g", "-fomit-frame-pointer", str(source), "-o", program])
    return program


def timed(job: list[str]) -> list[str]:
    """The job, under a small program that notes what it alone used; see `last_timed`."""
    return [str(WORK / "timed"), "times"] + job


def last_timed() -> tuple[float, float, int]:
    """Wall seconds, CPU seconds and peak bytes. A direct child of Python would inherit Python's peak."""
    wall, cpu, peak = (WORK / "times").read_text().split()
    return float(wall), float(cpu), int(peak) * 1024


def jobs() -> dict[str, list[str]]:
    """The two real programs. The compiler is the Swift toolchain's."""
    compiler = Path(shutil.which("swift") or "swift").resolve().parent / "clang++"
    return {
        "python3": [sys.executable, str(WORKLOADS / "script.py")],
        "clang": [str(compiler), "-O2", "-c", str(WORKLOADS / "compile.cpp"), "-o", "/dev/null"],
    }


def samply_obstacle() -> Optional[str]:
    """Why samply cannot be measured here, if it cannot."""
    if shutil.which("samply") is None:
        return "not installed"
    try:
        run(["samply", "record", "--save-only", "-o", "samply.json", "true"])
    except RuntimeError:
        return "it quits on this machine"
    return None


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def print_table(title: str, headings: list[str], rows: list[list[str]]) -> None:
    print(f"\n### {title}\n")
    for row in [headings, ["---"] * len(headings), *rows]:
        print("| " + " | ".join(row) + " |", flush=True)


@contextmanager
def open_folder(*files: Path) -> Iterator[Path]:
    """With Shark and these files, where an ordinary user can reach them."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        for file in Path(SHARK), *files:
            shutil.copy(file, name)
        yield Path(name)
