import Glibc
import SharkModel
import SharkSystem

/// A library that Shark has a launched command load.
struct AgentLibrary {
  let path: String
  let file: FileDescriptor
  private let folder: FileDescriptor

  /// It is beside the binary in a checkout, and in `lib/shark` under the prefix once installed.
  init(_ name: String) throws(Failure) {
    let folder = (LiveProcess.current.executable ?? ".").directoryName
    let places = [folder, folder.directoryName + "/lib/shark"].map { "\($0)/libshark-\(name).so" }
    guard let path = places.first(where: { FileStatus(path: $0) != nil }) else {
      throw Failure(
        "cannot find the agent: there is no \(places.joined(separator: ", and no ")).",
        "Build it with 'make', and copy it along with the binary.")
    }
    (self.path, file) = (path, try Files.openInput(path))
    self.folder = try attempt("open \(path.directoryName)") { () throws(SystemError) in
      try FileDescriptor(path: path.directoryName)
    }
  }

  static func java() throws(Failure) -> AgentLibrary {
    do { return try AgentLibrary("java") } catch {
      throw Failure(
        "Java support was not built into this Shark: there is no libshark-java.so.",
        "Install a JDK, such as default-jdk-headless, and run 'make' again. A copy of the binary needs that file beside it."
      )
    }
  }

  /// The loader splits its list at spaces and colons, and a JVM its option at quotes and `=`. The way round is
  /// through the folder, since a bundle's agent looks for libunwind beside itself.
  var loaderPath: String {
    path.contains { ": ='\"".contains($0) } ? "/proc/\(getpid())/fd/\(folder.number)/\(path.baseName)" : path
  }
}
