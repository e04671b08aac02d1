"""Measures Shark beside its peers. Arguments choose benchmarks by name; docs/performance.md has the method."""

import shutil
import sys
from typing import Callable

import analysis
import browsing
import capacity
import exchange
import gate
import heap
import imports
import java
import jit
import naming
import ptrace
import python
import recording
import scaling
import sessions
import stacks
import swift
import tracing
import viewer
from harness import WORK, WORKLOADS, build

BENCHMARKS: dict[str, Callable[[], None]] = {
    "costs": recording.costs,
    "slowdown": recording.slowdown,
    "losses": recording.losses,
    "rates": capacity.rates,
    "replay": capacity.replay,
    "starts": capacity.starts,
    "memory": recording.memory,
    "mining": analysis.mining,
    "scaling": scaling.scaling,
    "sessions": sessions.sessions,
    "merging": sessions.merging,
    "whole": stacks.whole,
    "joins": stacks.joins,
    "naming": naming.naming,
    "jit": jit.names,
    "gate": gate.gate,
    "tracing": tracing.tracing,
    "probes": tracing.probes,
    "heap": heap.heap,
    "libraries": heap.libraries,
    "flood": heap.flood,
    "browsing": browsing.browsing,
    "advice": browsing.advice,
    "viewer": viewer.viewer,
    "importing": exchange.importing,
    "imports": imports.imports,
    "pushing": exchange.pushing,
    "java": java.java,
    "python-truth": python.truth,
    "python-slowdown": python.slowdown,
    "swift-truth": swift.truth,
    "swift-slowdown": swift.slowdown,
    "python-heap": python.allocations,
    "ptrace-truth": ptrace.truth,
    "ptrace-slowdown": ptrace.slowdown,
    "ptrace-suites": ptrace.suites,
    "ptrace-gate": ptrace.verdicts,
}


def main() -> None:
    names = sys.argv[1:] or list(BENCHMARKS)
    unknown = [name for name in names if name not in BENCHMARKS]
    if unknown:
        sys.exit(f"There is no benchmark {unknown[0]}. Choose from: {', '.join(BENCHMARKS)}")
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    build(WORKLOADS / "timed.c")
    for name in names:
        BENCHMARKS[name]()


if __name__ == "__main__":
    main()
