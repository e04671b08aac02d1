"""System Trace beside perf and strace, on a million system calls; and probes beside bpftrace."""

import time
from statistics import median

from harness import ROUNDS, SHARK, WORK, WORKLOADS, build, print_table, run, shark_json, verdict

JOB = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=500000"]
# The peers need tracefs mounted, so they get a mount namespace of their own.
WITH_TRACEFS = ["unshare", "--mount", "sh", "-c",
                'mount -t tracefs nodev /sys/kernel/tracing 2>/dev/null; exec "$@"', "sh"]
PERF = WITH_TRACEFS + ["perf", "record", "-q", "-N", "-g", "-e", "raw_syscalls:sys_enter,raw_syscalls:sys_exit",
                       "-o", "perf.data"]
CALLS = 200_000
PACE = 50_000


def can_trace() -> bool:
    if any(row["name"] == "tracefs" and row["status"] == "ok" for row in shark_json("doctor")["rows"]):
        return True
    print("\nTracing was not measured: it needs root and tracefs.")
    return False


def tracing() -> None:
    if not can_trace():
        return
    views = []
    bare, ours, perfs, lost, counted = [], [], [], 0, []
    for _ in range(ROUNDS):
        bare.append(run(JOB).wall)
        ours.append(run([SHARK, "record", "--config", "system-trace", "-o", "a.shk", "--"] + JOB).wall)
        views.append(ours[-1] + run([SHARK, "report", "a.shk", "--view", "files"]).wall)
        report = shark_json("report", "a.shk", "--view", "syscalls")
        lost += report["quality"]["lost"]
        counted.append(sum(row["count"] for row in report["rows"] if row["name"] in ("read", "write")))
        # The kernel releases Shark's tracepoints in the background, which must not hold perf up.
        time.sleep(2)
        perfs.append(run(PERF + ["--"] + JOB).wall)
    files = {row["name"]: row for row in shark_json("report", "a.shk", "--view", "files")["rows"]}
    if files["/dev/null"]["bytes_written"] != 500_000 or files["/dev/zero"]["bytes_read"] != 500_000:
        raise RuntimeError("the files view has other bytes than dd moved")
    # One round is enough for a peer that takes this long.
    answer, strace = median(views), run(["strace", "-fyT", "-o", "strace.txt"] + JOB).wall
    (WORK / "strace.txt").unlink()
    wall, peer = median(ours), median(perfs)
    size, peer_size = ((WORK / name).stat().st_size for name in ("a.shk", "perf.data"))
    with_stack = 1 - report["quality"]["no_stack"] / report["quality"]["samples"]
    for old in WORK.glob("perf.data*"):
        old.unlink()
    print_table(f"A million system calls ({median(bare):.2f} s bare)", ["Measure", "Shark", "Peer", "Result"], [
        ["Wall time", f"{wall:.2f} s", f"{peer:.2f} s",
         f"{wall / peer:.2f} of it; 0.6 is {verdict(wall <= 0.6 * peer)}"],
        ["Until `--view files`, beside `strace -fyT`", f"{answer:.2f} s", f"{strace:.1f} s",
         f"{strace / answer:.1f} times sooner; 10 is {verdict(strace >= 10 * answer)}"],
        ["File size", f"{size / 1e6:.1f} MB", f"{peer_size / 1e6:.0f} MB",
         f"1/{peer_size / size:.0f}; 1/20 is {verdict(20 * size <= peer_size)}"],
        ["Events lost", f"{lost:,}", "", f"none is {verdict(lost == 0 and min(counted) >= 1_000_000)}"],
        ["Calls with a stack", f"{with_stack:.1%}", "", ""],
    ])


def probes() -> None:
    if not can_trace():
        return
    program = build(WORKLOADS / "paced.c")
    shark = [SHARK, "record", "--probe", "handle", "-o", "a.shk", "--", program]
    script = (f"uprobe:{program}:handle {{ @start[tid] = nsecs; }} "
              f"uretprobe:{program}:handle {{ @times = hist(nsecs - @start[tid]); delete(@start[tid]); }}")

    def cost(command: list[str]) -> float:
        lines = run(command, keeps_output=True).output.splitlines()
        return float(next(line for line in lines if line.isdigit()))

    ours, theirs, missing = [], [], 0
    for _ in range(ROUNDS):
        ours.append(cost(shark + [str(CALLS), "0"]))
        theirs.append(cost(WITH_TRACEFS + ["bpftrace", "-e", script, "-c", f"{program} {CALLS} 0"]))
        pace = 1e9 / cost(shark + [str(CALLS), str(PACE)])
        row = shark_json("report", "a.shk", "--view", "signposts")["rows"][0]
        missing += CALLS - row["count"] + row["unfinished"]
    own, peer = median(ours), median(theirs)
    print_table("A probed call", ["Measure", "Shark", "bpftrace", "Result"], [
        ["Cost", f"{own / 1e3:.2f} µs", f"{peer / 1e3:.2f} µs",
         f"{own / peer:.2f} times; 1.5 is {verdict(own <= 1.5 * peer)}"],
        [f"Calls lost at {pace:,.0f} a second", f"{missing:,} of {ROUNDS * CALLS:,}", "",
         f"none is {verdict(missing == 0 and pace >= 0.99 * PACE)}"],
    ])
