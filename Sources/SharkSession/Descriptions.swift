import SharkModel
import SharkSystem

/// A value that a `DESC` chunk holds as a message. Field 1 of each is its ID.
protocol DescriptionEntry {
  func encode(to message: inout MessageWriter)
}

/// An entry that is read one field at a time.
protocol Described: DescriptionEntry {
  static var blank: Self { get }
  mutating func decode(_ field: MessageField) throws(MalformedData)
  /// Whether it can stand in `session` at index `id`.
  func fits(_ session: Session, at id: Int) -> Bool
}

extension MessageWriter {
  fileprivate mutating func put(_ field: Int, counts: [(name: String, count: Int64)]) {
    for (name, count) in counts.sorted(by: <) {
      putMessage(field) {
        $0.putItem(1, name.utf8)
        $0.put(2, signed: count)
      }
    }
  }

  fileprivate mutating func put(_ field: Int, time: Nanoseconds?) { put(field, signed: time?.count) }
  fileprivate mutating func put<Element>(_ field: Int, id: ID<Element>) {
    put(field, unsigned: id.exists ? id.rawValue : nil)
  }
}

extension MessageField {
  fileprivate func id<Element>() throws(MalformedData) -> ID<Element> { ID(rawValue: try integer()) }

  /// A quantity that is safe to add to others.
  func amount() throws(MalformedData) -> Int64 {
    guard (0...Limits.totalWeight).contains(signed) else { throw MalformedData("a time or count is out of range") }
    return signed
  }

  fileprivate func time() throws(MalformedData) -> Nanoseconds { Nanoseconds(try amount()) }

  fileprivate func mark() throws(MalformedData) -> Mark {
    var mark = Mark(name: "", detail: "", start: .zero, end: .zero)
    try contents.forEachField { field throws(MalformedData) in
      switch field.number {
      case 1: mark.name = field.text
      case 2: mark.detail = field.text
      case 3: mark.start = try field.time()
      case 4: mark.end = try field.time()
      case 5: mark.tid = try field.integer()
      default: break
      }
    }
    return mark
  }

  /// A message whose field 1 is a name and field 2 its value.
  func pair() throws(MalformedData) -> (name: String, value: MessageField) {
    var reader = contents
    guard let name = try reader.field(), name.number == 1, let value = try reader.field(), value.number == 2 else {
      throw MalformedData("a name has no value")
    }
    return (name.text, value)
  }
}

extension RecordedHost: Described {
  static var blank: Self { Self() }

  func encode(to message: inout MessageWriter) {
    message.put(2, text: name)
    message.put(3, text: kernel)
    message.put(4, text: architecture.name)
    message.put(5, text: cpuModel)
    message.put(6, unsigned: cpuCount)
  }

  mutating func decode(_ field: MessageField) throws(MalformedData) {
    switch field.number {
    case 2: name = field.text
    case 3: kernel = field.text
    case 4: architecture = Architecture(name: field.text)
    case 5: cpuModel = field.text
    case 6: cpuCount = try field.integer()
    default: break
    }
  }

  func fits(_ session: Session, at id: Int) -> Bool { true }
}

extension Run: Described {
  static var blank: Self { Self() }

  func encode(to message: inout MessageWriter) {
    message.put(2, id: host)
    message.put(3, text: subject)
    for word in command { message.putItem(4, word.utf8) }
    message.put(5, text: configName)
    for (key, value) in settings.sorted(by: <) {
      message.putMessage(6) {
        $0.putItem(1, key.utf8)
        $0.putItem(2, value.utf8)
      }
    }
    message.put(7, text: sharkVersion)
    message.put(8, time: date)
    message.put(9, time: duration)
    message.put(10, time: cpuTime)
    message.put(11, time: systemTime)
    message.put(12, unsigned: excludesKernel ? 1 : nil)
    message.put(13, unsigned: exitStatus)
    for (kind, count) in ledger.counts.sorted(by: { $0.key.name < $1.key.name }) {
      message.putMessage(14) { entry in
        entry.putItem(1, kind.name.utf8)
        entry.put(2, signed: count)
        for cause in ledger.causes[kind]?.sorted() ?? [] { entry.putItem(3, cause.utf8) }
      }
    }
    for warning in warnings { message.putItem(15, warning.utf8) }
    for word in reportDefaults { message.putItem(16, word.utf8) }
    message.put(17, time: wallTime)
    message.put(18, signed: peakMemory)
    message.put(19, text: label)
    for mark in marks {
      message.putMessage(20) {
        $0.put(1, text: mark.name)
        $0.put(2, text: mark.detail)
        $0.put(3, time: mark.start)
        $0.put(4, time: mark.end)
        $0.put(5, unsigned: mark.tid)
      }
    }
    message.put(21, counts: eventCounts.map { ($0, $1) })
    message.put(22, text: reportQuery)
  }

