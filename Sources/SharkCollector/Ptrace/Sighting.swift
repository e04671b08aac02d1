import SharkConvert
import SharkModel
import SharkPerf
import SharkRuntimes
import SharkSystem

/// Something that the ptrace sampler's thread has seen.
enum Sighting: Sendable {
  case task(TaskEvent)
  case arguments([String], of: Int32)
  case processEnded(Int32)
  /// All that a thread has used during the run. It comes before its exit, or at the end.
  case cpuTime(Nanoseconds, of: Int32)
  case sample(StoppedSample)
  case look(ThreadLook)
  /// Of a thread that has been blocked since its last look.
  case reading(ThreadReading)
  /// The code objects that are new in the Python frames of the next sample or reading.
  case pythonCode(PythonChain)
  /// From `shark.h`, with the sender's own time stamp.
  case message(String, from: TaskID, at: Nanoseconds)
  case switched(isOn: Bool)
}

/// A thread that was seen on a CPU.
struct StoppedSample: Sendable {
  let task: TaskID
  let cpu: Int32
  /// The looks that saw it there. A thread in a long system call stops only at the end of that.
  let count: Int
  let weight: Nanoseconds
  /// Nil where it could not be stopped.
  var registers: ThreadRegisters?
  var stack: [UInt8] = []
  /// The return addresses that frame pointers lead to.
  var chain: [UInt64] = []
  var runtime: RuntimeReading?
}
