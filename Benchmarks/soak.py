"""Runs every config for a long time, and then breaks recordings at random moments. It exits 1 on any fault."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from harness import SHARK, WORK, WORKLOADS, build, print_table, run, shark_json

SECONDS = int(os.environ.get("SOAK_SECONDS", "600"))
# These follow no threads, and have no file until they end, so nothing here applies to them.
WRITTEN_AT_THE_END = ["static-analysis", "instruction-count"]
# For a config that counts exactly: the flags of a report, and its row that has one event for each call of `work`.
EXACT = {
    "system-trace": (["--view", "syscalls"], "getpgrp", "count"),
    "malloc-trace": (["--weight", "count"], "work", "self"),
    "java-call-trace": (["--weight", "count"], "Churn.work", "self"),
}


def start(config: str, folder: Path, output: str = "a.shk", before: tuple[str, ...] = ()) -> subprocess.Popen[bytes]:
    """The target writes its ID into `pid`, and its count into `count`."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "disk").mkdir(parents=True)
    job = ["java", "-Xmx64m", "-cp", str(WORK), "Churn"] if config.startswith("java") else [str(WORK / "churn")]
    flags = ["--include", "Churn"] if config == "java-call-trace" else []
    with open(folder / "errors", "wb") as errors:
        return subprocess.Popen([*before, SHARK, "record", "--config", config, *flags, "-o", output, "--", "sh", "-c",
                                 'echo $$ >pid; exec "$@" >count', "sh", *job], cwd=folder, stderr=errors)


def footprint(pid: int) -> tuple[float, int]:
    """Megabytes of private memory, and descriptors."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]) / 1000, len(os.listdir(f"/proc/{pid}/fd"))


def soak(configs: list[str]) -> bool:
    recorders = {config: start(config, WORK / config) for config in configs}
    readings: dict[str, list[tuple[float, int]]] = {config: [] for config in configs}
    for _ in range(3):
        time.sleep(SECONDS / 3)
        for config, recorder in recorders.items():
            readings[config].append(footprint(recorder.pid))
    for config in configs:
        (WORK / config / "stop").touch()
    rows = []
    for config, recorder in recorders.items():
        status, path = recorder.wait(), f"{config}/a.shk"
        count, info = int((WORK / config / "count").read_text()), shark_json("info", path)
        lost = info["quality"]["lost"] + sum(info["quality"]["anomalies"].values())
        found = "" if config.endswith("window") else str(info["threads"])
        is_whole = not found or info["threads"] >= count or lost > 0
        if config in EXACT:
            flags, name, key = EXACT[config]
            seen = sum(row[key] for row in shark_json("report", path, *flags)["rows"] if row["name"] == name)
            found, is_whole = f"{found}; {seen} calls", is_whole and (seen == count or lost > 0)
        first, _, last = readings[config]
        is_good = status == 0 and is_whole and last[0] <= first[0] * 1.1 + 4 and last[1] <= first[1] + 16
        rows.append([config, ", ".join(f"{size:.0f}" for size, _ in readings[config]),
                     ", ".join(str(files) for _, files in readings[config]), str(count), found, str(lost),
                     "ok" if is_good else "**fault**"])
    print_table(f"{SECONDS} s of new threads and processes",
                ["Config", "MB, after each third", "Descriptors", "Started", "Threads seen", "Anomalies", ""], rows)
    return all(row[-1] == "ok" for row in rows)


def wait_for_text(path: Path) -> str:
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline and not (path.exists() and path.read_text()):
        time.sleep(0.01)
    return path.read_text()


def survives(config: str, accident: str) -> bool:
    """Whether the file opens, and a target that was not itself killed finishes its work."""
    folder = WORK / "accident"
    # A small file system that only the recorder sees, and that is filled when there is a file `fill`.
    small = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=1m none disk; (until [ -e fill ]; do '
             'sleep 0.01; done; cat /dev/zero >disk/rest) & "$@"; cp disk/a.shk a.shk; wait', "sh")
    recorder = start(config, folder, "disk/a.shk", small) if accident == "disk" else start(config, folder)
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
    if config.endswith("window") and accident != "target":
        return is_unharmed
    return is_unharmed and subprocess.run([SHARK, "info", "a.shk"], cwd=folder, capture_output=True).returncode == 0


def main() -> None:
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    build(WORKLOADS / "churn.c")
    offers = shark_json("list", "configs")["rows"]
    configs = sys.argv[1:] or [offer["name"] for offer in offers if offer["available"] and offer["source"] == "built in"
                               and offer["name"] not in WRITTEN_AT_THE_END]
    print("Left out:", ", ".join(offer["name"] for offer in offers if offer["name"] not in configs))
    if any(config.startswith("java") for config in configs):
        run(["javac", "-d", ".", str(WORKLOADS / "Churn.java")])
    is_steady = soak(configs)
    accidents = ["recorder", "target"] + (["disk"] if os.geteuid() == 0 else [])
    rows = [[config] + ["ok" if all(survives(config, accident) for _ in range(2)) else "**fault**"
                        for accident in accidents] for config in configs]
    print_table("Killed, or full, twice each", ["Config", *accidents], rows)
    sys.exit(0 if is_steady and not any("**fault**" in row for row in rows) else 1)


if __name__ == "__main__":
    main()
