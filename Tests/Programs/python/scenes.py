"""scenes.py SCENE: each scene is one way to run Python code. It needs ./natives.so."""

import asyncio
import ctypes
import multiprocessing
import os
import sys
import threading
import time

from shop.cart import Shop

natives = ctypes.CDLL("./natives.so")
MILLISECONDS = 100


def names():
    Shop().total(MILLISECONDS)


def in_thread():
    natives.spin(MILLISECONDS)


def in_child():
    natives.spin(MILLISECONDS)


def generator():
    natives.spin(MILLISECONDS)
    yield 0


async def inner():
    await asyncio.sleep(0)
    natives.spin(MILLISECONDS)


async def outer():
    await inner()


def everywhere():
    workers = [threading.Thread(target=in_thread)]
    workers += [multiprocessing.get_context(method).Process(target=in_child) for method in ("fork", "spawn")]
    for worker in workers:
        worker.start()
        worker.join()
    sum(generator())
    asyncio.run(outer())


def one_by_one():
    for _ in range(4):
        natives.spin(20)
        worker = threading.Thread(target=natives.spin, args=(200,))
        worker.start()
        worker.join()


def short_lived():
    """Each function's code is freed before the next is made, at the same address."""
    for number in range(150):
        native = ["first", "second"][number % 2]
        scope = {"natives": natives}
        exec(f"def only_{native[:5]}(): natives.{native}(2000000)", scope)
        scope.pop(f"only_{native[:5]}")()


def descend(depth):
    if depth == 0:
        natives.spin(MILLISECONDS)
        return 0
    return sum(map(descend, [depth - 1]))


def deep():
    descend(300)


def hang(lock):
    lock.acquire()


def hog(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


def server():
    lock = threading.Lock()
    lock.acquire()
    threading.Thread(target=hang, args=(lock,), daemon=True).start()
    threading.Thread(target=hog, args=(100,), daemon=True).start()
    time.sleep(0.05)
    open("ready", "w").close()
    hog(100)


def write_few(file):
    for _ in range(100):
        os.write(file, b"a")


def write_many(file):
    for _ in range(300):
        os.write(file, b"a")


def writes():
    time.sleep(0.1)
    file = os.open(os.devnull, os.O_WRONLY)
    write_few(file)
    write_many(file)


def large_blocks():
    return [bytes(100_000) for _ in range(50)]


def small_objects():
    kept = [None] * 20_000
    for index in range(len(kept)):
        kept[index] = object()  # small
    return kept


def allocations():
    kept = large_blocks()
    thread = threading.Thread(target=small_objects)
    thread.start()
    thread.join()
    if os.fork() == 0:
        large_blocks()
        os._exit(0)
    os.wait()
    return kept


if __name__ == "__main__":
    globals()[sys.argv[1]]()
