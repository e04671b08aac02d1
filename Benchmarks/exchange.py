"""Reading perf's own files beside perf, and what continuous profiling costs."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from harness import (PERF_DWARF, ROOT, ROUNDS, SHARK, WORK, jobs, last_timed, print_table, run, shark_json, timed,
                     verdict)


def importing() -> None:
    rows = []
    for repeats in 1, 4:
        run(PERF_DWARF + ["-o", "perf.data", "--", "sh", "-c", f'for _ in $(seq {repeats}); do "$@"; done', "sh"]
            + jobs()["clang"])
        size = (WORK / "perf.data").stat().st_size
        ours = median(run(timed([SHARK, "report", "perf.data"])).wall for _ in range(ROUNDS))
        peak = last_timed()[2]
        theirs = median(run(timed(["perf", "report", "--stdio", "--no-inline"])).wall for _ in range(ROUNDS))
        rows.append([f"{size / 1e6:,.0f} MB, {shark_json('info', 'perf.data')['samples']:,} samples",
                     f"{ours:.2f} s, {peak / 1e6:.0f} MB", f"{theirs:.2f} s, {last_timed()[2] / 1e6:.0f} MB",
                     f"{theirs / ours:.1f}; 5 is {verdict(theirs / ours >= 5 and size > 300e6)}"])
    print_table("A report of perf.data", ["File", "Shark", "perf report", "Times as fast"], rows)


def usage(pid: int) -> tuple[float, int]:
    """CPU seconds so far, and resident bytes."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), int(fields[21]) * os.sysconf("SC_PAGESIZE")


def pushing() -> None:
    stand_in = [sys.executable, str(ROOT / "Tests" / "Programs" / "pyroscope.py"), "200"]
    with subprocess.Popen(stand_in, cwd=WORK, stderr=subprocess.DEVNULL) as server:
        time.sleep(1)
        loop = 'while :; do "$@"; done'
        command = [SHARK, "record", "--frequency", "99", "--every", "10s", "--spool", "spool", "--push",
                   "http://127.0.0.1:" + (WORK / "port").read_text(), "--", "sh", "-c", f"({loop}) & {loop}", "sh"]
        with subprocess.Popen(command + jobs()["python3"], cwd=WORK, env={**os.environ, "no_proxy": "*"}) as recorder:
            readings = []
            for _ in range(3):
                time.sleep(30)
                readings.append(usage(recorder.pid))
            run([SHARK, "control", "finish", "--pid", str(recorder.pid)])
        server.terminate()
    share = (readings[2][0] - readings[0][0]) / 60 / 2
    row = [str(len(list(WORK.glob("pushed-*")))), f"{share:.2%} of two cores; 1% is {verdict(share < 0.01)}",
           ", ".join(f"{size / 1e6:.1f} MB" for _, size in readings)]
    print_table("Pushing at 99 Hz, with two busy cores",
                ["Periods pushed", "Recorder's CPU", "Memory at 30, 60 and 90 s"], [row])