  mutating func decode(_ field: MessageField) throws(MalformedData) {
    switch field.number {
    case 2: host = try field.id()
    case 3: subject = field.text
    case 4: command.append(field.text)
    case 5: configName = field.text
    case 6:
      let (key, value) = try field.pair()
      settings[key] = value.text
    case 7: sharkVersion = field.text
    case 8: date = Nanoseconds(field.signed)
    case 9: duration = try field.time()
    case 10: cpuTime = try field.time()
    case 11: systemTime = try field.time()
    case 12: excludesKernel = field.unsigned != 0
    case 13: exitStatus = try field.integer()
    case 14:
      let (name, count) = try field.pair()
      ledger.add(try count.amount(), of: Anomaly(name: name))
      try field.contents.forEachField { if $0.number == 3 { ledger.explain(Anomaly(name: name), by: $0.text) } }
    case 15: warnings.append(field.text)
    case 16: reportDefaults.append(field.text)
    case 17: wallTime = try field.time()
    case 18: peakMemory = try field.amount()
    case 19: label = field.text
    case 20: marks.append(try field.mark())
    case 21:
      let (name, count) = try field.pair()
      eventCounts[name] = try count.amount()
    case 22: reportQuery = field.text
    default: break
    }
  }

  func fits(_ session: Session, at id: Int) -> Bool { !host.exists || host.index < session.hosts.count }
}

extension RecordedProcess: Described {
  static var blank: Self { Self(run: .absent, pid: nil, name: "") }

  func encode(to message: inout MessageWriter) {
    message.put(2, id: run)
    message.put(3, unsigned: pid)
    message.put(4, text: name)
    message.put(5, id: parent)
    for word in arguments { message.putItem(6, word.utf8) }
    message.put(7, time: start)
    message.put(8, time: end)
    message.put(9, time: cpuTime)
  }

  mutating func decode(_ field: MessageField) throws(MalformedData) {
    switch field.number {
    case 2: run = try field.id()
    case 3: pid = try field.integer()
    case 4: name = field.text
    case 5: parent = try field.id()
    case 6: arguments.append(field.text)
    case 7: start = try field.time()
    case 8: end = try field.time()
    case 9: cpuTime = try field.time()
    default: break
    }
  }

  func fits(_ session: Session, at id: Int) -> Bool {
    run.index < session.runs.count && (!parent.exists || parent.index < id)
  }
}

extension RecordedThread: Described {
  static var blank: Self { Self(process: .absent, tid: nil, name: "") }

  func encode(to message: inout MessageWriter) {
    message.put(2, id: process)
    message.put(3, unsigned: tid)
    message.put(4, text: name)
    message.put(5, time: start)
    message.put(6, time: end)
    message.put(7, time: cpuTime)
  }

  mutating func decode(_ field: MessageField) throws(MalformedData) {
    switch field.number {
    case 2: process = try field.id()
    case 3: tid = try field.integer()
    case 4: name = field.text
    case 5: start = try field.time()
    case 6: end = try field.time()
    case 7: cpuTime = try field.time()
    default: break
    }
  }

  func fits(_ session: Session, at id: Int) -> Bool { process.index < session.processes.count }
}

extension Image: Described {
  static var blank: Self { Self(path: "", kind: .unknown) }

  func encode(to message: inout MessageWriter) {
    message.put(2, text: path)
    message.put(3, unsigned: kind.rawValue)
    message.put(4, bytes: buildID)
    message.put(5, unsigned: size)
    message.put(6, time: modified)
    message.put(7, text: architecture.name)
  }

  mutating func decode(_ field: MessageField) throws(MalformedData) {
    switch field.number {
    case 2: path = field.text
    case 3: kind = Library.Kind(rawValue: try field.integer()) ?? .unknown
    case 4: buildID = Array(field.contents.rest)
    case 5: size = try field.integer()
    case 6: modified = Nanoseconds(field.signed)
    case 7: architecture = Architecture(name: field.text)
    default: break
    }
  }

  func fits(_ session: Session, at id: Int) -> Bool { true }
}

extension String: Described {
  static var blank: Self { "" }
  func encode(to message: inout MessageWriter) { message.put(2, text: self) }
  mutating func decode(_ field: MessageField) { if field.number == 2 { self = field.text } }
  func fits(_ session: Session, at id: Int) -> Bool { true }
}
