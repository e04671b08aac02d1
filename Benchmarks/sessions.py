"""Sessions of 3 to 100 million events. BASELINE names a build of Shark that loads them whole, to compare with."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Callable

from harness import ROUNDS, SHARK, WORK, WORKLOADS, jobs, last_timed, print_table, run, shark_json, timed, verdict
from viewer import STOPWATCH

BASELINE = os.environ.get("BASELINE")
MILLION = 1_000_000
# In millions of events, each with the most memory that a command may take.
SMALL, MIDDLE, LARGE = 3, 10, 100
MOST_BYTES = {SMALL: 150e6, LARGE: 500e6}
MOST_VIEWER_BYTES = MOST_MERGE_BYTES = 500e6
RECORDINGS = 500
GROUPED = "SELECT function, thread, count(*), sum(weight) FROM events GROUP BY 1, 2"


def write_trace(millions: int) -> None:
    run([SHARK, "record", "-o", "a.shk", "--config", "system-trace", "--",
         "dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={millions * MILLION // 2}"])


def write_malloc_trace(millions: int) -> None:
    run(["env", "PYTHONMALLOC=malloc", SHARK, "record", "-o", "a.shk", "--config", "malloc-trace",
         "--limit", str(millions * MILLION), "--", *jobs()["python3"], "100"])


def write_time_profile(millions: int) -> None:
    """A million samples of clang, merged with themselves: recording 100 million would take hours."""
    if not (WORK / "million.shk").exists():
        run([SHARK, "record", "-o", "million.shk", "--interval", "100us", "--limit", str(MILLION), "--",
             "sh", "-c", 'while "$@"; do :; done', "sh", *jobs()["clang"]])
        run([SHARK, "merge", "million.shk", "million.shk", "-o", "two.shk"])
    run([SHARK, "merge", *["two.shk"] * (millions // 2), *["million.shk"] * (millions % 2), "-o", "a.shk"])


KINDS: dict[str, Callable[[int], None]] = {
    "System trace": write_trace, "Malloc trace": write_malloc_trace, "Time profile": write_time_profile,
}


def cost(arguments: list[str], shark: str = SHARK, rounds: int = ROUNDS) -> tuple[float, int]:
    """The median wall time, and the peak memory."""
    walls = [run(timed([shark, *arguments])).wall for _ in range(rounds)]
    return median(walls), last_timed()[2]


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def memory(millions: int) -> list[str]:
    commands = [["info", "a.shk"], ["report", "a.shk"], ["diff", "a.shk", "a.shk"], ["merge", "a.shk", "-o", "b.shk"]]
    peaks = [cost(command, rounds=1)[1] for command in commands]
    most = MOST_BYTES[millions]
    return [f"info, report, diff and merge of {millions} million", ", ".join(map(megabytes, peaks)), "",
            f"{megabytes(most)} is {verdict(max(peaks) < most)}"]


def beside_baseline(measure: str, arguments: list[str], factor: int, rounds: int = ROUNDS) -> list[str]:
    wall = cost(arguments, rounds=rounds)[0]
    if BASELINE is None:
        return [measure, f"{wall:.2f} s", "", ""]
    old = cost(arguments, BASELINE, rounds=1)[0]
    return [measure, f"{wall:.2f} s", f"{old:.2f} s",
            f"1/{old / wall:.1f}; 1/{factor} is {verdict(wall * factor <= old)}"]


def grouped_query() -> list[str]:
    heavy, heavy_peak = cost(["report", "a.shk"])
    wall, peak = cost(["query", "a.shk", GROUPED])
    return [f"A grouped query of {MIDDLE} million", f"{wall:.2f} s, {megabytes(peak)}", "",
            f"{wall / heavy:.1f} times the heavy view's time and {peak / heavy_peak:.1f} times its memory; "
            f"3 is {verdict(wall <= 3 * heavy)}"]


def viewing() -> list[str]:
    def browse(shark: str) -> tuple[float, float, float]:
        rounds = [json.loads(run(STOPWATCH + [shark, "a.shk"], keeps_output=True).output) for _ in range(ROUNDS)]
        first, zoom = (median(one["seconds"][action] for one in rounds) for action in ("First view", "Zoom"))
        return first, zoom, max(one["peak"] for one in rounds)

    results = [browse(shark) for shark in (SHARK, BASELINE) if shark]
    cells = [f"{first:.2f} s, {zoom:.2f} s, {megabytes(peak)}" for first, zoom, peak in results]
    result = f"{megabytes(MOST_VIEWER_BYTES)} is {verdict(results[0][2] < MOST_VIEWER_BYTES)}"
    if BASELINE:
        result += f"; no slower is {verdict(all(new <= old for new, old in zip(*results)))}"
    return [f"The viewer on {MIDDLE} million: first view, zoom, memory", cells[0], "".join(cells[1:]), result]


def scope() -> list[str]:
    middle = shark_json("info", "a.shk")["runs"][0]["duration"] // 2
    narrow = ["report", "a.shk", "--from", f"{middle}ns", "--to", f"{middle + 10 * MILLION}ns"]
    if shark_json(*narrow)["total"] == 0:
        raise RuntimeError("the scope holds no events")
    whole, part = cost(["report", "a.shk"], rounds=1)[0], cost(narrow)[0]
    return [f"A 10 ms scope of {LARGE} million", f"{part:.3f} s", "",
            f"1/{whole / part:.0f} of the whole report's {whole:.1f} s; 1/50 is {verdict(50 * part <= whole)}"]


def sessions() -> None:
    for kind, write in KINDS.items():
        write(SMALL)
        rows = [memory(SMALL)]
        if write is write_trace:
            listing = ["report", "a.shk", "--view", "trace", "--format", "csv"]
            rows.append(beside_baseline(f"The trace view of {SMALL} million, as CSV", listing, factor=10, rounds=1))
        write(MIDDLE)
        rows.append(beside_baseline(f"The heavy view of {MIDDLE} million", ["report", "a.shk"], factor=3))
        rows += [grouped_query(), viewing()]
        write(LARGE)
        rows += [memory(LARGE), scope()]
        count = shark_json("info", "a.shk")["samples"]
        print_table(f"{kind} (the largest has {count:,} events)", ["Measure", "Shark", "Baseline", "Result"], rows)


def merging() -> None:
    job = [jobs()["clang"][0], "-fsyntax-only", str(WORKLOADS / "unit.cpp")]
    files = [f"run-{number}.shk" for number in range(RECORDINGS)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda file: run([SHARK, "record", "-o", file, "--interval", "250us", "--", *job]), files))
    samples = sum(shark_json("info", file)["samples"] for file in files)
    rows = []
    for name, shark in ("Baseline", BASELINE), ("Shark", SHARK):
        if shark:
            wall, peak = cost(["merge", *files, "-o", "all.shk"], shark, rounds=1)
            rows.append([name, f"{wall:.1f} s", megabytes(peak), megabytes((WORK / "all.shk").stat().st_size), ""])
    rows[-1][-1] = f"{megabytes(MOST_MERGE_BYTES)} is {verdict(peak < MOST_MERGE_BYTES)}"
    if shark_json("report", "all.shk", "--weight", "count", "--top", "1")["total"] != samples:
        raise RuntimeError("the merged session lacks samples")
    wall, peak = cost(["report", "all.shk"], rounds=1)
    rows.append(["A report of the result", f"{wall:.1f} s", megabytes(peak), "", ""])
    print_table(f"Merging {RECORDINGS} recordings of clang ({samples:,} samples)",
                ["Run", "Wall time", "Peak memory", "File", "Result"], rows)
