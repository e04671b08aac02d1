import SharkModel
import SharkSystem

@testable import SharkExchange

/// The files of other profilers, beside perf's. The tests of the importers read the same seeds.
extension FuzzTarget {
  static let callgrind = imported("callgrind", seeds: texts(ImportSamples.callgrind))
  static let json = imported("json", seeds: texts(ImportSamples.v8, ImportSamples.speedscope))
  static let gperftools = imported("gperftools") {
    [ImportSamples.gperftoolsCPU, Array(ImportSamples.gperftoolsHeap.utf8)]
  }

  /// Only the JDK's tool reads the recording itself. Shark reads the headers of its chunks, and what the tool prints.
  static let flightRecorder = FuzzTarget(
    name: "flight-recorder",
    uses: [
      { input in
        _ = input.bytes.withUnsafeBytes(FlightRecording.ChunkHeader.init)
        var text = FlightRecorderText(name: "fuzz", span: .seconds(1000)...Nanoseconds.seconds(1060))
        text.read(ByteStream(try Files.openInput(input.path)))
        _ = try text.finish(name: "fuzz")
      }
    ], seeds: texts(ImportSamples.flightRecorderText, "FLR\0" + String(repeating: "\u{1}\0", count: 40)))
}

enum ImportSamples {
  /// `main` calls `a` and `b`, and both call `shared` and `leaf`. `shared` calls `below`.
  static let callgrind = """
    # callgrind format
    version: 1
    creator: callgrind-3.19.0
    cmd: ./job 1
    positions: instr line
    events: Ir Dr

    ob=(1) /opt/job
    fl=(1) job.c
    fn=(1) main
    0x10 3 1 1
    cfn=(2) a
    calls=1 0x40 8
    * * 52 5
    +4 +1 2
    cfn=(3) b
    calls=1 0x80 12
    * * 74
    fn=(2)
    0x40 8 10 5
    cfn=(4) shared
    calls=2 +64 20
    * * 12
    cfi=(2) other.c
    cfn=(5) leaf
    calls=3 +128 30
    * * 30
    fn=(3)
    +64 +4 20
    jump=1 +2 +1
    * *
    cfn=(4)
    calls=1 +64 20
    * * 4
    cfi=(2)
    cfn=(5)
    calls=5 +128 30
    * * 50
    fn=(4)
    0xc0 20 9
    cfn=(6) below'2
    calls=3 +8 22
    * * 7
    fn=(6)
    +8 +2 7
    fl=(2)
    fn=(5)
    0x100 30 80

    totals: 129 6

    """

  static let v8 = """
    {"nodes": [
      {"id": 1, "callFrame": {"functionName": "(root)", "url": "", "lineNumber": -1}, "children": [2, 4]},
      {"id": 2, "callFrame": {"functionName": "", "url": "file:///a%20b/c.js", "lineNumber": 0, "columnNumber": 0}, "children": [3]},
      {"id": 3, "callFrame": {"functionName": "hot", "url": "file:///a%20b/c.js", "lineNumber": 4, "columnNumber": 2}},
      {"id": 4, "callFrame": {"functionName": "(idle)", "url": "", "lineNumber": -1}}],
     "startTime": 5000, "endTime": 9000, "samples": [3, 2, 3, 4], "timeDeltas": [100, 1000, -200, 2100]}
    """

  static let speedscope = """
    {"shared": {"frames": [{"name": "main", "file": "a.py", "line": 1}, {"name": "work"}]}, "profiles": [
      {"type": "sampled", "name": "one", "unit": "seconds", "samples": [[0, 1], [0], [0, 1]], "weights": [0.01, 0.02, 0.01]},
      {"type": "evented", "name": "two", "unit": "milliseconds", "events": [
        {"type": "O", "frame": 0, "at": 5}, {"type": "O", "frame": 1, "at": 6},
        {"type": "C", "frame": 1, "at": 9}, {"type": "C", "frame": 0, "at": 9.5}]}]}
    """

  private static let maps = "400000-500000 r-xp 00000000 00:00 77 /nowhere/job\n"

  static let gperftoolsCPU: [UInt8] =
    ([0, 3, 0, 10_000, 0, 7, 2, 0x401000, 0x402000, 0, 1, 0] as [UInt64]).flatMap {
      withUnsafeBytes(of: $0, Array.init)
    }
    + maps.utf8

  static let gperftoolsHeap = """
    heap profile:     2:  1048576 [     3:  1572864] @ heap_v2/524288
         2:  1048576 [     3:  1572864] @ 0x401000 0x402000

    MAPPED_LIBRARIES:
    \(maps)
    """

  static let flightRecorderText = """
    jdk.ExecutionSample {
      startTime = 00:16:41.250 (1970-01-01)
      sampledThread = "pool "a"" (javaThreadId = 1)
      state = "STATE_RUNNABLE"
      stackTrace = [
        java.util.HashMap.get(Object) line: 556
        Job.run(int, String[])
        ...
      ]
    }

    jdk.ObjectAllocationSample {
      startTime = 00:16:42.000
      weight = 1.5 MB
      eventThread = "main" (javaThreadId = 2)
      stackTrace = [
        Job.main(String[]) line: 3
      ]
    }

    jdk.DataLoss {
      amount = 8.0 kB
    }

    """
}
