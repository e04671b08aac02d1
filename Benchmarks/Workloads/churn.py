"""Starts threads until there is a file `stop`, and prints how many. Each calls a `work` that was just compiled."""

import os
import threading
import time
from typing import Any

SOURCE = """
def work():
    total = 0
    for number in range(100000):
        total += number & 1
"""

rounds = 0
while not os.path.exists("stop"):
    names: dict[str, Any] = {}
    exec(compile(SOURCE, "made.py", "exec"), names)
    thread = threading.Thread(target=names["work"])
    thread.start()
    thread.join()
    time.sleep(0.025)
    rounds += 1
print(rounds)
