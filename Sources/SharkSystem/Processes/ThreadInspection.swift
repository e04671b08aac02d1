import Glibc
import SharkModel

extension ThreadStatus {
  /// From `/proc`, which never stops the thread. Nil once the thread has ended.
  /// The format is in proc_pid_syscall(5).
  package init?(pid: Int32, tid: Int32) {
    let folder = "/proc/\(pid)/task/\(tid)/"
    var (words, isDenied) = ([ArraySlice<UInt8>](), false)
    do {
      words = try FileDescriptor(path: folder + "syscall").read(upTo: 256).split { $0 <= UInt8(ascii: " ") }
    } catch {
      guard error.code == EPERM || error.code == EACCES else { return nil }
      isDenied = true
    }
    let numbers = words.map { String(decoding: $0, as: UTF8.self) }.compactMap {
      $0.hasPrefix("0x") ? UInt64($0.dropFirst(2), radix: 16) : Int64($0).map(UInt64.init(bitPattern:))
    }
    if words.count == 1 {
      self = .runnable
    } else if numbers.count >= 3, numbers[numbers.count - 2] != 0 {
      let call = numbers.count == 9 ? numbers.prefix(7).map(Int64.init(bitPattern:)) : []
      self = .blocked(call: call, stackPointer: numbers[numbers.count - 2], programCounter: numbers[numbers.count - 1])
    } else {
      guard let state = LiveProcess(tid).status("State")?.first, state != "Z", state != "X" else { return nil }
      let function = Files.text(at: folder + "wchan", limit: 128).flatMap { $0.first?.isNumber == false ? $0 : nil }
      self = state == "R" ? .runnable : .blockedInKernel(function: function ?? "", isDenied: isDenied)
    }
  }
}
