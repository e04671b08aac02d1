"""Swift's awaiting callers: how true they are, and what they cost. It needs root."""

import itertools
import random
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Iterator

from harness import ROUNDS, SHARK, open_folder, print_table, run, verdict
from python import PROGRAMS, USERS, Stacks, count, folded, output_in, recorder

BUILDS: dict[str, list[str]] = {"plain": [], "framed": ["-Xcc", "-fno-omit-frame-pointer"]}
MODES = ["none", "yield", "actor", "generic", "crowded"]
MICROSECONDS = ["20", "5000"]
TASKS = ["1", "8"]
SECONDS = "2"
WORKERS = ["worker", "genericWorker", "crowdedWorker"]
POSSIBLE = [["main", "[child task]", "drive", f"caller{side}", "middle", worker, "crunch", f"spin{side}"]
            for side in "AB" for worker in WORKERS]
NAMES = {name for chain in POSSIBLE for name in chain}

MOST_WRONG = 0.001
# By user: the least share with the right callers, and the most added slowdown in points.
TARGETS = {"root": (0.99, 1), "a user": (0.9, 5)}


@contextmanager
def programs() -> Iterator[Path]:
    with open_folder() as folder:
        for name, flags in BUILDS.items():
            run(["swiftc", "-O", "-g", "-parse-as-library", "-static-stdlib", *flags, str(PROGRAMS / "awaiters.swift"),
                 "-o", str(folder / name)])
        yield folder


def own_functions(frames: list[str]) -> list[str]:
    bare = ("main" if frame == "static Main.main()" else frame.split("(")[0].split("<")[0] for frame in frames)
    return [name for name in bare if name in NAMES]


def judge(stacks: Stacks) -> tuple[int, int, int]:
    """The samples in or under `drive`: all of them, those with the right callers, and those with wrong ones."""
    def is_driven(frames: list[str]) -> bool:
        return frames[0] == "[task]" and any(name in own_functions(frames) for name in ["drive", "middle", *WORKERS])

    def is_right(frames: list[str]) -> bool:
        own = own_functions(frames)
        return any(chain[:len(own)] == own for chain in POSSIBLE)

    driven = [stack for stack in stacks if is_driven(stack[0])]
    outside = count(stacks, lambda frames: frames[0] != "[task]" and bool({*WORKERS} & {*own_functions(frames)}))
    known = [stack for stack in driven if "[async]" not in stack[0]]
    right = count(known, is_right)
    return count(driven, lambda frames: True) + outside, right, count(known, lambda frames: True) - right


def truth() -> None:
    rows = []
    with programs() as folder:
        for user, mode in itertools.product(USERS, MODES):
            results = []
            for build, length, tasks in itertools.product(BUILDS, MICROSECONDS, TASKS):
                output_in(folder, recorder(user) + [f"./{build}", length, mode, tasks, SECONDS])
                report = run([SHARK, "report", str(folder / "a.shk"), "--format", "folded"], keeps_output=True)
                results.append(judge(folded(report.output)))
            total, right, wrong = (sum(column) for column in zip(*results))
            least = min(one[1] / one[0] for one in results)
            is_met = least >= TARGETS[user][0] and all(one[2] <= MOST_WRONG * one[0] for one in results)
            rows.append([user, mode, f"{wrong} of {total:,}", f"{100 * right / total:.2f}%", f"{100 * least:.2f}%",
                         verdict(is_met)])
    print_table("Swift's awaiting callers, in 8 variants of each mode",
                ["Shark as", "Mode", "Wrong", "Right", "Right in the worst variant", "Result"], rows)


def slowdown() -> None:
    tools: dict[str, list[str]] = {"bare": []}
    for user in USERS:
        tools |= {user: recorder(user), f"{user}, off": recorder(user, "--runtime-frames=false")}
    generator = random.Random(1)
    rows = []
    with programs() as folder:
        for mode, tasks in ("none", "1"), ("yield", "8"):
            job = ["./plain", "20", mode, tasks, "1"]
            # The program's speed varies more than the tools' cost does, so there are many short rounds.
            rounds = [{name: float(output_in(folder, tool + job))
                       for name, tool in generator.sample(list(tools.items()), len(tools))} for _ in range(3 * ROUNDS)]

            def points(tool: str, base: str = "bare") -> float:
                return median(100 * (one[base] / one[tool] - 1) for one in rounds)

            for user, (_, most_added) in TARGETS.items():
                added = points(user, f"{user}, off")
                rows.append([f"{mode}, {tasks}", user, f"{points(user):.1f}%",
                             f"{added:.1f}; {most_added} is {verdict(added <= most_added)}"])
    print_table("Slowdown at 1 kHz", ["Mode and tasks", "Shark as", "Shark", "Points added"], rows)
