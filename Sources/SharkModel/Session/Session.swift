/// Everything that one or more recordings or imports found: the one value on which the whole product meets.
package struct Session: Sendable {
  package var hosts: [RecordedHost] = []
  package var runs: [Run] = []
  package var processes: [RecordedProcess] = []
  package var threads: [RecordedThread] = []
  package var images: [Image] = []
  package var frames: [Frame] = []
  package var stacks = StackTree<Frame>()
  package var names = NameTable()
  package var series: [Series] = []
  /// What the details of events refer to.
  package var texts: [String] = []
  package var notes: [String] = []
  /// What was embedded, so that it can be annotated anywhere, and the JIT code that was sampled.
  package var code: [MachineCode] = []
  package var sources: [SourceText] = []

  package init() {}

  /// That of all its runs.
  package var ledger: Ledger { runs.reduce(into: Ledger()) { $0.merge($1.ledger) } }

  package var eventCount: Int { series.reduce(0) { $0 + $1.eventCount } }

  package var sampleCount: Int64 { series.reduce(0) { min($0 + $1.sampleCount, Limits.totalWeight) } }

  package func series(named name: String) -> Series? { series.first { $0.name == name } }

  package func series(of kind: Series.Kind) -> Series? { series.first { $0.kind == kind } }

  /// The series that is shown unless another is asked for, which a session lists first. A recorder that was killed in
  /// its first moments has described none yet.
  package var mainSeries: Series { series.first ?? .timeProfile(period: nil) }

  /// The text that a detail stands for.
  package func text(_ detail: Int64) -> String? { detail == .unknown ? nil : texts[Int(detail)] }

  /// For each thread, the index of its run.
  package var runOfThread: [Int] { threads.map { processes[$0.process].run.index } }

  package func process(of thread: ThreadID) -> RecordedProcess { processes[threads[thread].process] }

  /// That of the host on which the thread ran.
  package func architecture(of thread: ThreadID) -> Architecture {
    let host = runs[process(of: thread).run].host
    return host.exists ? hosts[host].architecture : .unknown
  }
}

extension Session {
  /// That of the first run's machine, where it is known.
  package var cpuCount: Int? {
    guard let host = runs.first?.host, host.exists, hosts[host].cpuCount > 0 else { return nil }
    return hosts[host].cpuCount
  }
}

package struct RecordedHost: Hashable, Sendable {
  package var name = ""
  package var kernel = ""
  package var architecture = Architecture.unknown
  package var cpuModel = ""
  package var cpuCount = 0

  package init() {}
}

/// Process and thread IDs get reused, so each process has an index of its own.
package struct RecordedProcess: Equatable, Sendable {
  package var run: RunID
  /// Nil where the source has no IDs, or for processes that were combined by name.
  package var pid: Int32?
  package var name: String
  package var parent = ProcessID.absent
  /// Empty where they are unknown or were left out.
  package var arguments: [String] = []
  /// Nil where the process began before the run.
  package var start: Nanoseconds?
  /// Nil where the process outlived the run.
  package var end: Nanoseconds?
  /// What the kernel accounted to it during the run; nil where that is unknown.
  package var cpuTime: Nanoseconds?

  package init(run: RunID, pid: Int32?, name: String) {
    self.run = run
    self.pid = pid
    self.name = name
  }
}

package struct RecordedThread: Equatable, Sendable {
  package var process: ProcessID
  package var tid: Int32?
  package var name: String
  package var start: Nanoseconds?
  package var end: Nanoseconds?
  package var cpuTime: Nanoseconds?

  package init(process: ProcessID, tid: Int32?, name: String) {
    self.process = process
    self.tid = tid
    self.name = name
  }
}
