import CHeapProtocol
import CJavaProtocol
import Glibc
import SharkAdvice
import SharkBinary
import SharkCode
import SharkConvert
import SharkModel
import SharkPerf
import SharkRemote
import SharkSession
import SharkSystem

@testable import SharkAgents
@testable import SharkCollector
@testable import SharkSymbols

/// What a profiled process controls: its binaries, its shared memory and its messages.
extension FuzzTarget {
  /// The kernel's IDs end below it, so it is of no process.
  private static let pid: Int32 = 1 << 22

  static let elf = FuzzTarget(
    name: "elf",
    uses: [
      { input in
        guard let binary = ImageFile(input.file, path: "/nowhere/program") else { return }
        let finder = DebugFileFinder(SymbolSearch())
        let (table, reader) = (
          UnwindTable(binary, finder: SharedDebugFileFinder(SymbolSearch())),
          CodeReader(binary, as: binary.image, finder: finder)
        )
        let extents = reader.namer.extents.prefix(20)
        for address in (extents.flatMap { [$0.lowerBound, $0.upperBound &- 1] } + [0x1020]).map(FileAddress.init) {
          _ = (table.rule(at: address), table.function(around: address), table.hasOneCaller(address))
          _ = (reader.namer.locations(at: address), reader.namer.extent(around: address))
        }
        if let elf = ElfFile(input.file) { _ = (elf.staticProbes, elf.symbols(of: [.function, .variable])) }
        _ = StaticAnalysis(run: Run(), host: RecordedHost(), readers: [reader])
      }
    ])

  /// The words of a ring, whose laps are put right.
  static let heapAgent = FuzzTarget(
    name: "heap-agent",
    uses: [nil, 4096].map { (sampleBytes: Int64?) -> Use in
      { input in
        var bytes = input.bytes
        for slot in stride(from: 0, to: bytes.count, by: 32) { bytes[slot] = bytes[slot] & ~63 | 1 }
        let file = try sealedFile(bytes, at: Int(SHARK_HEAP_HEADER_BYTES), size: HeapRing.size)
        try record { pipeline in
          let ring = try HeapRing(file, offset: 0)
          let arrival = Arrival(greeting: Greeting(ring.greeting), pid: pid, ring: ring, inheritance: Inheritance())
          let context = HeapContext(in: pipeline, sampleBytes: sampleBytes, untraced: UntracedCode())
          let process = AgentProcess(arrival, ring: ring, context: context)
          process.program.begin()
          _ = try process.read(upTo: .never, stage: .running, pausingAt: .never)
          process.closeBooks()
          _ = (context.launches.unanswered, context.untraced.warnings)
          var totals = HeapTotals()
          for _ in 0..<3 { totals.add(process, tracesOperators: false) }
        }
      }
    } + [readFamily],
    seeds: {
      func slot(_ kind: Int32, _ detail: Int, _ words: UInt64...) -> [UInt8] {
        ([UInt64(kind) << 6 | 7 << 10 | UInt64(detail) << 32] + words).withUnsafeBytes(Array.init)
      }
      func note(_ kind: Int32, _ text: String) -> [UInt8] {
        stride(from: 0, to: text.utf8.count, by: 24).flatMap { start in
          let piece = text.utf8.dropFirst(start).prefix(24)
          return slot(SHARK_HEAP_TEXT, piece.count) + piece + repeatElement(0, count: 24 - piece.count)
        } + slot(SHARK_HEAP_NOTE, Int(kind), 5, 0, 0)
      }
      let parts = [
        note(SHARK_HEAP_CMDLINE, "a\0b\0"), note(SHARK_HEAP_CODE, "1000-3000 r-xp 00001000 08:01 12 /nowhere/a\n"),
        note(SHARK_HEAP_INHERITED_CODE, "4000-5000 rwxp 0 00:00 0\n"),
        note(SHARK_HEAP_STATUS, "Name:\ta\nVmHWM:\t 900 kB\nRssAnon:\t 80 kB\nRssFile:\t 8 kB\n"),
        note(SHARK_HEAP_SPAWNED, "8 4 /nowhere/c"), note(SHARK_HEAP_EXEC, "7 0 /nowhere/b"),
        note(SHARK_HEAP_MESSAGE, "shark:thread:1f"), slot(SHARK_HEAP_FRAMES, 3, 0x1100, 0x1200, 0x4010),
        slot(SHARK_HEAP_ALLOCATE, 3, 10, 0x80, 100), slot(SHARK_HEAP_RESIZING, 0, 11, 0x80, 0),
        slot(SHARK_HEAP_RESIZED, 1, 12, 0, 0), slot(SHARK_HEAP_RELEASE, 1, 13, 0x80, 0),
      ]
      return [parts.flatMap { $0 }]
    })

