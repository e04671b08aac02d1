"""About two seconds of everyday Python: JSON, regular expressions, sorting and calls.

An argument multiplies the length.
"""

import json
import random
import re
import sys


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def one_round(generator: random.Random) -> int:
    records = [{"id": n, "name": f"item-{generator.random()}", "tags": ["a", "b", str(n)]} for n in range(4000)]
    text = json.dumps(records)
    parsed = sorted(json.loads(text), key=lambda record: str(record["name"]))
    return len(parsed) + len(re.findall(r"\d+\.\d+", text)) + fibonacci(24)


def main() -> None:
    generator = random.Random(1)
    for _ in range(55 * int(sys.argv[1] if len(sys.argv) > 1 else 1)):
        one_round(generator)


main()
