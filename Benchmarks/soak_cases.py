"""What `soak.py` records: every config, and each source of events that no config turns on by itself."""

import os
import re
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Optional

from harness import SHARK, WORKLOADS, run, shark_json
from python import USERS

# These follow no threads, and have no file until they end, so nothing here applies to them.
WRITTEN_AT_THE_END = ["static-analysis", "instruction-count"]


@dataclass
class Row:
    """A number in a report: the flags that give it, the first word of its row, and its column."""

    flags: list[str]
    name: str
    column: str

    def read(self, session: Path) -> int:
        rows = shark_json("report", str(session), *self.flags)["rows"]
        return int(sum(row[self.column] for row in rows if re.split("[( ]", row["name"])[0] == self.name))


@dataclass
class Case:
    """The job runs until there is a file `stop`, and prints how often it called `work`."""

    flags: list[str]
    job: list[str]
    shark: list[str] = field(default_factory=lambda: [SHARK])
    sees_thread_per_call: bool = True
    # One event for each call.
    exact: Optional[Row] = None
    # Above zero only if the source was at work.
    witness: Optional[Row] = None
    # What the recorder has to keep of each call for good.
    bytes_per_call: int = 0

    @property
    def is_window(self) -> bool:
        return any(flag.endswith("window") for flag in self.flags)


def samples_under(name: str) -> Row:
    return Row(["--weight", "count", "--all-branches"], name, "total")


def build_jobs(home: Path) -> dict[str, list[str]]:
    """By language. An ordinary user can reach `home`."""
    run(["cc", "-O2", "-g", "-fomit-frame-pointer", str(WORKLOADS / "churn.c"), "-o", str(home / "churn")])
    run(["swiftc", "-O", "-g", "-parse-as-library", "-static-stdlib", str(WORKLOADS / "churn.swift"),
         "-o", str(home / "tasks")])
    if shutil.which("javac"):
        run(["javac", "-d", str(home), str(WORKLOADS / "Churn.java")])
    return {"c": [str(home / "churn")], "swift": [str(home / "tasks")],
            "java": ["java", "-Xmx64m", "-cp", str(home), "Churn"],
            "python": ["/usr/bin/python3", shutil.copy(WORKLOADS / "churn.py", home)],
            "node": ["node", str(WORKLOADS / "churn.js")]}


def config_cases(jobs: dict[str, list[str]]) -> dict[str, Case]:
    exact = {"system-trace": Row(["--view", "syscalls"], "getpgrp", "count"),
             "malloc-trace": Row(["--weight", "count"], "work", "self"),
             "java-call-trace": Row(["--weight", "count"], "Churn.work", "self")}
    cases = {}
    for offer in shark_json("list", "configs")["rows"]:
        name = offer["name"]
        if offer["source"] != "built in":
            continue
        if not offer["available"] or name in WRITTEN_AT_THE_END:
            print("Left out:", name)
            continue
        flags = ["--config", name] + (["--include", "Churn"] if name == "java-call-trace" else [])
        cases[name] = Case(flags, jobs.get(name.partition("-")[0], jobs["c"]), exact=exact.get(name))
    return cases


def source_cases(jobs: dict[str, list[str]], home: Path) -> dict[str, Case]:
    work = samples_under("work")
    # It finds threads by looking, and so misses some short ones.
    ptrace = Case(["--sampler", "ptrace"], jobs["c"], sees_thread_per_call=False, witness=work)
    cases = {
        "ptrace": ptrace,
        "ptrace-states": replace(ptrace, flags=ptrace.flags + ["--config", "all-thread-states"]),
        "python": Case([], jobs["python"], witness=work),
        "swift": Case([], jobs["swift"], sees_thread_per_call=False, witness=samples_under("serve")),
        # A segment keeps each piece of code that it has sampled, and here none repeats. A window drops old segments.
        # The name of each address stays, since a runtime does not say when it frees code.
        "jit": Case(["--jit", "--window", "10s"], jobs["node"], sees_thread_per_call=False, witness=work,
                    bytes_per_call=1000),
    }
    if os.geteuid() != 0:
        print("Left out: probes, and the runtimes' frames as root reads them")
        return cases
    cases["probe"] = Case(["--probe", f"{home}/churn:work"], jobs["c"],
                          exact=Row(["--view", "signposts"], "work", "count"))
    for name in "python", "swift":
        cases[f"{name}-as-user"] = replace(cases[name], shark=USERS["a user"] + [str(home / "shark")])
    return cases


def all_cases(home: Path) -> dict[str, Case]:
    jobs = build_jobs(home)
    return config_cases(jobs) | source_cases(jobs, home)
