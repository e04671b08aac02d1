"""Malloc Trace beside heaptrack: the whole command's time, and the recorder's memory."""

import re
import signal
import subprocess
import time
from statistics import median

from harness import ROOT, ROUNDS, SHARK, WORK, build, jobs, print_table, run, shark_json, verdict
from recording import peak_memory


def heap() -> None:
    program = build(ROOT / "Tests" / "Programs" / "heap.c")
    cases = {
        "3,000,000 pairs": [program, "pairs", "3000000"],
        "The same, on four threads": [program, "pairs", "750000", "4"],
        "python3, PYTHONMALLOC=malloc": jobs()["python3"],
        "clang": jobs()["clang"],
    }
    rows = []
    for name, job in cases.items():
        prefix = ["env", "PYTHONMALLOC=malloc", "PYTHONHASHSEED=0"]
        bare, ours, theirs = [], [], []
        for _ in range(ROUNDS):
            bare.append(run(prefix + job).wall)
            ours.append(run(prefix + [SHARK, "record", "--config", "malloc-trace", "-o", "a.shk", "--"] + job).wall)
            theirs.append(run(prefix + ["heaptrack", "-o", "heaptrack"] + job).wall)
        file = next(WORK.glob("heaptrack.*"))
        summary = run(["heaptrack_print", "-p0", "-a0", "-T0", str(file)], keeps_output=True).output
        their_count = int(re.findall(r"^calls to allocation functions: (\d+)", summary, re.MULTILINE)[0])
        count, ratio = shark_json("info", "a.shk")["samples"], median(ours) / median(theirs)
        rows.append([name, f"{median(bare):.2f} s", f"{median(ours):.2f} s", f"{median(theirs):.2f} s",
                     f"{ratio:.2f}; 1 is {verdict(ratio <= 1)}, 0.5 is {verdict(ratio <= 0.5)}",
                     f"{count:,} and {their_count:,}"])
    print_table("Malloc Trace", ["Job", "Bare", "Shark", "heaptrack", "Ratio", "Allocations counted"], rows)
    peaks = [peak_memory(["--config", "malloc-trace", "--", program, "pairs", str(n)]) for n in (3_000_000, 30_000_000)]
    print_table("Peak memory of the recorder", ["3,000,000 pairs", "30,000,000"],
                [[f"{peak:.0f} MB" for peak in peaks]])


def flood() -> None:
    program = build(ROOT / "Tests" / "Programs" / "heap.c")
    peak = peak_memory(["--config", "malloc-trace", "--window", "2s", "--", program, "pairs", "60000000"])
    print_table("Malloc Trace of a flood, with --window 2s",
                ["Allocations in the window", "Peak memory", "Under 250 MB"],
                [[f"{shark_json('info', 'a.shk')['samples']:,}", f"{peak:.0f} MB", verdict(peak < 250)]])


def copy_plugins(count: int) -> None:
    """Each copy gets a build ID of its own, so that nothing can take two for the same library."""
    mark = bytes.fromhex("5ca1ab1e" * 4)
    run(["cc", "-O2", "-shared", "-fPIC", f"-Wl,--build-id=0x{mark.hex()}00000000",
         str(ROOT / "Tests" / "Programs" / "plugin.c"), "-o", "plugin.so"])
    image = (WORK / "plugin.so").read_bytes()
    for index in range(count):
        (WORK / f"plugin{index}.so").write_bytes(image.replace(mark + bytes(4), mark + index.to_bytes(4, "big")))


def time_to_terminate(record: list[str], job: list[str]) -> float:
    """From SIGTERM to Shark's exit. The signal comes as the last library is loaded, when Shark is most behind."""
    loaded = WORK / "loaded"
    loaded.unlink(missing_ok=True)
    recorder = subprocess.Popen(record + job + ["touch=loaded", "await=never"], cwd=WORK, stderr=subprocess.DEVNULL)
    while not loaded.exists():
        if recorder.poll() is not None:
            raise RuntimeError(f"{' '.join(job)} ended before it had loaded its libraries")
        time.sleep(0.001)
    start = time.monotonic()
    recorder.send_signal(signal.SIGTERM)
    recorder.wait()
    return time.monotonic() - start


def libraries() -> None:
    counts = (125, 500, 2000)
    program = build(ROOT / "Tests" / "Programs" / "confined.c")
    copy_plugins(max(counts))
    record = [SHARK, "record", "--config", "malloc-trace", "-o", "a.shk", "--"]
    rows = []
    for count in counts:
        job = [program, f"load-many={count}"]
        bare = median(run(job).wall for _ in range(ROUNDS))
        traced = median(run(record + job).wall for _ in range(ROUNDS))
        found = shark_json("report", "a.shk", "--weight", "count", "--only", "allocate")["total"]
        if found != count:
            raise RuntimeError(f"the trace has the allocations of {found} of {count} libraries")
        ending = max(time_to_terminate(record, job) for _ in range(ROUNDS))
        rows.append([f"{count:,}", f"{bare:.2f} s", f"{traced:.2f} s", f"{(traced - bare) / count * 1000:.2f} ms",
                     f"{ending:.2f} s; 2 s is {verdict(ending <= 2)}"])
    print_table("Malloc Trace of a program that opens libraries",
                ["Libraries", "Bare", "Shark", "Added for each", "From SIGTERM to exit, at most"], rows)
