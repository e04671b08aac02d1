"""How the time and memory of an import grow with the file, on files from their real producers."""

import math
from pathlib import Path
from statistics import median

from harness import ROUNDS, SHARK, WORK, WORKLOADS, build, last_timed, print_table, run, timed

SIZES = (10e6, 100e6)
# Each writes `profile`, from $1 rounds of a program whose stacks are nearly all different. gperftools cuts its heap
# profiles at 1 MiB, and py-spy would take a quarter of an hour to write this much speedscope.
PRODUCERS = {
    "callgrind": "valgrind -q --tool=callgrind --callgrind-out-file=profile --separate-callers=40 ./wander $1 40 0",
    "gperftools": "LD_PRELOAD=libprofiler.so.0 CPUPROFILE=profile CPUPROFILE_FREQUENCY=1000 CPUPROFILE_REALTIME=1 "
                  "./wander $1 240 1000000",
    "V8": f"node --cpu-prof --cpu-prof-interval=100 --cpu-prof-name=profile '{WORKLOADS}/wander.js' $1",
    "speedscope": f"'{SHARK}' record --config malloc-trace -o a.shk -- ./wander $1 40 0 && "
                  f"'{SHARK}' export a.shk --format speedscope -o profile",
    "Flight Recorder": "java -XX:StartFlightRecording=filename=profile,jdk.ObjectAllocationSample#throttle=1000000/s "
                       f"-XX:-ResizeTLAB -XX:TLABSize=64k '{WORKLOADS}/Wander.java' $1",
}


def produce(command: str, size: float, rounds: int) -> int:
    """Makes a file of at least that size, and returns the rounds that it took."""
    while True:
        (WORK / "profile").unlink(missing_ok=True)
        run(["sh", "-c", command, "sh", str(rounds)])
        shortfall = size / (WORK / "profile").stat().st_size
        if shortfall <= 1:
            return rounds
        rounds = math.ceil(rounds * shortfall * 1.05)


def measure(path: Path) -> tuple[float, float, float]:
    """The file's bytes, and the seconds and peak bytes of its report."""
    seconds = median(run(timed([SHARK, "report", str(path)])).wall for _ in range(ROUNDS))
    return path.stat().st_size, seconds, last_timed()[2]


def imports() -> None:
    build(WORKLOADS / "wander.c")
    rows = []
    for name, command in PRODUCERS.items():
        row = [name]
        rounds = 200
        for size in SIZES:
            rounds = produce(command, size, rounds)
            file_bytes, seconds, peak = measure(WORK / "profile")
            row.append(f"{file_bytes / 1e6:.0f} MB: {seconds:.2f} s, {peak / 1e6:.0f} MB")
        rows.append(row)
    print_table("A report of another profiler's file", ["Format", "Small", "Large"], rows)
