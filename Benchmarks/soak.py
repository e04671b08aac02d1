"""Runs every case for a long time, and then breaks recordings at random moments. It exits 1 on any fault."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from harness import SHARK, WORK, open_folder, print_table, shark_json
from soak_cases import Case, all_cases

SECONDS = int(os.environ.get("SOAK_SECONDS", "600"))
FAULT = "**fault**"


def start(case: Case, folder: Path, output: str = "a.shk", before: tuple[str, ...] = ()) -> subprocess.Popen[bytes]:
    """The target writes its ID into `pid`, and its count into `count`."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "disk").mkdir(parents=True)
    folder.chmod(0o777)
    with open(folder / "errors", "wb") as errors:
        return subprocess.Popen([*before, *case.shark, "record", *case.flags, "-o", output, "--", "sh", "-c",
                                 'echo $$ >pid; exec "$@" >count', "sh", *case.job], cwd=folder, stderr=errors)


def footprint(pid: int) -> tuple[float, int]:
    """Megabytes of private memory, and descriptors."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]) / 1000, len(os.listdir(f"/proc/{pid}/fd"))


def judge(case: Case, folder: Path, status: int, readings: list[tuple[float, int]]) -> list[str]:
    """A row of the table, after its name."""
    session = folder / "a.shk"
    count = int((folder / "count").read_text())
    info = shark_json("info", str(session))
    lost = info["quality"]["lost"] + sum(info["quality"]["anomalies"].values())
    first, _, last = readings
    kept = case.bytes_per_call * count * 2 / 3 / 1e6
    checks = [status == 0, last[0] <= first[0] * 1.1 + 4 + kept, last[1] <= first[1] + 16]
    found = []
    if case.sees_thread_per_call and not case.is_window:
        found.append(f"{info['threads']} threads")
        checks.append(info["threads"] >= count or lost > 0)
    if case.exact:
        calls = case.exact.read(session)
        found.append(f"{calls} calls")
        checks.append(calls == count or lost > 0)
    if case.witness:
        samples = case.witness.read(session)
        found.append(f"{samples} samples")
        checks.append(samples > 0)
    return [", ".join(f"{size:.0f}" for size, _ in readings), ", ".join(str(files) for _, files in readings),
            str(count), "; ".join(found), str(lost), "ok" if all(checks) else FAULT]


def soak(cases: dict[str, Case], home: Path) -> bool:
    recorders = {name: start(case, home / name) for name, case in cases.items()}
    readings: dict[str, list[tuple[float, int]]] = {name: [] for name in cases}
    for _ in range(3):
        time.sleep(SECONDS / 3)
        for name, recorder in recorders.items():
            readings[name].append(footprint(recorder.pid))
    for name in cases:
        (home / name / "stop").touch()
    rows = [[name] + judge(cases[name], home / name, recorder.wait(), readings[name])
            for name, recorder in recorders.items()]
    print_table(f"{SECONDS} s of new threads, processes, tasks and code",
                ["Case", "MB, after each third", "Descriptors", "Started", "Seen", "Anomalies", ""], rows)
    return all(row[-1] == "ok" for row in rows)


def wait_for_text(path: Path) -> str:
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline and not (path.exists() and path.read_text()):
        time.sleep(0.01)
    return path.read_text()


def survives(case: Case, accident: str, folder: Path) -> bool:
    """Whether the file opens, and a target that was not itself killed finishes its work."""
    # A small file system that only the recorder sees, and that is filled when there is a file `fill`.
    small = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=1m none disk; (until [ -e fill ]; do '
             'sleep 0.01; done; cat /dev/zero >disk/rest) & "$@"; cp disk/a.shk a.shk; wait', "sh")
    recorder = start(case, folder, "disk/a.shk", small) if accident == "disk" else start(case, folder)
    target = int(wait_for_text(folder / "pid"))
    time.sleep(random.uniform(0.1, 2))
    if accident == "disk":
        (folder / "fill").touch()
        time.sleep(2)
    else:
        os.kill(recorder.pid if accident == "recorder" else target, signal.SIGKILL)
    (folder / "stop").touch()
    recorder.wait(timeout=60)
    is_unharmed = accident == "target" or wait_for_text(folder / "count").strip().isdigit()
    # A window is only in memory until its end.
    if case.is_window and accident != "target":
        return is_unharmed
    return is_unharmed and subprocess.run([SHARK, "info", "a.shk"], cwd=folder, capture_output=True).returncode == 0


def main() -> None:
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    accidents = ["recorder", "target"] + (["disk"] if os.geteuid() == 0 else [])
    with open_folder() as home:
        cases = all_cases(home)
        if not set(sys.argv[1:]) <= set(cases):
            sys.exit(f"Choose from: {' '.join(cases)}")
        cases = {name: cases[name] for name in sys.argv[1:] or cases}
        is_steady = soak(cases, home)
        rows = [[name] + ["ok" if all(survives(case, accident, home / "accident") for _ in range(2)) else FAULT
                          for accident in accidents] for name, case in cases.items()]
    print_table("Killed, or full, twice each", ["Case", *accidents], rows)
    sys.exit(0 if is_steady and not any(FAULT in row for row in rows) else 1)


if __name__ == "__main__":
    main()
