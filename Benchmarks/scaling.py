"""What ten times the input costs, for each way in which a profile can grow and each command that reads one."""

from typing import Callable, Iterator

from harness import SHARK, WORK, last_timed, print_table, run, timed, verdict

# A process, a thread, and a stack from its leaf. A frame is a function and a library.
Sample = tuple[int, int, list[tuple[str, str]]]
MAIN = ("main", "job")
HOT = ("hot", "job")
# Sorting and caches add to a factor of 10. A quadratic cost gives 100.
MOST = 20
# A time under this is mostly that of starting.
LEAST_SECONDS = 0.01


def shapes(scale: int) -> dict[str, Iterator[Sample]]:
    many = range(1, 5000 * scale)
    return {
        "Samples": ((1, 1, [(f"f{n % 50}", "job"), HOT, MAIN]) for n in range(30_000 * scale)),
        "Threads": ((1, n, [HOT, MAIN]) for n in many),
        "Processes": ((n, n, [HOT, MAIN]) for n in many),
        "Callees of one function": ((1, 1, [(f"f{n}", "job"), HOT, MAIN]) for n in many),
        "Callers of one function": ((1, 1, [HOT, (f"f{n}", "job"), MAIN]) for n in many),
        "Libraries": ((1, 1, [("init", f"lib{n}.so"), HOT, MAIN]) for n in many),
        "Depth": ((1, 1, [HOT] + [(f"f{n}", "job") for n in many] + [MAIN]) for _ in range(3)),
        "Recursion": ((1, 1, [HOT for _ in many] + [MAIN]) for _ in range(3)),
        "Length of names": ((1, 1, [(f"f{n}" + "x" * 5000 * scale, "job"), HOT, MAIN]) for n in range(200)),
    }


COMMANDS = [
    "import a.txt -o a.shk", "info a.shk", "merge a.shk a.shk -o b.shk", "merge a.shk a.shk --combine -o b.shk",
    "diff a.shk a.shk --format json", "diff a.shk a.shk --view tree",
    *(f"export a.shk --format {name} -o out" for name in ("pprof", "firefox", "perfetto")),
    *(f"report a.shk --format {name}" for name in ("text", "json", "folded", "svg", "html")),
    *(f"report a.shk --view {name}"
      for name in ("tree", "callers hot", "processes", "threads", "libraries", "samples", "chart", "advice")),
    "report a.shk --view timeline --format svg", "report a.shk --view chart --by thread --format svg",
    "report a.shk --view tree --format csv", "report a.shk --by thread --format json",
    "report a.shk --granularity address", "report a.shk --flatten-recursion --hide /^f1/ --focus hot",
]


def write(samples: Iterator[Sample]) -> None:
    """As `perf script` prints them."""
    addresses: dict[tuple[str, str], int] = {}
    with open(WORK / "a.txt", "w") as file:
        for index, (pid, tid, stack) in enumerate(samples):
            file.write(f"job{tid} {pid}/{tid} [000] {1 + index / 1000:.6f}: 1000000 cpu-clock:\n")
            for frame in stack:
                address = addresses.setdefault(frame, 0x1000 + 16 * len(addresses))
                file.write(f"\t{address:x} {frame[0]}+0x1 (/opt/{frame[1]})\n")
            file.write("\n")


def cost(command: str) -> tuple[float, int]:
    """The lesser CPU time of two runs, and the peak memory."""
    costs = []
    for _ in range(2):
        run(timed([SHARK, *command.split()]))
        costs.append(last_timed()[1:])
    return min(costs)


def scaling() -> None:
    rows = []
    for shape in shapes(1):
        costs = []
        for scale in (1, 10):
            write(shapes(scale)[shape])
            costs.append([cost(command) for command in COMMANDS])

        def worst(growth: Callable[[tuple[float, int], tuple[float, int]], float]) -> tuple[float, str]:
            return max(zip(map(growth, *costs), COMMANDS))

        time, slowest = worst(lambda small, large: large[0] / max(small[0], LEAST_SECONDS))
        memory, _ = worst(lambda small, large: large[1] / small[1])
        rows.append([shape, f"{time:.1f} (`{slowest}`)", f"{memory:.1f}", verdict(max(time, memory) <= MOST)])
    print_table(f"Ten times the input: the worst growth among {len(COMMANDS)} commands",
                ["What grows", "CPU time", "Peak memory", f"At most {MOST}"], rows)
