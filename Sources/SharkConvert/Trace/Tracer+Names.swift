import SharkModel

/// What the kernel says of a thread's latest call, just after its entry or its return.
package enum CallName {
  /// What is behind a descriptor from now on; nil where that is unknown.
  case descriptor(Int64, String?, isResult: Bool)
  /// A path or a socket's address.
  case argument(Int, String)
  /// The path of an `exec` that has succeeded.
  case program(String)
}

/// Where the names of descriptors come from.
package enum FileNaming { case none, byKernel, byReadings }

/// The names of files, sockets and locks.
extension Tracer {
  /// Gives a call that has just begun the names that are known already.
  func name(_ row: inout TraceRow, as known: KnownCall, in thread: TracedThread) {
    let named = known.call.shape.named
    for place in named.indices {
      let value = row.details[Slot.arguments + named[place].argument]
      switch named[place].role {
      case .descriptor where value >= 0, .folder: row.details[Slot.texts + place] = text(of: value, in: thread)
      case .futex: row.details[Slot.texts + place] = variable(at: value, in: thread)
      default: break
      }
    }
    if !named.isEmpty { row.details[Slot.file] = file(of: row, as: known, in: thread) }
  }

  package func add(_ name: CallName, of task: TaskID) {
    guard let thread = thread(task) else { return }
    var text = Int64.unknown
    if case .descriptor(let number, let file, _) = name {
      text = file.map(log.argumentText) ?? .unknown
      thread.descriptors[number] = text
    }
    let isOpen = thread.call != nil
    guard let known = thread.knownCall, var row = thread.call ?? thread.endedCall else { return }
    let shape = known.call.shape
    if case .descriptor(_, _, isResult: true) = name, shape.givesDescriptor {
      row.details[Slot.texts + shape.named.count] = text
    }
    for (place, (argument, role)) in shape.named.enumerated() {
      let slot = Slot.texts + place
      switch (name, role) {
      case (.descriptor(let number, _, isResult: false), .descriptor),
        (.descriptor(let number, _, isResult: false), .folder):
        if isOpen && row.details[Slot.arguments + argument] == number { row.details[slot] = text }
      case (.argument(argument, let given), .path), (.argument(argument, let given), .address),
        (.program(let given), .path):
        if row.details[slot] == .unknown { row.details[slot] = log.argumentText(given) }
      default: break
      }
    }
    row.details[Slot.file] = file(of: row, as: known, in: thread)
    if isOpen { thread.call = row } else { thread.endedCall = row }
  }

  /// What a call is about: the file that it opened or names, the address that it connects to, or its first descriptor.
  /// A wait for events is about no one file.
  private func file(of row: TraceRow, as known: KnownCall, in thread: TracedThread) -> Int64 {
    let shape = known.call.shape
    func text(_ place: Int) -> Int64 { row.details[Slot.texts + place] }
    guard let first = shape.named.first else { return text(0) }
    guard first.role != .futex, known.cause != .eventWait else { return .unknown }
    if first.role == .descriptor {
      let hasAddress = shape.named.count > 1 && shape.named[1].role == .address && text(1) != .unknown
      if hasAddress { return text(1) }
      let descriptor = row.details[Slot.arguments + first.argument]
      return text(0) != .unknown || descriptor < 0 ? text(0) : unnamedFile
    }
    if shape.givesDescriptor && text(shape.named.count) != .unknown { return text(shape.named.count) }
    guard first.role == .folder else {
      return text(0) == .unknown ? unnamedFile : whole(text(0), in: thread.descriptors[SystemCall.workingFolder])
    }
    // With no path at all, some calls are about the descriptor itself.
    guard let path = row.details[Slot.arguments + first.argument + 1] == 0 ? "" : log.spelling(of: text(1)) else {
      return unnamedFile
    }
    if path.isEmpty { return text(0) == .unknown ? unnamedFile : text(0) }
    return whole(text(1), in: text(0))
  }

  private func whole(_ given: Int64, in start: Int64) -> Int64 {
    guard let path = log.spelling(of: given), !path.isEmpty, !path.hasPrefix("/"), let folder = log.spelling(of: start)
    else { return given }
    return log.argumentText((folder == "/" ? "" : folder) + "/" + path.trimmingPrefix("./"))
  }

  private func text(of descriptor: Int64, in thread: TracedThread) -> Int64 {
    guard naming == .byReadings else { return thread.descriptors[descriptor] }
    let table = descriptors(of: thread)
    let text = table.texts[descriptor]
    if text == .unknown && table.wantsReading(of: descriptor) {
      wantedDescriptors.append((thread.entry.thread.task, descriptor))
    }
    return text
  }

  func descriptors(of thread: TracedThread) -> DescriptorTable {
    let table = thread.entry.process.descriptors ?? DescriptorTable()
    thread.entry.process.descriptors = table
    return table
  }

  func followDescriptors(through row: TraceRow, as known: KnownCall, in thread: TracedThread, at time: Nanoseconds) {
    guard naming == .byReadings else { return }
    descriptors(of: thread).note(
      known.call.name, first: row.details[Slot.arguments], second: row.details[Slot.arguments + 1], at: time)
  }

  /// Those that are in use and have no name. Each is to be read, and given to `add(_:ofDescriptor:in:readAt:)` in its turn.
  package func takeWantedDescriptors() -> [(task: TaskID, descriptor: Int64)] { exchange(&wantedDescriptors, with: []) }

  package func add(_ name: String?, ofDescriptor descriptor: Int64, in task: TaskID, readAt start: Nanoseconds) {
    let table = tasks.table.processes[task.pid]?.descriptors
    table?.add(name.map(log.argumentText) ?? .unknown, of: descriptor, readAt: start)
  }

  private func variable(at address: Int64, in thread: TracedThread) -> Int64 {
    let (process, data) = (thread.entry.process, data(of: thread))
    if data.variables.version != process.space.version || data.variables.texts.count >= Limits.traceTexts {
      data.variables = (process.space.version, [:])
    }
    if let known = data.variables.texts[address] { return known }
    let name = process.space.image(withDataAt: RuntimeAddress(UInt64(bitPattern: address))).flatMap {
      inspector.variable(at: $0.place, in: $0.binary)
    }
    let text = name.map(log.argumentText) ?? .unknown
    data.variables.texts[address] = text
    return text
  }
}
