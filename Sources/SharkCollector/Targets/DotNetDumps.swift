import Glibc
import SharkBinary
import SharkModel
import SharkSystem

/// Has the .NET processes among running ones write a jitdump for as long as they are recorded.
final class DotNetDumps {
  private var asked: [(port: DotNetPort, folder: FileDescriptor?, names: [String])] = []
  /// Of the processes that could not be asked.
  private(set) var warnings: [String] = []

  /// It fails where none of the processes, or their descendants, can list its code.
  init(of pids: [Int32]) throws(Failure) {
    var failures: [Failure] = []
    var hasList = false
    for process in LiveProcess.families(of: pids) {
      guard let home = JITHome(pid: process.pid) else { continue }
      // Turning the dump off afterwards would also end a list that somebody else has asked for.
      if Self.dumpPath(of: process) != nil || Self.hasPerfMap(in: home) {
        hasList = true
      } else if Self.isDotNet(process) {
        do { try ask(process, home: home) } catch { failures.append(error) }
      }
    }
    guard hasList || !asked.isEmpty else { throw failures.first ?? Self.refusal }
    warnings = failures.map { $0.message.sentenceCased }
  }

  deinit { finish() }

  static let refusal = Failure(
    "--jit works only on a command that Shark launches, or on a running .NET 8 or later.",
    "Start the runtime with its own flags (node \(JITName.nodeFlags); python3 -X perf); Shark then finds its list of code."
  )

  /// Turns the dumps off, and deletes them.
  func finish() {
    for (port, folder, names) in exchange(&asked, with: []) {
      // The process may have ended.
      try? port.disableDump()
      guard let folder else { continue }
      for name in names { unlink(folder.path(to: name)) }
    }
  }

  private func ask(_ process: LiveProcess, home: JITHome) throws(Failure) {
    let port = try DotNetPort(of: process, ownPID: home.ownPID)
    try port.enableDump()
    guard let path = Self.dumpPath(of: process), path.baseName == home.dumpName else {
      try? port.disableDump()
      throw Failure(
        "process \(process.pid) did not start its jitdump, so its methods have no names.",
        "It must be able to write /tmp, and to map a file there as executable; DOTNET_PerfMapJitDumpPath names another folder."
      )
    }
    let folder = try? FileDescriptor(handleOf: path.directoryName, root: process.root)
    asked.append((port, folder, [home.dumpName, home.mapName, home.assemblyListName]))
  }

  private static func dumpPath(of process: LiveProcess) -> String? {
    process.executableRegions.first { JITDump.isAnnounced(by: $0) && $0.path == $0.path.withoutDeletedMark }?.path
  }

  private static func hasPerfMap(in home: JITHome) -> Bool {
    FileStatus(path: home.folder.path(to: home.mapName)).map { $0.modified >= home.started } ?? false
  }

  /// A program that is published as one file has no `libcoreclr.so`, but has the runtime's threads.
  private static func isDotNet(_ process: LiveProcess) -> Bool {
    process.threads.contains { process.name(ofThread: $0)?.hasPrefix(".NET ") == true }
      || process.executableRegions.contains { $0.path.baseName.hasPrefix("libcoreclr.so") }
  }
}
