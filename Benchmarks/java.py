"""The Java time profile beside Java Flight Recorder, on javac."""

import json
from collections import Counter
from statistics import median

from harness import ROUNDS, SHARK, WORK, print_table, run, shark_json, verdict

FILES = 400
SOURCE = """package generated;
import java.util.*;
import java.util.stream.*;
public class C{0}<T extends Comparable<T>> {{
  final Map<String, List<T>> items = new HashMap<>();
{2}
  C{1}<T> next() {{ return new C{1}<>(); }}
}}
"""
METHOD = """  Map<Integer, List<String>> group{0}(int limit) {{
    for (var entry : items.entrySet()) if (entry.getValue().size() > limit + {0}) return next().group{0}(limit - 1);
    return items.keySet().stream().filter(key -> key.length() < limit).map(key -> key + {0})
        .sorted(Comparator.comparing(String::length)).collect(Collectors.groupingBy(String::length));
  }}
"""


def hottest_in_flight_recording() -> Counter[str]:
    text = run(["jfr", "print", "--json", "--stack-depth", "1", "--events", "jdk.ExecutionSample", "a.jfr"], True)
    events = json.loads(text.output)["recording"]["events"]
    methods = [event["values"]["stackTrace"]["frames"][0]["method"] for event in events]
    return Counter(method["type"]["name"].replace("/", ".") + "." + method["name"] for method in methods)


def hottest_in_session() -> Counter[str]:
    """Flight Recorder samples only threads that are in Java code, and names no stubs."""
    rows = shark_json("report", "a.shk", "--thread", "main", "--weight", "count", "--charge-library", "[jvm]")["rows"]
    found: Counter[str] = Counter()
    for row in rows:
        if row["name"].startswith((row["library"] or "?") + "."):
            found[row["name"].partition("(")[0]] += row["self"]
    return found


def java() -> None:
    (WORK / "generated").mkdir()
    for index in range(FILES):
        methods = "".join(METHOD.format(number) for number in range(8))
        (WORK / "generated" / f"C{index}.java").write_text(SOURCE.format(index, (index + 1) % FILES, methods))
    job = ["javac", "-d", "classes"] + [f"generated/C{index}.java" for index in range(FILES)]
    record = [SHARK, "record", "--config", "java-time-profile"]
    # Flight Recorder's profile setting samples every 10 ms. Without the flag, it would see only safepoints' lines.
    flight = ["-J-XX:StartFlightRecording=settings=profile,filename=a.jfr", "-J-XX:+UnlockDiagnosticVMOptions",
              "-J-XX:+DebugNonSafepoints"]
    commands = {"bare": job, "Flight Recorder, 10 ms": job + flight,
                "Shark, 10 ms": record + ["--interval", "10ms", "-o", "a.shk", "--"] + job,
                "Shark, 1 ms": record + ["-o", "b.shk", "--"] + job}
    times: dict[str, list[float]] = {name: [] for name in commands}
    theirs: Counter[str] = Counter()
    ours: Counter[str] = Counter()
    for _ in range(ROUNDS):
        for name, command in commands.items():
            times[name].append(run(command).wall)
        theirs += hottest_in_flight_recording()
        ours += hottest_in_session()
    slowdown = {name: median(time / bare - 1 for time, bare in zip(times[name], times["bare"])) for name in commands}
    is_met = slowdown["Shark, 10 ms"] <= slowdown["Flight Recorder, 10 ms"]
    print_table(f"javac on {FILES} files; at most the cost of Flight Recorder is {verdict(is_met)}",
                ["Recorder", "Wall time", "Slowdown"],
                [[name, f"{median(times[name]):.2f} s", f"{slowdown[name]:.1%}"] for name in commands])
    ranks = {name: rank + 1 for rank, (name, _) in enumerate(ours.most_common())}
    print_table("Flight Recorder's hottest methods", ["Method", "Its share", "Shark's share", "Shark's rank"],
                [[name, f"{count / theirs.total():.1%}", f"{ours[name] / ours.total():.1%}", str(ranks.get(name))]
                 for name, count in theirs.most_common(10)])
