import Glibc
import SharkModel
import SharkSystem

/// Downloads debug files from the servers in `DEBUGINFOD_URLS`, through libdebuginfod. That library brings libcurl,
/// which would double Shark's start-up time, so it is loaded only here.
package final class DebugFileServer {
  package typealias Progress = (_ name: String, _ received: Int, _ total: Int) -> Void

  private typealias Begin = @convention(c) () -> OpaquePointer?
  private typealias End = @convention(c) (OpaquePointer?) -> Void
  private typealias Callback = @convention(c) (OpaquePointer?, Int, Int) -> Int32
  private typealias SetCallback = @convention(c) (OpaquePointer?, Callback) -> Void
  private typealias Find =
    @convention(c) (OpaquePointer?, UnsafePointer<UInt8>?, Int32, UnsafeMutablePointer<UnsafeMutablePointer<CChar>?>?)
    -> Int32

  private let client: OpaquePointer?
  private let find: Find
  private let end: End
  private let timeLimit: Nanoseconds
  private let deadline: Nanoseconds
  private let progress: Progress
  private var name = ""
  /// What went wrong, other than a server not having a file.
  package private(set) var problems: [String] = []

  /// The server whose download is running. A C callback cannot capture it, and only one thread downloads.
  private nonisolated(unsafe) static var active: DebugFileServer?

  private static let limitVariable = "DEBUGINFOD_MAXTIME"

  package static var urls: String? { Machine.environment("DEBUGINFOD_URLS").flatMap { $0.trimmed.isEmpty ? nil : $0 } }

  /// Nil where no server is set. `timeLimit` is for all downloads together.
  package init?(timeLimit: Nanoseconds, progress: @escaping Progress) throws(Failure) {
    guard Self.urls != nil else { return nil }
    let (begin, setCallback): (Begin, SetCallback)
    do throws(Failure) {
      let library = try SharedLibrary("libdebuginfod.so.1", fromPackage: "libdebuginfod1")
      (begin, end) = (try library.function("debuginfod_begin"), try library.function("debuginfod_end"))
      (find, setCallback) = (
        try library.function("debuginfod_find_debuginfo"), try library.function("debuginfod_set_progressfn")
      )
    } catch { throw Failure(error.message, advice: error.advice + ["Or unset DEBUGINFOD_URLS, to download nothing."]) }
    guard let client = begin() else { throw Failure("libdebuginfod could not be started.", "Unset DEBUGINFOD_URLS.") }
    self.client = client
    (self.timeLimit, deadline, self.progress) = (timeLimit, .now + timeLimit, progress)
    // Once a server has answered, libdebuginfod calls this at least once a second, and gives up where it returns 1.
    setCallback(client) { _, received, total in
      guard let server = DebugFileServer.active else { return 0 }
      server.progress(server.name, received, total)
      return .now > server.deadline ? 1 : 0
    }
  }

  deinit { end(client) }

  /// The path of the file in libdebuginfod's cache.
  func download(buildID: [UInt8], for name: String) -> String? {
    guard !buildID.isEmpty else { return nil }
    var (path, result): (UnsafeMutablePointer<CChar>?, Int32) = (nil, -ETIME)
    defer { free(path) }
    if .now < deadline {
      (self.name, Self.active) = (name, self)
      progress(name, 0, 0)
      limitWaitForAnswer()
      result = find(client, buildID, Int32(buildID.count), &path)
      Self.active = nil
    }
    if result >= 0 {
      close(result)
      return path.map { String(cString: $0) }
    }
    if .now >= deadline {
      problems.append(
        "\(name) was not downloaded: the time limit of \(timeLimit) was reached. Raise it with --download-timeout.")
    } else if result != -ENOENT {
      problems.append(
        "\(name) was not downloaded from DEBUGINFOD_URLS: \(SystemError("download", code: -result).reason).")
    }
    return nil
  }

  /// libdebuginfod reads this variable for each download, in whole seconds. A lower limit of the user's stands.
  private func limitWaitForAnswer() {
    let seconds = max(1, (deadline - .now).count / Nanoseconds.seconds(1).count + 1)
    let given = Machine.environment(Self.limitVariable).flatMap { Int64($0) } ?? 0
    setenv(Self.limitVariable, String(given > 0 ? min(given, seconds) : seconds), 1)
  }

  /// Where an earlier download of this build may be: debuginfod-client-config(7).
  static func cachedPaths(buildID: String) -> [String] {
    let home = Machine.environment("HOME")
    let caches =
      Machine.environment("DEBUGINFOD_CACHE_PATH").map { [$0] }
      ?? [
        home.map { $0 + "/.debuginfod_client_cache" },
        (Machine.environment("XDG_CACHE_HOME") ?? home.map { $0 + "/.cache" }).map { $0 + "/debuginfod_client" },
      ].compactMap { $0 }
    return caches.map { "\($0)/\(buildID)/debuginfo" }
  }
}
