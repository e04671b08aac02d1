import Glibc
import SharkModel
import SharkSystem

/// The diagnostics socket of a .NET process. Each connection takes one command of the runtime's Diagnostic IPC Protocol.
struct DotNetPort {
  private enum Command: UInt8 {
    case enablePerfMap = 5
    case disablePerfMap = 6
  }

  private let pid: Int32
  private let socketFile: FileDescriptor

  private static let magic = Array("DOTNET_IPC_V1\0".utf8)
  /// The magic, the size of the message, its command set, its command, and two bytes of padding.
  private static let headerSize = 20
  private static let commandOffset = 17
  private static let processCommands: UInt8 = 4
  private static let success: UInt8 = 0
  /// A jitdump and a perf map. The map goes on where .NET 10's dump ends, at its next block of stubs.
  private static let bothLists: UInt32 = 1
  /// Before it answers, the runtime lists all the methods that it has.
  private static let patience = Nanoseconds.seconds(20)

  /// The socket is `dotnet-diagnostic-PID-START-socket`, in the process's own folder for temporary files.
  init(of process: LiveProcess, ownPID: Int32) throws(Failure) {
    let setting = "TMPDIR="
    let environment = Files.bytes(at: process.path + "/environ")?.zeroSeparatedWords ?? []
    let path = environment.first { $0.hasPrefix(setting + "/") }.map { String($0.dropFirst(setting.count)) } ?? "/tmp"
    let folder = process.root.flatMap { try? FileDescriptor(handleOf: path, root: $0) }
    let sockets = folder.map { Self.sockets(of: ownPID, in: $0) }
    // A process that was killed leaves its socket behind.
    guard let newest = sockets?.max(by: { $0.date < $1.date }) else {
      throw Failure(
        "process \(process.pid) has no diagnostics socket that Shark can reach in \(path), so its methods cannot be named.",
        "Run Shark as the same user, or start the process under 'shark record --jit'. DOTNET_EnableDiagnostics=0 turns the socket off."
      )
    }
    pid = process.pid
    socketFile = newest.handle
  }

  /// A link is passed over, since it could lead to any socket of the machine.
  private static func sockets(of pid: Int32, in folder: FileDescriptor) -> [(handle: FileDescriptor, date: Nanoseconds)]
  {
    Files.entries(in: folder.path(to: ".")).compactMap { name in
      guard name.hasPrefix("dotnet-diagnostic-\(pid)-"), name.hasSuffix("-socket"),
        let status = FileStatus(path: folder.path(to: name), followingLinks: false),
        let handle = try? FileDescriptor(handleOf: folder.path(to: name)),
        (try? handle.status())?.isSameFile(as: status) == true
      else { return nil }
      return (handle, status.modified)
    }
  }

  /// The dump starts with all the code that the process has already.
  func enableDump() throws(Failure) {
    var payload: [UInt8] = []
    payload.append(littleEndian: Self.bothLists)
    try send(.enablePerfMap, payload: payload)
  }

  func disableDump() throws(Failure) { try send(.disablePerfMap, payload: []) }

  private func send(_ command: Command, payload: [UInt8]) throws(Failure) {
    let otherWay = "Start it under 'shark record --jit'."
    let socket = try attempt("reach the diagnostics socket of process \(pid)") { () throws(SystemError) in
      try LocalSocket(connectingToFile: "/proc/self/fd/\(socketFile.number)")
    }
    guard socket.peer?.pid == pid else {
      throw Failure("the diagnostics socket with the ID of process \(pid) is another process's.", otherWay)
    }
    var message = Self.magic
    message.append(littleEndian: UInt16(Self.headerSize + payload.count))
    message += [Self.processCommands, command.rawValue, 0, 0] + payload
    _ = Glibc.send(socket.file.number, message, message.count, Int32(MSG_NOSIGNAL))
    let answer = answer(from: socket)
    guard answer.count >= Self.headerSize, answer.starts(with: Self.magic) else {
      throw Failure("process \(pid) did not answer on its diagnostics socket. It may be stopped.", otherWay)
    }
    guard answer[Self.commandOffset] == Self.success else {
      throw Failure("process \(pid) refused to list its code, as .NET does before version 8.", otherWay)
    }
  }

  /// Its header at least, unless the runtime gives none in time.
  private func answer(from socket: LocalSocket) -> [UInt8] {
    let deadline = Nanoseconds.now + Self.patience
    var answer: [UInt8] = []
    while answer.count < Self.headerSize && .now < deadline {
      waitUntilReadable([socket.file], timeout: deadline - .now)
      guard let bytes = socket.file.readWaiting() else { break }
      answer += bytes
    }
    return answer
  }
}
