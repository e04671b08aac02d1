import Foundation
import Testing

/// Debian's, or those that `make pythons` names.
let pythons =
  ProcessInfo.processInfo.environment["SHARK_TEST_PYTHONS"]?.split(separator: " ").map(String.init)
  ?? ["/usr/bin/python3"]

let hasShortSlices =
  ((try? String(contentsOfFile: "/proc/sys/kernel/osrelease", encoding: .utf8)) ?? "")
  .split { !$0.isNumber }.compactMap { Int($0) }.lexicographicallyPrecedes([6, 12]) == false

/// An interpreter, and who records it: that decides between the BPF program and the checked read.
struct PythonUser: CustomTestStringConvertible {
  let python: String
  let isOrdinary: Bool

  static let all = pythons.flatMap { python in
    (isRoot ? [false, true] : [true]).map { PythonUser(python: python, isOrdinary: $0) }
  }

  var prefix: String { isOrdinary ? asOrdinaryUser : "" }
  var testDescription: String { python + (isOrdinary ? ", as a user" : ", as root") }
}

extension Workspace {
  /// Copies the scripts in, where any user can read them, and builds their native library.
  static func forPython() throws -> Workspace {
    let work = try Workspace()
    try work.run("cp -r $P/python/* .; gcc -O2 -g -fno-ipa-icf -shared -fPIC $P/natives.c -o natives.so")
    return work
  }

  func recordPython(_ arguments: String, as user: PythonUser, _ flags: String = "") throws -> Stacks {
    try run("\(user.prefix) shark record -o a.shk \(flags) -- \(user.python) -B \(arguments)")
    return try stacks()
  }

  /// The number of the line of a file that has this text.
  func line(of text: String, in file: String) throws -> Int {
    try #require(try read(file).components(separatedBy: "\n").firstIndex { $0.contains(text) }) + 1
  }
}

extension Stacks {
  static let unknownPython = "[Python frames unknown]"

  /// Those whose Python frames were read, with only these of their functions.
  func keeping(_ names: Set<String>) -> Stacks {
    let known = lines.filter { !$0.frames.contains(Self.unknownPython) }
    return Stacks(
      folded: known.map { "\($0.frames.filter(names.contains).joined(separator: ";")) \($0.weight)" }
        .joined(separator: "\n"))
  }
}
