"""The code browser beside `perf annotate`, static analysis beside objdump, and what following each code rule gains."""

from statistics import median

from harness import PERF_RECORD, ROOT, ROUNDS, SHARK, jobs, print_table, run, shark_json, verdict

LIBC = "/lib/x86_64-linux-gnu/libc.so.6"
FIXES = {
    "integer-division": ("divides", "masks"),
    "float-division": ("divides_floats", "multiplies_floats"),
    "scalar-loop": ("adds_scalars", "adds_vectors"),
    "atomic": ("counts_atomically", "counts_locally"),
    "plt-call": ("calls_library", "calls_inline"),
    "math-call": ("calls_pow", "multiplies"),
    "unoptimised": ("unoptimised", "masks"),
}


def compared(name: str, ours: list[str], theirs: list[str], target: float) -> list[str]:
    times = [(run(ours).wall, run(theirs).wall) for _ in range(ROUNDS)]
    own, peer = median(pair[0] for pair in times), median(pair[1] for pair in times)
    return [name, f"{own:.3f} s", f"{peer:.3f} s", f"{own / peer:.2f}; {target} is {verdict(own / peer <= target)}"]


def hottest_symbol() -> str:
    """perf takes a mangled name, so it is one that both tools spell alike once that is demangled."""
    report = run(["perf", "report", "-i", "perf.data", "--stdio", "-q", "--sort", "dso,sym"], keeps_output=True)
    names = [row["name"] for row in shark_json("report", "a.shk", "--no-inline")["rows"]]
    for line in report.output.splitlines():
        name = line.partition("[.] ")[2].strip()
        if "clang" in line.partition("[.]")[0] and names.count(name) == 1:
            return name
    raise RuntimeError("the two profiles of clang have no function in common")


def browsing() -> None:
    run([SHARK, "record", "-o", "a.shk", "--"] + jobs()["clang"])
    run(PERF_RECORD + ["-o", "perf.data", "--"] + jobs()["clang"])
    name = hottest_symbol()
    ours, theirs = [SHARK, "annotate", "a.shk", name, "--asm", "--unfold"], ["perf", "annotate", "--stdio", "-s", name]
    if not all("ret" in run(command, keeps_output=True).output for command in (ours, theirs)):
        raise RuntimeError(f"{name} was not disassembled")
    print_table("The code browser", ["Job", "Shark", "Peer", "Ratio"], [
        compared(f"Annotate {name}; perf annotate", ours, theirs, 0.2),
        compared("Analyse libc; objdump -d",
                 [SHARK, "record", "--config", "static-analysis", "-o", "b.shk", "--", LIBC],
                 ["objdump", "-d", LIBC], 1)])


def advice() -> None:
    programs = ROOT / "Tests" / "Programs"
    run(["cc", "-O2", "-shared", "-fPIC", str(programs / "tiny.c"), "-o", "libtiny.so"])
    run(["cc", "-O2", str(programs / "slow_code.c"), "-o", "slow_code", "-L.", "-ltiny", "-lm", "-Wl,-rpath,$ORIGIN"])
    rows = []
    for rule, pair in FIXES.items():
        rounds = [[run(["./slow_code", name, "300"], keeps_output=True).output.split() for name in pair]
                  for _ in range(ROUNDS)]
        if any(slow[0] != fixed[0] for slow, fixed in rounds):
            raise RuntimeError(f"following {rule} changed the result")
        rows.append([rule, f"{median(float(slow[1]) / float(fixed[1]) for slow, fixed in rounds):.1f} times"])
    print_table("Following the advice", ["Rule", "Faster by"], rows)
