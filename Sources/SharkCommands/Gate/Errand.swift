import Glibc
import SharkModel
import SharkSystem

/// A process that `bench` runs to its end, with no input, and with its output held back.
struct Errand {
  let status: Int32
  let wasInterrupted: Bool
  let output: FileDescriptor
  private let errors: FileDescriptor

  private static let shownLines = 10

  /// Without `separatesOutput`, all that it writes counts as errors. `tick` is called a few times a second.
  init(
    _ words: [String], surroundings: ChildProcess.Surroundings, separatesOutput: Bool, signals: SignalQueue,
    tick: () -> Void
  ) throws(Failure) {
    let (child, output, errors) = try attempt("start \(words[0])") { () throws(SystemError) in
      let nothing = UnsafeRawBufferPointer(start: nil, count: 0)
      let errors = try FileDescriptor(holding: nothing)
      let output = separatesOutput ? try FileDescriptor(holding: nothing) : errors
      let child = try ChildProcess(
        words, signalMask: signals.originalMask, output: .files(output: output, errors: errors),
        surroundings: surroundings)
      try child.start()
      return (child, output, errors)
    }
    var wasInterrupted = false
    while child.exitStatus == nil {
      tick()
      waitUntilReadable([signals.descriptor], timeout: .milliseconds(250))
      while let signal = signals.next() {
        guard signal.number != SIGCHLD else { continue }
        wasInterrupted = true
        if !signal.isFromTerminal { child.send(signal.number) }
      }
      child.reap()
    }
    status = child.exitStatus ?? 0
    self.wasInterrupted = wasInterrupted
    self.output = output
    self.errors = errors
  }

  func failure(of subject: String) -> Failure {
    let size = Int((try? errors.status().size) ?? 0)
    let tail = String(decoding: (try? errors.read(upTo: 4096, at: max(0, size - 4096))) ?? [], as: UTF8.self)
    let lines = tail.split(separator: "\n").filter {
      !$0.hasPrefix("shark: wrote ") && !$0.hasPrefix("shark: warning: No samples")
    }
    return Failure(
      "\(subject) failed with status \(status), so there is no result.",
      advice: (lines.isEmpty ? [] : ["Its last output:"]) + lines.suffix(Self.shownLines).map(String.init))
  }
}
