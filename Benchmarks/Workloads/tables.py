"""A few seconds of pandas. It prints each phase's CPU time, and the wall time of all."""

import json
import time
from typing import Any

import numpy
import pandas

ROWS = 20_000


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
    for _ in range(250):
        for phase in group, join, apply_rows:
            start = time.thread_time()
            phase(table)
            seconds[phase.__name__] += time.thread_time() - start
    print(json.dumps({"phases": seconds, "wall": time.monotonic() - began}))


main()
