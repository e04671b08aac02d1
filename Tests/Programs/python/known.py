"""known.py calls|loops|callbacks MICROSECONDS SECONDS: work whose stacks and shares are known. It needs ./natives.so.

calls: `light` has `work` call the native `first` once, and `heavy` has it call `second` three times, for as long each.
loops: the same, but `first` and `second` are Python loops, which a preemption disturbs more.
callbacks: the interpreter is entered from native code all the time, by sorting, a generator and two native functions.
"""

import ctypes
import itertools
import sys
import time
import types

natives = ctypes.CDLL("./natives.so")
NAP_INTERVAL = 0.02


def first(rounds):
    for _ in itertools.repeat(None, rounds):
        pass


def second(rounds):
    for _ in itertools.repeat(None, rounds):
        pass


def work(native, rounds):
    native(rounds)


def light(rounds):
    work(natives.first, rounds)


def heavy(rounds):
    work(natives.second, rounds)
    work(natives.second, rounds)
    work(natives.second, rounds)


def nap():
    time.sleep(0.0002)


def calls(rounds):
    light(rounds)
    heavy(rounds)


@ctypes.CFUNCTYPE(None)
def on_first():
    natives.first(ROUNDS)


@ctypes.CFUNCTYPE(None)
def on_second():
    natives.second(ROUNDS)


def key(number):
    return -number


def numbers():
    yield from range(20)


def callbacks(rounds):
    natives.call_first(on_first)
    sorted(numbers(), key=key)
    natives.call_second(on_second)


def rounds_for(microseconds):
    trial = 2_000_000
    start = time.thread_time()
    natives.second(trial)
    return max(1, int(microseconds * 1e-6 * trial / (time.thread_time() - start)))


def main(job, seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        next_nap = time.monotonic() + NAP_INTERVAL
        while time.monotonic() < next_nap:
            job(ROUNDS)
        nap()


if sys.argv[1] == "loops":
    natives = types.SimpleNamespace(first=first, second=second)
ROUNDS = rounds_for(float(sys.argv[2]))
main(callbacks if sys.argv[1] == "callbacks" else calls, float(sys.argv[3]))