  /// The input is both the family's header and that of a child's ring.
  @Sendable private static func readFamily(_ input: FuzzInput) throws {
    let headerSize = Int(SHARK_HEAP_HEADER_BYTES)
    let file = try sealedFile(input.bytes, at: 0, size: headerSize + 3 * HeapRing.size)
    _ = pwrite(file.number, input.bytes, min(input.bytes.count, headerSize), headerSize + HeapRing.size)
    let untraced = UntracedCode()
    let family = try ProcessFamily(file, name: "a", hasOwnPIDs: false, untraced: untraced)
    for (ring, _) in family.poll(at: .now) { _ = (Greeting(ring.greeting), ring.backlog) }
    family.closeBooks(at: .now)
    _ = untraced.warnings
  }

  static let javaAgent = FuzzTarget(
    name: "java-agent",
    uses: [JavaJob.time(period: Nanoseconds(1000)), .allocations(sampleBytes: 4096), .calls(classes: [])].map { job in
      { input in
        let header = MemoryLayout<shark_java_ring>.size
        let file = try sealedFile(input.bytes, at: header, size: header + 8 * Int(SHARK_JAVA_WORDS))
        try record { pipeline in
          guard let ring = JavaRing(path: "/proc/self/fd/\(file.number)") else { fatalError("the ring was refused") }
          ring[\.pid] = UInt64(pid)
          let writer = job.makeWriter(in: pipeline, tally: AgentSampleTally())
          let machine = JavaMachine(pid: pid, ring: ring, writer: writer, pipeline: pipeline)
          ring.take()
          machine.read(upTo: .now)
          machine.finish(at: .now)
          _ = (machine.ledger, machine.callOverhead)
        }
      }
    },
    seeds: {
      func words(_ words: UInt64...) -> [UInt8] { words.withUnsafeBytes(Array.init) }
      func record(_ kind: Int32, _ parts: [UInt8]...) -> [UInt8] {
        let body = parts.flatMap { $0 }
        let length = (body.count + 7) / 8
        let header: UInt64 = UInt64(kind) | UInt64(length + 2) << 8 | 7 << 32
        return words(header, 100) + body + [UInt8](repeating: 0, count: length * 8 - body.count)
      }
      let method = words(9) + "run\0(I[Ljava/lang/String;)V\0".utf8 + words(1) + [0, 0, 12, 0]
      let parts = [
        record(SHARK_JAVA_START, Array("/nowhere\0a.jar:b\0a.B\0".utf8)),
        record(SHARK_JAVA_CLASS, Array("La/B$$Lambda$1.0x01;\0B.java\0".utf8), method),
        record(SHARK_JAVA_THREAD, words(7, 2), Array("main\0".utf8)),
        record(SHARK_JAVA_CODE, words(0x1000, 0x100, 0), Array("stub\0".utf8)),
        record(SHARK_JAVA_SAMPLE, words(1, 0, 0x1010, 1, 9, 0, 16), Array(repeating: 1, count: 19 * 8)),
        record(SHARK_JAVA_ALLOCATE, words(1, 64, 1, 9, 0), Array("[[I\0".utf8)), record(SHARK_JAVA_ENTER, words(9)),
        record(SHARK_JAVA_EXIT, words(9)), record(SHARK_JAVA_REACHABLE, words(1)), record(SHARK_JAVA_CENSUS),
      ]
      return [parts.flatMap { $0 }]
    })

