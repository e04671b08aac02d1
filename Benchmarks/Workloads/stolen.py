"""stolen.py DEPTH: like stolen.c, under that many Python frames of different functions."""

import sys
import time
from typing import Any

SECONDS = 1.5
SHORTEST_GAP = 2e-6


def watch() -> float:
    start = previous = time.monotonic()
    stolen = 0.0
    while previous - start < SECONDS:
        current = time.monotonic()
        if current - previous > SHORTEST_GAP:
            stolen += current - previous
        previous = current
    return stolen / (previous - start)


def main(depth: int) -> None:
    scope: dict[str, Any] = {"level_0": watch}
    for level in range(1, depth):
        exec(f"def level_{level}(): return level_{level - 1}()", scope)
    print(scope[f"level_{depth - 1}"]())


main(int(sys.argv[1]))
