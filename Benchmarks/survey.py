"""Profiles programs that others wrote, and checks their callers. Arguments choose by name; see docs/survey.md."""

import filecmp
import itertools
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional

from harness import SHARK, WORKLOADS, print_table
from machine_code import Verdict, binary
from programs import PROGRAMS, Program

# Not in the checkout, which an ordinary user may be unable to reach.
PACKAGES = Path(os.environ.get("SURVEY_PACKAGES", Path(tempfile.gettempdir()) / f"shark-survey-{os.getuid()}"))
# PostgreSQL refuses to run as root.
AS_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.getuid() == 0 else []
PERF = ["perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-F", "100", "--call-graph", "dwarf,65528"]
START_UP = ("__libc_start_call_main", "start_thread")
MOST_FRAMES_BEFORE_START_UP = 2
LONGEST_SECONDS = 180
DATA_BYTES = 20 << 20
LEAST_WHOLE = 0.99
MOST_IMPOSSIBLE = 0.0001

# A file and an address in it. A caller's address is the last byte of its call.
Frame = tuple[str, int]
# From the root.
Stack = tuple[Frame, ...]


class Folder:
    """Where one program runs."""

    def __init__(self, program: Program, parent: Path) -> None:
        self.path = parent / program.name.replace(" ", "-")
        self.path.mkdir()
        self.path.chmod(0o777)
        shutil.copy(parent / "data", self.path)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        search = ([str(install(program.conda) / "bin")] if program.conda else []) + ["/usr/bin", "/bin"]
        self.environment = {
            "PATH": ":".join(search), "HOME": str(self.path), "LC_ALL": "C.UTF-8", "PORT": str(port),
            "W": str(parent / "workloads"),
        }

    def run(self, command: list[str]) -> str:
        result = subprocess.run(
            command, cwd=self.path, env=self.environment, capture_output=True, text=True, errors="replace",
            timeout=LONGEST_SECONDS)
        if result.returncode != 0:
            raise RuntimeError(f"{' '.join(command)} failed: {result.stderr[-2000:]}")
        return result.stdout

    def report(self, file: str, *flags: str) -> Any:
        return json.loads(self.run([SHARK, "report", file, "--format", "json", *flags]))

    def stacks(self, file: str) -> Counter[Stack]:
        paths = {row["name"]: one_file(row["path"] or "") for row in self.report(file, "--view", "libraries")["rows"]}
        tree = self.report(file, "--view", "tree", "--granularity", "address", "--no-inline", "--charge-kernel")
        found: Counter[Stack] = Counter()
        stack: list[Frame] = []
        for row in tree["rows"]:
            path = paths.get(row["library"], "") if row["address"] else ""
            stack[row["depth"]:] = [(path, int(row["address"] or "0", 16))]
            if row["self"]:
                found[tuple(stack)] += row["self"]
        return found


def one_file(paths: str) -> str:
    """Files of one name are listed together. Nothing is checked in them unless they are copies, as git's are."""
    first, *others = paths.split(", ")
    return first if all(filecmp.cmp(first, other, shallow=False) for other in others) else ""


def install(packages: str) -> Path:
    prefix = PACKAGES / packages
    if not (prefix / "bin").exists():
        print(f"Installing {packages} from conda-forge into {prefix}", file=sys.stderr)
        subprocess.run(
            ["micromamba", "create", "--quiet", "--yes", "--prefix", str(prefix), "--channel", "conda-forge", packages],
            check=True, stdout=subprocess.DEVNULL)
    return prefix


def shell(script: str) -> list[str]:
    return AS_USER + ["bash", "-ec", script]


def judge(caller: Frame, callee: Frame) -> Optional[Verdict]:
    """None where either has no file, or where a signal or the start of a goroutine led from one to the other."""
    calling, called = binary(caller[0]), binary(callee[0])
    if not calling or not called or calling.is_signal_return(caller[1]) or called.is_signal_return(callee[1]):
        return None
    return None if calling.is_goroutine_exit(caller[1]) else calling.judge(caller[1] + 1, called, callee[1])


def verdicts(stacks: Counter[Stack], distance: int = 1) -> dict[Verdict, Counter[tuple[Frame, Frame]]]:
    """The weight of each caller. With a `distance` of 2, each callee gets its caller's caller, which must fail."""
    calls: Counter[tuple[Frame, Frame]] = Counter()
    for stack, weight in stacks.items():
        for call in zip(stack, stack[distance:]):
            calls[call] += weight
    found: dict[Verdict, Counter[tuple[Frame, Frame]]] = {verdict: Counter() for verdict in Verdict}
    for call, weight in calls.items():
        if verdict := judge(*call):
            found[verdict][call] = weight
    return found


def share(found: dict[Verdict, Counter[tuple[Frame, Frame]]], verdict: Verdict) -> float:
    return found[verdict].total() / max(1, sum(calls.total() for calls in found.values()))


