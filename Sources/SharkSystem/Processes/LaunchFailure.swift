import Glibc
import SharkModel

/// Why `exec` failed.
extension SystemError {
  /// What `exec` would say of a program, without running it; nil where it can be run.
  package init?(launching program: String) {
    if let path = Files.program(named: program) {
      if access(path.systemText, X_OK) == 0 && FileStatus(path: path)?.isRegular == true { return nil }
      self.init("exec", code: FileStatus(path: path) == nil ? ENOENT : EACCES)
    } else {
      self.init("exec", code: ENOENT)
    }
  }

  /// `execvp` also gives EACCES for a name that is nowhere, if a folder on PATH is closed to the user.
  package func withoutClosedFolders(for program: String) -> SystemError {
    guard code == EACCES, !program.contains("/") else { return self }
    let folders = (Machine.environment("PATH") ?? "").split(separator: ":")
    return folders.contains { FileStatus(path: $0 + "/" + program) != nil } ? self : SystemError("exec", code: ENOENT)
  }

  /// As a shell has it.
  package var statusOfFailedLaunch: Int32 { code == ENOENT || code == ENOTDIR ? 127 : 126 }

  package func failure(toRun program: String) -> Failure {
    let status = FileStatus(path: program)
    if code == ENOENT && program.contains("/") && status != nil {
      return Failure(
        "cannot run \(program): its interpreter was not found.",
        "Check its #! line, also for Windows line ends, or its ELF interpreter.")
    }
    if code == ENOENT && program.contains("/") && !program.contains(" ") {
      return Failure("cannot run \(program): there is no such file.", "Check the path.")
    }
    if code == ENOENT && Int32(program) != nil {
      return Failure(
        "cannot run \(program): command not found.", "To record the process with that ID, write: --pid \(program)")
    }
    if code == ENOENT {
      let fix =
        status != nil
        ? "To run the file in this folder, write ./\(program)"
        : program.contains(" ")
          ? "Give the command and its arguments as separate words, or run it through: sh -c \(program.shellQuoted)"
          : "Check its spelling, and that it is on PATH."
      return Failure("cannot run \(program): command not found.", fix)
    }
    if status?.isDirectory == true {
      return Failure("cannot run \(program): it is a folder.", "Give the path of a program.")
    }
    return Failure(
      "cannot run \(program): \(reason).",
      advice: code == EACCES ? ["Make it executable: chmod +x \(program.shellQuoted)"] : [])
  }
}
