"""A mined report of a large profile, beside go tool pprof on the same stacks."""

import random
import re
from statistics import median

from harness import ROUNDS, SHARK, WORK, last_timed, print_table, run, shark_json, timed, verdict

FUNCTIONS = 50_000
LIBRARIES = 20
DEEPEST = 50
FOCUS = "f7"
CHARGED = "lib3"


def write_stacks(name: str, count: int) -> None:
    """Distinct random stacks that share only their top two frames; a fifth of them pass through the focus."""
    generator = random.Random(1)
    frames = [f"lib{number % LIBRARIES}.so`f{number}" for number in range(FUNCTIONS)]
    seen: set[int] = set()
    with open(WORK / f"{name}.folded", "w") as file:
        while len(seen) < count:
            below = generator.choices(frames, k=generator.randint(1, DEEPEST - 2))
            stack = ";".join([frames[0], frames[generator.randint(5, 9)]] + below)
            if hash(stack) not in seen:
                seen.add(hash(stack))
                file.write(f"{stack} {generator.randint(1, 20)}\n")
    run([SHARK, "import", f"{name}.folded", "-o", f"{name}.shk"])
    (WORK / f"{name}.folded").unlink()


def typical(command: list[str]) -> tuple[float, int]:
    """The median wall time, and the peak memory."""
    walls = [run(timed(command)).wall for _ in range(ROUNDS)]
    return median(walls), last_timed()[2]


def check_agreement(pprof_output: str, mining: list[str]) -> None:
    """The comparison counts only if both tools did the same job."""
    ours = {row["name"]: (row["self"], row["total"]) for row in shark_json("report", "small.shk", *mining)["rows"]}
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(f\d+)$", pprof_output, re.MULTILINE)
    theirs = {name: (int(flat), int(total)) for flat, total, name in rows if flat != "0"}
    if not theirs or theirs != ours:
        raise RuntimeError("Shark and pprof disagree about the mined profile")


def mining() -> None:
    write_stacks("small", 200_000)
    write_stacks("large", 2_000_000)
    run([SHARK, "export", "small.shk", "--format", "pprof", "-o", "small.pb.gz"])
    steps = ["--focus", FOCUS, "--charge-library", CHARGED]
    pprof = ["go", "tool", "pprof", "-top", f"-show_from=^{FOCUS}$", f"-hide=^{CHARGED}\\.so$"]
    check_agreement(run(pprof + ["-nodefraction=0", "small.pb.gz"], keeps_output=True).output, steps)
    peer_wall, peer_peak = typical(pprof + ["small.pb.gz"])
    wall, peak = typical([SHARK, "report", "small.shk"] + steps)
    large_wall, large_peak = typical([SHARK, "report", "large.shk"] + steps)
    speed, time, space = peer_wall / wall, large_wall / wall, large_peak / peak
    rows = [
        ["pprof, 200,000 stacks", f"{peer_wall:.2f} s", f"{peer_peak / 1e6:.0f} MB", ""],
        ["Shark, 200,000 stacks", f"{wall:.3f} s", f"{peak / 1e6:.0f} MB",
         f"{speed:.1f} times faster; 10 is {verdict(speed >= 10)}"],
        ["Shark, 2,000,000 stacks", f"{large_wall:.2f} s", f"{large_peak / 1e6:.0f} MB",
         f"{time:.1f} times the time, {space:.1f} times the memory; 13 is {verdict(max(time, space) <= 13)}"],
    ]
    print_table("A focus and a charged library", ["Run", "Wall time", "Peak memory", "Result"], rows)