  /// `shark control`, `shark.h`'s messages and signposts, and the packets of a remote recording.
  static let control = FuzzTarget(
    name: "control",
    uses: [
      { input in
        let server = try ControlServer(targets: [pid])
        for name in LocalSocket.names(startingWith: "shark-recorder-\(getpid())-\(pid).") {
          try LocalSocket(connectingTo: name).send(input.text)
        }
        for request in server.takeRequests(targetUsers: { [] }) { _ = SessionNames.safe(request.label) }
        _ = ProgramMessage(mappedPath: "/memfd:shark:" + input.text)
      },
      { input in
        var buffer = input.bytes
        while try Packet.take(from: &buffer) != nil {}
      },
      { input in
        var bytes = withUnsafeBytes(of: UInt64(pid), Array.init) + input.bytes + repeatElement(0, count: 64)
        // A head far ahead only makes the reader count losses for a while.
        bytes.replaceSubrange(65..<72, with: repeatElement(0, count: 7))
        let file = try sealedFile(bytes, at: 0, size: 128 * (1 << 16 + 1))
        try record { pipeline in
          let ring = SignpostRing(path: "/proc/self/fd/\(file.number)", ownPID: pid, isNew: true) { _ in false }
          guard let ring else { fatalError("the ring was refused") }
          let task = TaskID(pid: pid, tid: pid)
          let writer = SignpostWriter(areEvents: true, in: pipeline)
          _ = pipeline.tasks.entry(for: task, at: .zero)
          for entry in ring.read() { _ = writer.add(entry.signpost, of: task, at: entry.time) }
        }
      },
    ],
    seeds: {
      let slots = (1...2).flatMap { [$0, 50 * $0, 1, 0, 1, 2, 3, 4, 0x6261_0401 + $0] + repeatElement(0, count: 7) }
      let ring = [0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0] + slots
      return [ring.withUnsafeBytes(Array.init), Array("snapshot a".utf8), Array("start:a".utf8), [4, 1, 0, 0, 0, 65]]
    })

  static func sealedFile(_ bytes: [UInt8], at offset: Int, size: Int) throws -> FileDescriptor {
    typealias Create = @convention(c) (UnsafePointer<CChar>, UInt32) -> Int32
    // MFD_ALLOW_SEALING, F_ADD_SEALS and F_SEAL_SHRINK, which Swift's Glibc leaves out.
    let file = FileDescriptor(unsafeBitCast(dlsym(nil, "memfd_create"), to: Create.self)("fuzz", 2))
    try file.write(repeatElement(0, count: offset) + bytes)
    ftruncate(file.number, size)
    _ = fcntl(file.number, 1033, 2)
    return file
  }

  /// Whatever `feed` gives the pipeline, the session that comes of it must open whole.
  private static func record(feed: (Pipeline) throws -> Void) throws {
    let pipeline = Pipeline(
      origin: Nanoseconds(1), admission: Admission(), inspector: LiveInspector(storesArguments: false),
      search: SymbolSearch())
    try feed(pipeline)
    var update = pipeline.takeOutput(after: .now, isFinal: true, endingSegment: true).update
    update.runs = [(RunID(0), Run())]
    let output = try FuzzInput([])
    let writer = try SessionWriter { [file = output.file] in try? file.write($0) }
    _ = try writer.beginSegment()
    try writer.write(update)
    try writer.finish()
    if let damage = try SessionFile(path: output.path).damage { fatalError("the session \(damage)") }
  }
}

extension HeapContext {
  /// With an agenda that no one listens to.
  init(in pipeline: Pipeline, sampleBytes: Int64?, untraced: UntracedCode) {
    self.init(
      pipeline: pipeline, agenda: Agenda(admission: pipeline.admission, clock: .system), sampleBytes: sampleBytes,
      storesArguments: true, untraced: untraced)
  }
}
