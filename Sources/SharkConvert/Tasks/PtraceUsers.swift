import SharkBinary
import SharkSystem

/// Knows the programs that call ptrace, such as debuggers, by the functions that they import.
package struct PtraceUsers {
  private var known: [[UInt64]: Bool] = [:]

  private static let mostKnown = 4096

  package init() {}

  package mutating func callsPtrace(_ pid: Int32) -> Bool {
    let path = LiveProcess(pid).path + "/exe"
    guard let status = FileStatus(path: path) else { return false }
    let key = [status.device, status.inode, UInt64(bitPattern: status.modified.count)]
    if let answer = known[key] { return answer }
    if known.count > Self.mostKnown { known = [:] }
    let answer = (try? FileDescriptor(regularFile: path)).flatMap(ElfFile.init)?.imports("ptrace") ?? false
    known[key] = answer
    return answer
  }
}