def whole_stacks_of_perf(script: str) -> list[Stack]:
    """Those that reach the caller of `main` or of a thread's function, from there on. perf prints offsets in files."""
    whole = []
    for sample in script.split("\n\n"):
        lines = re.findall(r"^\s*([0-9a-f]+) (.*) \((.*)\)$", sample, re.MULTILINE)[::-1]
        lines = list(itertools.dropwhile(lambda line: line[1] not in START_UP, lines))
        stack = tuple(
            (Path(path).name, file.address_of(int(offset, 16))) for offset, _, path in lines if (file := binary(path)))
        if len(stack) == len(lines) > 1:
            whole.append(stack)
    return whole


def compare_with_perf(folder: Folder, program: Program) -> str:
    """Both unwind the same samples. perf follows frame pointers where there are no rules, and may so skip a caller."""
    folder.run(PERF + ["-o", "perf.data", "--"] + shell(program.job))
    script = folder.run(["perf", "script", "-i", "perf.data", "-F", "ip,sym,dso", "--no-inline", "--max-stack", "4096"])
    theirs = Counter(whole_stacks_of_perf(script))
    folder.run([SHARK, "import", "perf.data", "-o", "perf.shk"])
    (folder.path / "perf.data").unlink()
    ours = {
        tuple((Path(path).name, address) for path, address in stack[start:])
        for stack in folder.stacks("perf.shk")
        for start in range(MOST_FRAMES_BEFORE_START_UP + 1)
    }
    skipping = {stack[:-2] + stack[-1:] for stack in ours} - ours
    same, skipped = (sum(count for stack, count in theirs.items() if stack in known) for known in (ours, skipping))
    return f"{same}{f' + {skipped}' if skipped else ''} of {theirs.total()}"


@dataclass
class Result:
    row: list[str]
    notes: list[str]
    is_met: bool


def survey(program: Program, parent: Path) -> Result:
    folder = Folder(program, parent)
    folder.run(shell(program.setup))
    folder.run([SHARK, "record", "-o", "a.shk", "--"] + shell(program.job))
    quality = folder.report("a.shk")["quality"]
    stacks = folder.stacks("a.shk")
    found = verdicts(stacks)

    whole = quality["whole"] / quality["samples"]
    impossible = share(found, Verdict.IMPOSSIBLE)
    explanations = [warning for warning in quality["warnings"] if "[truncated]" in warning]
    notes = explanations + [
        f"{caller[0]} at {caller[1] + 1:#x} cannot have called {callee[0]} at {callee[1]:#x}."
        for (caller, callee), _ in found[Verdict.IMPOSSIBLE].most_common(3)
    ]
    row = [
        program.name, "conda-forge" if program.conda else "Debian", f"{quality['samples']:,}", f"{whole:.1%}",
        f"{quality['named'] / quality['samples']:.0%}", f"{quality['unseen']:.0%}",
        f"{share(found, Verdict.PROVEN):.0%}", f"{impossible:.4%}",
        f"{share(verdicts(stacks, distance=2), Verdict.IMPOSSIBLE):.0%}", compare_with_perf(folder, program),
    ]
    is_met = (whole >= LEAST_WHOLE or bool(explanations)) and impossible < MOST_IMPOSSIBLE
    return Result(row, [f"{program.name}: {note}" for note in notes], is_met)


def prepare(parent: Path) -> None:
    parent.chmod(0o755)
    shutil.copytree(WORKLOADS, parent / "workloads")
    text = b"".join(path.read_bytes() for path in sorted(Path("/usr/include").glob("*/*.h")) if path.is_file())
    (parent / "data").write_bytes((text * (DATA_BYTES // len(text) + 1))[:DATA_BYTES])


def main() -> None:
    chosen = [program for program in PROGRAMS if not sys.argv[1:] or program.name in sys.argv[1:]]
    if len(chosen) < len(sys.argv[1:]):
        sys.exit(f"Choose from: {', '.join(program.name for program in PROGRAMS)}")
    if any(program.conda for program in chosen) and not shutil.which("micromamba"):
        sys.exit("The programs from conda-forge need micromamba. Install it, or name others with ONLY=.")
    kept = os.environ.get("SURVEY_SESSIONS")
    results = []
    with tempfile.TemporaryDirectory() as parent:
        prepare(Path(parent))
        for program in chosen:
            results.append(survey(program, Path(parent)))
            print(" | ".join(results[-1].row), *results[-1].notes, sep="\n  ", file=sys.stderr, flush=True)
            for session in Path(parent).glob("*/a.shk") if kept else []:
                shutil.move(session, f"{kept}/{session.parent.name}.shk")
    headings = ["Program", "From", "Samples", "Whole", "Named", "Unseen", "Proven", "Impossible", "Control", "As perf"]
    print_table("Survey", headings, [result.row for result in results])
    print("", *[f"- {note}" for result in results for note in result.notes], sep="\n")
    missed = [result.row[0] for result in results if not result.is_met]
    if missed:
        sys.exit(f"The targets are missed on: {', '.join(missed)}")


if __name__ == "__main__":
    main()
