"""The recorder at high rates and on many CPUs: losses, replay on two cores, and the cost of starting a thread."""

import os
import shutil
from statistics import median

from harness import ROOT, ROUNDS, SHARK, WORK, WORKLOADS, build, jobs, print_table, run, shark_json, verdict
from recording import peak_memory


def rates() -> None:
    rows, kept = [], []
    for interval in ("50us", "20us"):
        trials = []
        for _ in range(min(ROUNDS, 3)):
            peak = peak_memory(["--interval", interval, "--", *jobs()["clang"]])
            quality = shark_json("info", "a.shk")["quality"]
            periods = quality["lost"] + quality["samples"]
            dropped = quality["anomalies"].get("lost_samples", 0)
            trials.append((quality["lost"] / periods, dropped / periods, peak, quality["samples"]))
        lost, dropped, peak = (max(trial[column] for trial in trials) for column in range(3))
        kept.append(median(trial[3] for trial in trials))
        result = f"under 0.1% is {verdict(lost < 0.001)}" if len(kept) == 1 else f"more is {verdict(kept[1] > kept[0])}"
        rows.append([interval, f"{kept[-1]:,.0f}", f"{100 * lost:.2f}%", f"{100 * dropped:.2f}%", f"{peak:.0f} MB",
                     result])
    print_table("clang at high rates",
                ["Interval", "Samples kept", "Lost, at most", "In full rings", "Peak memory", "Result"], rows)


def replay() -> None:
    run(["make", "-C", str(ROOT), "replay"])
    program = str(ROOT / ".build" / "release" / "replay")
    trials = [line.split() for line in run([program, str(ROUNDS), *jobs()["clang"]], True).output.splitlines()]
    if len({(samples, digest) for _, samples, _, digest in trials}) != 1:
        raise RuntimeError("the replays gave different stacks")
    one, two = ([int(samples) / float(time) for cores, samples, time, _ in trials if cores == wanted]
                for wanted in "12")
    speedup = median(fast / slow for slow, fast in zip(one, two))
    print_table("Replaying clang's samples from 64 rings",
                ["One core", "Two cores", "Times as fast", "Busy CPUs at 1 kHz that one core serves"],
                [[f"{median(one):,.0f} a second", f"{median(two):,.0f} a second",
                  f"{speedup:.2f}; 1.7 is {verdict(speedup >= 1.7)}", f"{median(one) / 1000:.0f}"]])


def starts() -> None:
    """BASELINE names another build of Shark to compare with."""
    programs = [SHARK, build(ROOT / "Tests" / "Programs" / "starts.c")]
    programs += [shutil.which(tool) or tool for tool in ("setpriv", "prlimit")]
    recorders = ["shark"]
    if "BASELINE" in os.environ:
        programs.append(shutil.copy(os.environ["BASELINE"], WORK / "baseline"))
        recorders.append("baseline")
    columns = ["bare"] + [f"{recorder}-{user}" for recorder in recorders for user in ("root", "user")]
    rows = []
    for cpus in os.environ.get("GUEST_CPU_COUNTS", "2 16 64").split():
        run(["env", f"GUEST_CPUS={cpus}", "GUEST_MEGABYTES=4096", str(ROOT / "Scripts" / "run-in-guest"),
             str(WORKLOADS / "starts.sh"), *map(str, programs)])
        times = [float((WORK / f"{column}.txt").read_text()) for column in columns]
        rows.append([cpus, f"{times[0]:,.0f} µs"] + [f"{time / times[0]:.1f} times" for time in times[1:]])
    print_table("Starting a thread, in an emulated guest", ["CPUs", *columns], rows)
