import Glibc
import SharkModel
import SharkSystem

/// The far end of `record --host`. It runs an ordinary recorder in a folder of its own, and sends what that writes.
/// The arguments come through the connection, so that no login shell can change them.
package final class RemoteEnd {
  /// A push has none, unless the user asks for its periods.
  package enum Output: String { case file, folder, none }

  private let folder: String
  private var received: [UInt8] = []
  private var session: (file: FileDescriptor, status: FileStatus)?
  private var sent: Set<String> = []
  private var isConnected = true
  private var lastHeard = Nanoseconds.now

  /// A network that has gone does not close the connection.
  private static let patience = Nanoseconds.seconds(30)
  package static let sessionName = "session.shk"

  package init() throws(Failure) {
    folder = try attempt("create a folder for the recording") { () throws(SystemError) in
      try Files.createPrivateFolder()
    }
  }

  deinit { Files.removeFlatFolder(folder) }

  package func serve() throws(Failure) -> Int32 {
    let signals = try SignalQueue([SIGCHLD, SIGHUP, SIGINT, SIGTERM])
    isConnected = (try? FileDescriptor.standardOutput.write(Packet.greeting)) != nil
    var request: Packet?
    while isConnected && request == nil {
      waitUntilReadable([.standardInput], timeout: .seconds(1))
      request = nextPacket()
    }
    guard let request, request.kind == .arguments else {
      throw Failure("the connection ended before it said what to record.")
    }
    // The first is the `Output`.
    let words = request.bytes.dropLast().zeroSeparatedWords
    let (child, output) = try attempt("start the recorder") { () throws(SystemError) in
      let (pipe, path) = (
        try FileDescriptor.pipe(), words.first == Output.folder.rawValue ? folder : folder + "/" + Self.sessionName
      )
      setenv(Self.quietVariable, folder, 1)
      let child = try ChildProcess(
        [Machine.ownProgram, "record"] + (words.first == Output.none.rawValue ? [] : ["-o", path]) + words.dropFirst(),
        signalMask: signals.originalMask,
        output: .piped(input: try FileDescriptor(path: "/dev/null"), output: pipe.writer))
      try child.start()
      return (child, pipe.reader)
    }
    var (isOutputOpen, isStopping) = (true, false)
    while child.exitStatus == nil {
      waitUntilReadable(
        [signals.descriptor] + (isConnected ? [.standardInput] : []) + (isOutputOpen ? [output] : []),
        timeout: .milliseconds(200))
      while let packet = nextPacket() {
        if packet.kind == .signal, let number = packet.bytes.first { child.send(Int32(number)) }
      }
      while let signal = signals.next() { if signal.number != SIGCHLD { child.send(SIGTERM) } }
      if !isConnected && !exchange(&isStopping, with: true) { child.send(SIGTERM) }
      child.reap()
      for _ in 0..<64 where isOutputOpen {
        guard let bytes = output.readWaiting() else {
          isOutputOpen = false
          break
        }
        if bytes.isEmpty { break }
        send(Packet(.output, bytes))
      }
      sendFiles()
    }
    send(Packet(.status, [UInt8(truncatingIfNeeded: child.exitStatus ?? 0)]))
    return 0
  }

  /// It tells the recorder not to speak of files that are about to be removed.
  private static let quietVariable = "SHARK_REMOTE_FOLDER"

  /// Whether this process is such a recorder. Once asked, it ends with its parent, however that does.
  package static let isItsRecorder: Bool = {
    guard Machine.environment(quietVariable) != nil else { return false }
    unsetenv(quietVariable)
    SignalQueue.sendWhenParentEnds(SIGTERM)
    return true
  }()

  private func nextPacket() -> Packet? {
    guard isConnected, let bytes = FileDescriptor.standardInput.readWaiting(),
      !bytes.isEmpty || .now - lastHeard < Self.patience
    else {
      isConnected = false
      return nil
    }
    if !bytes.isEmpty { (received, lastHeard) = (received + bytes, .now) }
    do { return try Packet.take(from: &received) } catch {
      isConnected = false
      return nil
    }
  }

  private func send(_ packet: Packet) {
    let bytes = packet.encoded
    // A pipe that is ready takes this much without waiting, so a dead connection cannot hold the recorder for ever.
    for start in stride(from: 0, to: bytes.count, by: 4096) where isConnected {
      var request = pollfd(fd: 1, events: Int16(POLLOUT), revents: 0)
      isConnected =
        poll(&request, 1, Int32(Self.patience.count / 1_000_000)) > 0
        && (try? FileDescriptor.standardOutput.write(Array(bytes[start...].prefix(4096)))) != nil
    }
  }

  private func sendRest(of file: FileDescriptor, as kind: Packet.Kind) {
    while isConnected, let bytes = try? file.read(upTo: 1 << 16), !bytes.isEmpty { send(Packet(kind, bytes)) }
  }

  /// The session grows. Any other file is whole when it gets its name and a size.
  private func sendFiles() {
    for name in Files.entries(in: folder).sorted() where name.hasSuffix(".shk") && !sent.contains(name) {
      guard let file = try? FileDescriptor(path: folder + "/" + name, flags: O_RDWR), let status = try? file.status(),
        status.size > 0
      else { continue }
      if name == Self.sessionName {
        guard session?.status.isSameFile(as: status) != true else { continue }
        session = (file, status)
        send(Packet(.sessionStart))
        continue
      }
      send(Packet(.fileStart, Array(name.utf8)))
      sendRest(of: file, as: .fileData)
      send(Packet(.fileEnd))
      // Its name stays taken.
      ftruncate(file.number, 0)
      sent.insert(name)
    }
    sent.formIntersection(Files.entries(in: folder))
    if let session { sendRest(of: session.file, as: .sessionData) }
  }
}
