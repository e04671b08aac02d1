import Glibc
import SharkModel

/// Small reads for which absence is an ordinary answer, as in `/proc`, where files come and go.
package enum Files {
  package static func bytes(at path: String, limit: Int = 64 << 20) -> [UInt8]? {
    try? FileDescriptor(path: path).read(upTo: limit)
  }

  package static func text(at path: String, limit: Int = 64 << 20) -> String? {
    bytes(at: path, limit: limit).map { String(decoding: $0, as: UTF8.self) }
  }

  /// The names in a folder, in no order.
  package static func entries(in path: String) -> [String] {
    guard let directory = opendir(path.systemText) else { return [] }
    defer { closedir(directory) }
    var names: [String] = []
    while let entry = readdir(directory), let offset = MemoryLayout<dirent>.offset(of: \.d_name) {
      let name = String(systemText: (UnsafeRawPointer(entry) + offset).assumingMemoryBound(to: CChar.self))
      if name != "." && name != ".." { names.append(name) }
    }
    return names
  }

  package static func linkTarget(of path: String) -> String? {
    var buffer = [UInt8](repeating: 0, count: Int(PATH_MAX))
    let length = readlink(path.systemText, &buffer, buffer.count)
    return length < 0 ? nil : String(argument: Array(buffer[..<length]))
  }

  /// The absolute path, with links followed.
  package static func resolved(_ path: String) -> String? {
    guard let real = realpath(path.systemText, nil) else { return nil }
    defer { free(real) }
    return String(systemText: real)
  }

  /// `path` with its links followed. In a folder that anyone may write to, it refuses a link, a FIFO or a device of
  /// another user, as the kernel does only under `fs.protected_symlinks` and `fs.protected_fifos`.
  static func placeToWrite(_ path: String) throws(Failure) -> String {
    var (place, parts, links) = (path.hasPrefix("/") ? "" : ".", path.split(separator: "/").reversed() as Array, 0)
    let sudoUser = Machine.environment("SUDO_UID").flatMap { uid_t($0) }
    while let part = parts.popLast() {
      let (folder, next) = (FileStatus(path: place + "/"), place + "/" + part)
      if let status = FileStatus(path: next, followingLinks: false), !status.isRegular, !status.isDirectory {
        guard (folder?.mode ?? 0) & 0o002 == 0 || [0, geteuid(), sudoUser, folder?.owner].contains(status.owner) else {
          throw Failure(
            "cannot write \(path): \(part) is another user's link or special file, in a shared folder.",
            "Choose another place with -o.")
        }
        if let target = linkTarget(of: next), links < 40 {
          (place, links) = (target.hasPrefix("/") ? "" : place, links + 1)
          parts += target.split(separator: "/").reversed()
          continue
        }
      }
      place = next
    }
    return place
  }

  /// The file that a shell would run for this name.
  package static func program(named name: String) -> String? {
    if name.contains("/") { return name }
    let folders = (Machine.environment("PATH") ?? "/bin:/usr/bin").split(
      separator: ":", omittingEmptySubsequences: false)
    return folders.map { ($0.isEmpty ? "." : $0) + "/" + name }.first {
      access($0.systemText, X_OK) == 0 && FileStatus(path: $0)?.isRegular == true
    }
  }

  /// Creates a folder, with any that are missing above it.
  package static func createFolder(_ path: String) throws(SystemError) {
    if FileStatus(path: path)?.isDirectory == true { return }
    if FileStatus(path: path.directoryName) == nil { try createFolder(path.directoryName) }
    if mkdir(path.systemText, 0o755) != 0, case let error = SystemError("mkdir"),
      FileStatus(path: path)?.isDirectory != true
    {
      throw error
    }
  }

  /// A new folder under `TMPDIR` that only this user can enter.
  package static func createPrivateFolder() throws(SystemError) -> String {
    let path = (Machine.environment("TMPDIR") ?? "/tmp") + "/shark-" + String(UInt64.random(in: 0 ... .max), radix: 36)
    try systemCall("mkdir") { mkdir(path.systemText, 0o700) }
    return path
  }

  package static func removeFlatFolder(_ path: String) {
    for name in entries(in: path) { unlink((path + "/" + name).systemText) }
    rmdir(path.systemText)
  }

  /// Opens a file that the user named. `-` is standard input.
  package static func openInput(_ path: String) throws(Failure) -> FileDescriptor {
    if FileStatus(path: path) == nil && FileStatus(path: path + ".shk") != nil {
      throw Failure("there is no file \(path). Did you mean \(path).shk?")
    }
    if path != "-", let status = FileStatus(path: path), status.mode & 0o077 == 0, access(path.systemText, R_OK) != 0 {
      throw Failure(
        "cannot read \(path): permission denied, since only its owner may read it.",
        "If it was recorded with sudo, run: sudo chown \"$USER\" \(path.shellQuoted)")
    }
    if path != "-" { return try attempt("read \(path)") { () throws(SystemError) in try FileDescriptor(path: path) } }
    guard isatty(0) == 0 else {
      throw Failure("standard input is a terminal.", "Pipe a file into Shark, or give its name in place of '-'.")
    }
    return .standardInput
  }
}
