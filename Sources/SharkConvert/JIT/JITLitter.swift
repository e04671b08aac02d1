import Glibc
import SharkBinary
import SharkModel
import SharkSystem

/// The files that one process writes only because of `--jit`. node has no setting that would put them elsewhere, so they
/// are deleted as soon as Shark has them open.
final class JITLitter {
  private let process: LiveProcess
  private let home: JITHome
  private let keepsLists: Bool
  private let keepsLogs: Bool
  /// The folder that the process started in, and that of its dump.
  private var folders: [FileDescriptor] = []

  /// V8 writes its log only where it can write a dump too. Other folders are not listed, since they may be large.
  private var hasDump = false

  /// How the arguments start by which a command asks for a perf map or a dump itself, or for V8's log.
  private static let listFlags = ["--perf-prof", "--perf-basic-prof", "-Xperf", "-XX:+DumpPerfMap", "--profile="]
  private static let pythonListOptions = ["perf", "perf_jit"]
  private static let logFlags = ["--prof", "--log-"]
  /// The lines that V8 logs when nobody has asked for anything.
  private static let idleLogLines: Set<Substring> = [
    "v8-version", "v8-platform", "new", "delete", "heap-capacity", "heap-available",
  ]
  private static let examinedLogBytes = 16 << 10

  init(of pid: Int32, in home: JITHome, keepsLists: Bool) {
    process = LiveProcess(pid)
    self.home = home
    // V8 takes `_` for `-` in a flag.
    let arguments = process.arguments.dropFirst()
    func has(_ flags: [String]) -> Bool {
      arguments.contains { argument in flags.contains(where: argument.replacing("_", with: "-").hasPrefix) }
    }
    let pythonOptions = zip(arguments, arguments.dropFirst()).filter { $0.0 == "-X" }.map(\.1)
    self.keepsLists =
      keepsLists || has(Self.listFlags) || pythonOptions.contains(where: Self.pythonListOptions.contains)
    keepsLogs = has(Self.logFlags)
    noteCurrentFolder()
  }

  /// `path` is as the process sees it.
  func noteDump(at path: String) {
    hasDump = true
    add(try? FileDescriptor(handleOf: path.directoryName, root: process.root))
  }

  /// Call it once the dump is open, or will not be needed. It opens the perf map of `lists` before it deletes that.
  func sweep(after lists: JITProcess?) {
    hasDump = hasDump || folders.contains { FileStatus(path: $0.path(to: home.dumpName)) != nil }
    if !keepsLists {
      lists?.map?.look()
      for name in [home.mapName, home.assemblyListName] { remove(name, in: home.folder) }
      for folder in folders + [home.folder] { remove(home.dumpName, in: folder) }
    }
    guard hasDump && !keepsLogs else { return }
    // V8 starts a log for each worker thread, in the folder that the process is in by then.
    if lists?.hasEnded == false { noteCurrentFolder() }
    for folder in folders {
      for name in Files.entries(in: folder.path(to: "."))
      where name.hasPrefix("isolate-") && name.hasSuffix("-\(home.ownPID)-v8.log") && isIdleLog(name, in: folder) {
        remove(name, in: folder)
      }
    }
  }

  private func noteCurrentFolder() { add(try? FileDescriptor(handleOf: process.path + "/cwd")) }

  private func add(_ folder: FileDescriptor?) {
    guard let folder, let status = try? folder.status(),
      !folders.contains(where: { (try? $0.status())?.isSameFile(as: status) == true })
    else { return }
    folders.append(folder)
  }

  private func isIdleLog(_ name: String, in folder: FileDescriptor) -> Bool {
    guard let log = try? FileDescriptor(growingFile: folder.path(to: name)), let size = try? log.status().size,
      let bytes = try? log.read(upTo: min(Int(size), Self.examinedLogBytes))
    else { return false }
    // The last line may be cut.
    let lines = String(decoding: bytes, as: UTF8.self).split(separator: "\n").dropLast()
    return lines.allSatisfy { Self.idleLogLines.contains($0.prefix { $0 != "," }) }
  }

  /// Only a plain file that the process itself can have written.
  private func remove(_ name: String, in folder: FileDescriptor) {
    let path = folder.path(to: name)
    guard let status = FileStatus(path: path, followingLinks: false), status.isRegular, status.owner == home.owner,
      status.modified >= home.started
    else { return }
    unlink(path)
  }
}
