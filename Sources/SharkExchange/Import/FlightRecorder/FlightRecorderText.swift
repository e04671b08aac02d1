import SharkModel
import SharkSystem

/// Reads what `jfr print` writes: for each event `NAME {`, a line `KEY = VALUE` for each field, and `}`. A stack is a list
/// of lines, from the leaf up.
struct FlightRecorderText {
  private struct Event {
    /// Nil for a loss.
    let series: Int?
    var time: Int64 = -1
    var thread = ""
    var bytes: Int64 = 0
    var frames: [FrameID] = []
    var isTruncated = false
  }

  private var draft: SessionDraft
  private let span: ClosedRange<Nanoseconds>
  private var series = Self.kinds.map { Series(name: $0.series, kind: .plain, columns: $0.columns) }
  private var frames: [[UInt8]: FrameID] = [:]
  private var threads: [String: ThreadID] = [:]
  private var event: Event?
  private var isInStack = false

  private static let kinds: [(event: String, series: String, columns: [WeightColumn])] = [
    ("jdk.ExecutionSample", "samples", [.count]), ("jdk.CPUTimeSample", "cpu-samples", [.count]),
    ("jdk.NativeMethodSample", "native-samples", [.count]),
    ("jdk.ObjectAllocationSample", "allocation-samples", [.count, .bytes]),
  ]
  private static let loss = "jdk.DataLoss"
  private static let day = Nanoseconds.seconds(24 * 60 * 60)

  static var eventNames: String { (kinds.map(\.event) + [loss]).joined(separator: ",") }

  /// `span` is the recording's, in times since 1970.
  init(name: String, span: ClosedRange<Nanoseconds>) {
    self.span = span
    draft = SessionDraft(name: name, format: "Java Flight Recorder")
    draft.run.date = span.lowerBound
    draft.run.duration = span.upperBound - span.lowerBound
  }

  mutating func read(_ stream: ByteStream) {
    while case let piece = stream.peek(ByteStream.longestPiece), !piece.isEmpty {
      let end = piece.lastIndex(where: TextLines.isBreak).map { $0 + 1 } ?? piece.count
      for (_, line) in TextLines(UnsafeRawBufferPointer(rebasing: piece[..<end])) { read(line) }
      stream.skip(end)
    }
  }

  private mutating func read(_ whole: TextSlice) {
    let line = whole.trimmed
    if whole.first?.isBlank == false {
      endEvent()
      let name = line.prefix { !$0.isBlank }.text
      let index = Self.kinds.firstIndex { $0.event == name }
      if index != nil || name == Self.loss { event = Event(series: index) }
    } else if !isInStack {
      var value = line
      let key = value.takeWord().text
      if value.takeWord().text == "=" { readField(key, value.trimmed) }
    } else if line.elementsEqual("]".utf8) {
      isInStack = false
    } else if line.elementsEqual("...".utf8) {
      event?.isTruncated = true
    } else if !line.isEmpty {
      let key = Array(line)
      let frame = frames[key] ?? draft.frame(Self.location(of: line.name))
      frames[key] = frame
      event?.frames.append(frame)
    }
  }

  private mutating func readField(_ key: String, _ value: TextSlice) {
    switch key {
    case "startTime":
      let time = time(of: value.prefix { !$0.isBlank })
      event?.time = time ?? -1
    case "sampledThread", "eventThread": event?.thread = value.name
    case "weight": event?.bytes = Self.bytes(of: value.text)
    case "stackTrace": isInStack = value.elementsEqual("[".utf8)
    default: break
    }
  }

  /// The tool gives only the time of day, to the millisecond, which says too little in a recording of over a day.
  private func time(of text: TextSlice) -> Int64? {
    let parts = text.split(separator: UInt8(ascii: ":")).compactMap { Weight($0)?.value }
    let margin = Nanoseconds.seconds(60).count
    guard parts.count == 3, parts.allSatisfy({ $0 < 61 }),
      (span.upperBound - span.lowerBound).count < Self.day.count - 2 * margin
    else { return nil }
    let timeOfDay = Int64(((parts[0] * 60 + parts[1]) * 60 + parts[2]) * 1e9)
    let sinceStart = timeOfDay - span.lowerBound.count % Self.day.count
    return max(0, (sinceStart + margin + Self.day.count) % Self.day.count - margin)
  }

  /// From `24 bytes` or `1.5 MB`, whose units are powers of 1,024.
  private static func bytes(of text: String) -> Int64 {
    let words = text.split(separator: " ")
    let power = ["kB", "MB", "GB", "TB", "PB"].firstIndex { $0 == words.last }.map { $0 + 1 } ?? 0
    return words.first.flatMap { Double($0) }.flatMap { Weight($0 * Double(1 << (10 * power))) }?.rounded ?? 0
  }

  /// From `java.util.HashMap.get(Object) line: 556`.
  private static func location(of text: String) -> SourceLocation {
    let name = text.prefix { $0 != "(" }
    let rest = text[name.endIndex...]
    let parameters = rest[..<(rest.lastIndex(of: ")").map(rest.index(after:)) ?? rest.startIndex)]
    let package = name.split(separator: ".").dropLast(2).joined(separator: ".")
    var function = Function(name: String(name), library: .java(package: package.isEmpty ? nil : package))
    function.parameters = String(parameters)
    let words = rest[parameters.endIndex...].split(separator: " ")
    return SourceLocation(function, line: words.count > 1 && words[0] == "line:" ? UInt32(words[1]) ?? 0 : 0)
  }

  private mutating func endEvent() {
    isInStack = false
    guard let event = event.take() else { return }
    guard let index = event.series else {
      let cause = "Flight Recorder dropped some buffers of events. Give it more memory, with its option memorysize."
      return draft.run.ledger.add(1, of: .fullRings, because: cause)
    }
    var stack = event.isTruncated ? draft.truncatedRoot() : .absent
    for frame in event.frames.reversed() { stack = draft.stack(frame, under: stack) }
    let thread = threads[event.thread] ?? draft.addThread(named: Self.name(ofThread: event.thread))
    threads[event.thread] = thread
    series[index].events.threads.append(thread)
    series[index].events.stacks.append(stack)
    series[index].events.times.append(event.time)
    series[index].append(1, to: .count)
    series[index].append(event.bytes, to: .bytes)
  }

  /// From `"main" (javaThreadId = 1)`.
  private static func name(ofThread text: String) -> String {
    let quoted = text.dropFirst()
    return quoted.lastIndex(of: "\"").map { String(quoted[..<$0]) } ?? "[unknown]"
  }

  consuming func finish(name: String) throws(Failure) -> Import {
    endEvent()
    let found = series.filter { $0.events.count > 0 }.map { series in
      var ordered = series
      let times = series.events.times
      if times.contains(-1) {
        ordered.events.times = []
      } else {
        ordered.events = series.events.selecting(times.indices.sorted { times[$0] < times[$1] })
      }
      return ordered
    }
    guard !found.isEmpty else {
      throw Failure(
        "cannot import \(name): it is a Java flight recording with no samples of code or of allocations.",
        "Record with: -XX:StartFlightRecording=settings=profile,filename=FILE.jfr")
    }
    return Import(draft.finish(with: found))
  }
}
