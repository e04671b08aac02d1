"""As heap_paths.c, with 100,000 more bytes in each block. `three` goes on through native code."""

import random


def go_on(steps, path):
    if steps == 0:
        return bytearray(100_000 + path - 1) is None
    digit = random.randint(1, 3)
    return (one, two, three)[digit - 1](steps - 1, path * 4 + digit)


def one(steps, path):
    return go_on(steps, path)


def two(steps, path):
    return go_on(steps, path)


def three(steps, path):
    return list(map(go_on, [steps], [path]))


random.seed(1)
for _ in range(2000):
    go_on(random.randint(1, 7), 0)
