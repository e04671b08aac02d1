"""System Trace beside perf, on a million system calls."""

import time
from statistics import median

from harness import ROUNDS, SHARK, WORK, print_table, run, shark_json, verdict

JOB = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=500000"]
# perf needs tracefs mounted, so it gets a mount namespace of its own.
PERF = ["unshare", "--mount", "sh", "-c", 'mount -t tracefs nodev /sys/kernel/tracing 2>/dev/null; exec "$@"', "sh",
        "perf", "record", "-q", "-N", "-g", "-e", "raw_syscalls:sys_enter,raw_syscalls:sys_exit", "-o", "perf.data"]


def tracing() -> None:
    if not any(row["name"] == "tracefs" and row["status"] == "ok" for row in shark_json("doctor")["rows"]):
        print("\nSystem Trace was not measured: it needs root and tracefs.")
        return
    bare, ours, perfs, lost, counted = [], [], [], 0, []
    for _ in range(ROUNDS):
        bare.append(run(JOB).wall)
        ours.append(run([SHARK, "record", "--config", "system-trace", "-o", "a.shk", "--"] + JOB).wall)
        report = shark_json("report", "a.shk", "--view", "syscalls")
        lost += report["quality"]["lost"]
        counted.append(sum(row["count"] for row in report["rows"] if row["name"] in ("read", "write")))
        # The kernel releases Shark's tracepoints in the background, which must not hold perf up.
        time.sleep(2)
        perfs.append(run(PERF + ["--"] + JOB).wall)
    wall, peer = median(ours), median(perfs)
    size, peer_size = ((WORK / name).stat().st_size for name in ("a.shk", "perf.data"))
    with_stack = 1 - report["quality"]["no_stack"] / report["quality"]["samples"]
    for old in WORK.glob("perf.data*"):
        old.unlink()
    print_table(f"A million system calls ({median(bare):.2f} s bare)", ["Measure", "Shark", "perf", "Result"], [
        ["Wall time", f"{wall:.2f} s", f"{peer:.2f} s", f"{wall / peer:.2f} of it; 1 is {verdict(wall <= peer)}"],
        ["File size", f"{size / 1e6:.1f} MB", f"{peer_size / 1e6:.0f} MB",
         f"1/{peer_size / size:.0f}; 1/20 is {verdict(20 * size <= peer_size)}"],
        ["Events lost", f"{lost:,}", "", f"none is {verdict(lost == 0 and min(counted) >= 1_000_000)}"],
        ["Calls with a stack", f"{with_stack:.1%}", "", ""],
    ])
