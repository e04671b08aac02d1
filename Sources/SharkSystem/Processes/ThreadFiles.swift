import Glibc
import SharkModel

/// One thread's files in `/proc`, for a sampler that looks at it often. Each answer is nil once the thread is gone.
package struct ThreadFiles {
  private let schedstatFile: ProcFile
  private let statFile: ProcFile
  private let statusFile: ProcFile
  private let schedFile: ProcFile

  package init(_ task: TaskID) { self.init(folder: "/proc/\(task.pid)/task/\(task.tid)/") }

  /// Read them only on the calling thread.
  package static var ofCurrentThread: ThreadFiles { ThreadFiles(folder: "/proc/thread-self/") }

  private init(folder: String) {
    schedstatFile = ProcFile(folder + "schedstat")
    statFile = ProcFile(folder + "stat")
    statusFile = ProcFile(folder + "status")
    schedFile = ProcFile(folder + "sched")
  }

  /// They take about 2, 5 and 10 µs.
  package var times: SchedulerTimes? { schedstatFile.read(SchedulerTimes.init) }
  package var stat: ThreadStat? { statFile.read(ThreadStat.init) }
  package var details: ThreadDetails? { statusFile.read(ThreadDetails.init) }

  /// When it last ran, by a clock of the CPU that it ran on. Also nil where the kernel lacks CONFIG_SCHED_DEBUG.
  package var lastRun: Nanoseconds? {
    schedFile.read { text in
      var text = text
      return text.find("\nse.exec_start") && text.find(":") ? Nanoseconds(text.integer() as Int64) : nil
    }
  }
}

/// The kernel's Documentation/scheduler/sched-stats.rst describes them.
package struct SchedulerTimes: Equatable, Sendable {
  /// Of a thread that is on a CPU, it lags by up to a tick.
  package var onCPU = Nanoseconds.zero
  /// A wait counts once it is over.
  package var waitingForCPU = Nanoseconds.zero
  /// How often it has come onto a CPU.
  package var arrivals: Int64 = 0

  package init() {}

  package init(_ text: ProcText) {
    var text = text
    onCPU = Nanoseconds(text.integer() as Int64)
    waitingForCPU = Nanoseconds(text.integer() as Int64)
    arrivals = text.integer()
  }
}

/// From proc_pid_stat(5).
package struct ThreadStat: Sendable {
  /// The addresses that an `exec` sets. The kernel shows 1 and 0 to whoever may not trace the process.
  package struct Program: Equatable, Sendable {
    package let codeStart: UInt64
    package let stackStart: UInt64

    package var isLoading: Bool { codeStart == 0 }
    package var isHidden: Bool { codeStart == 1 }
  }

  package let name: [UInt8]
  package let parent: Int32
  /// The CPU time of the children that its process has waited for.
  package let childTime: Nanoseconds
  package let program: Program
  /// The signal that its parent gets when it ends.
  package let exitSignal: Int32
  package let cpu: Int32
  private let flags: UInt64

  private static let nanosecondsPerTick = 1_000_000_000 / UInt64(sysconf(Int32(_SC_CLK_TCK)))
  private static let exitingFlag: UInt64 = 0x4
  private static let forkedFlag: UInt64 = 0x40

  package var isExiting: Bool { flags & Self.exitingFlag != 0 }
  /// Whether it has not called `exec` since its `fork`.
  package var isForked: Bool { flags & Self.forkedFlag != 0 }

  package init?(_ text: ProcText) {
    var text = text
    guard let name = text.bracketedName() else { return nil }
    var next = 3
    func field(_ number: Int) -> UInt64 {
      text.skip(words: number - next)
      next = number + 1
      return text.number()
    }
    self.name = name
    parent = Int32(clamping: field(4))
    flags = field(9)
    childTime = Nanoseconds(Int64(clamping: (field(16) &+ field(17)) &* Self.nanosecondsPerTick))
    program = Program(codeStart: field(26), stackStart: field(28))
    exitSignal = Int32(clamping: field(38))
    cpu = Int32(clamping: field(39))
  }
}

/// From proc_pid_status(5).
package struct ThreadDetails: Sendable {
  package let pid: Int32
  /// 0 for none.
  package let tracer: Int32
  /// The size of its executable mappings, in KiB.
  package let codeSize: UInt64
  /// The signals that are waiting and that it does not block, and those that it has handlers for. Signal 1 is bit 0.
  private let waitingSignals: UInt64
  private let handledSignals: UInt64
  /// How often it has left a CPU.
  package let departures: Int64
  private let state: UInt8?

  /// On a CPU, or waiting for one.
  package var isRunnable: Bool { state == UInt8(ascii: "R") }
  package var isStoppedByTracer: Bool { state == UInt8(ascii: "t") }
  package var hasEnded: Bool { state == UInt8(ascii: "Z") || state == UInt8(ascii: "X") }
  package var hasSignal: Bool { waitingSignals != 0 }

  /// Whether a handler is about to run: for a waiting signal, or for `signal`, which may be 0.
  package func willRunHandler(passing signal: Int32) -> Bool {
    (waitingSignals | 1 << (Int(signal) - 1)) & handledSignals != 0
  }

  package init(_ text: ProcText) {
    var text = text
    func value(_ key: StaticString, radix: UInt64 = 10) -> UInt64 { text.find(key) ? text.number(radix: radix) : 0 }
    state = text.find("\nState:") ? text.word().first : nil
    pid = Int32(clamping: value("\nTgid:"))
    tracer = Int32(clamping: value("\nTracerPid:"))
    codeSize = value("\nVmExe:") &+ value("\nVmLib:")
    let pending = value("\nSigPnd:", radix: 16) | value("\nShdPnd:", radix: 16)
    waitingSignals = pending & ~value("\nSigBlk:", radix: 16)
    handledSignals = value("\nSigCgt:", radix: 16)
    departures = Int64(clamping: value("\nvoluntary_ctxt_switches:") &+ value("\nnonvoluntary_ctxt_switches:"))
  }
}
