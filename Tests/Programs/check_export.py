"""Reads an export as its own tool would, and prints what it holds as JSON. Usage: check_export.py FORMAT FILE"""

import json
import sys
from collections import Counter

from google.protobuf.unknown_fields import UnknownFieldSet
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent


def check_known(message):
    assert len(UnknownFieldSet(message)) == 0, message
    for field, value in message.ListFields():
        for part in (value if field.is_repeated else [value]) if field.message_type else []:
            check_known(part)


def perfetto(data):
    trace, counts = Trace.FromString(data), Counter()
    check_known(trace)
    tables = {name: {} for name in ("function_names", "mapping_paths", "mappings", "frames", "callstacks")}
    tracks, edges = {}, []
    for packet in trace.packet:
        assert packet.trusted_packet_sequence_id
        for name, table in tables.items():
            table.update((entry.iid, entry) for entry in getattr(packet.interned_data, name))
        if packet.HasField("track_descriptor"):
            assert not packet.track_descriptor.parent_uuid or packet.track_descriptor.parent_uuid in tracks
            tracks[packet.track_descriptor.uuid] = packet.track_descriptor
        if packet.HasField("perf_sample"):
            frames = [tables["frames"][id] for id in tables["callstacks"][packet.perf_sample.callstack_iid].frame_ids]
            assert all(tables["mappings"][frame.mapping_id].path_string_ids[0] in tables["mapping_paths"]
                       for frame in frames)
            counts.update({"in " + tables["function_names"][frame.function_name_id].str.decode() for frame in frames})
        event = packet.track_event
        if event.type == TrackEvent.TYPE_COUNTER:
            counts["counter " + tracks[event.track_uuid].name] += event.counter_value
        elif event.type:
            counts[f"{tracks[event.track_uuid].name} {event.name}"] += 1
            edges.append((packet.timestamp, len(edges), event))
    depths = Counter()
    for _, _, event in sorted(edges):
        depths[event.track_uuid] += {TrackEvent.TYPE_SLICE_BEGIN: 1, TrackEvent.TYPE_SLICE_END: -1}.get(event.type, 0)
        assert depths[event.track_uuid] in (0, 1), "slices overlap"
    assert not any(depths.values())
    return counts


def firefox(data):
    profile, counts = json.loads(data), Counter()
    assert profile["meta"]["preprocessedProfileVersion"] == 47
    for thread in profile["threads"]:
        for table in (value for value in thread.values() if isinstance(value, dict)):
            assert all(len(column) == table["length"] for column in table.values() if isinstance(column, list))
        stacks, samples = thread["stackTable"], thread["samples"]
        assert samples["time"] == sorted(samples["time"]) and isinstance(thread["pid"], str)
        for stack, weight in zip(samples["stack"], samples["weight"]):
            names = set()
            while stack is not None:
                function = thread["frameTable"]["func"][stacks["frame"][stack]]
                names.add(thread["stringArray"][thread["funcTable"]["name"][function]])
                assert stacks["prefix"][stack] is None or stacks["prefix"][stack] < stack
                stack = stacks["prefix"][stack]
            counts.update({"in " + name: weight for name in names})
        assert profile["meta"]["sampleUnits"]["threadCPUDelta"] == "ns"
        counts["cpu"] += sum(samples.get("threadCPUDelta", []))
        counts[samples["weightType"]] += 1
    return counts


def speedscope(data):
    file, counts = json.loads(data), Counter()
    assert file["$schema"] == "https://www.speedscope.app/file-format-schema.json"
    for profile in file["profiles"]:
        assert profile["type"] == "sampled" and profile["unit"] in ("none", "nanoseconds", "bytes")
        assert profile["endValue"] - profile["startValue"] == sum(profile["weights"]) and profile["name"]
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            counts.update({"in " + file["shared"]["frames"][index]["name"]: weight for index in stack})
    return counts


with open(sys.argv[2], "rb") as file:
    readers = {"perfetto": perfetto, "firefox": firefox, "speedscope": speedscope}
    print(json.dumps(readers[sys.argv[1]](file.read())))
