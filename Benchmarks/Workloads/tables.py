"""tables.py [MOST_SECONDS]: a few seconds of pandas. It prints each phase's CPU time, and a round's wall time."""

import json
import math
import sys
import time
from typing import Any

import numpy
import pandas

ROWS = 20_000
ROUNDS = 250
# A slow profiler would make the rounds take minutes.
MOST_SECONDS = float(sys.argv[1]) if sys.argv[1:] else math.inf


def group(table: Any) -> None:
    table.groupby("shop").agg({"price": ["mean", "max"], "count": "sum"})


def join(table: Any) -> None:
    table.merge(table.sample(ROWS // 10), on="item").sort_values("price_x")


def apply_rows(table: Any) -> None:
    table.head(500).apply(lambda row: row["price"] * row["count"], axis=1)


def main() -> None:
    generator = numpy.random.default_rng(1)
    table = pandas.DataFrame({
        "item": numpy.arange(ROWS), "shop": generator.integers(0, 100, ROWS),
        "price": generator.random(ROWS), "count": generator.integers(1, 9, ROWS)})
    seconds = {phase.__name__: 0.0 for phase in (group, join, apply_rows)}
    began = time.monotonic()
    rounds = 0
    while rounds < ROUNDS and time.monotonic() - began < MOST_SECONDS:
        rounds += 1
        for phase in group, join, apply_rows:
            start = time.thread_time()
            phase(table)
            seconds[phase.__name__] += time.thread_time() - start
    print(json.dumps({"phases": seconds, "wall": (time.monotonic() - began) / rounds}))


main()
