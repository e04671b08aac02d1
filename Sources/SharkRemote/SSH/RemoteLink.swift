import Glibc
import SharkModel
import SharkSystem

/// The near end of `record --host`: one `ssh`, with Shark at its other end.
package final class RemoteLink {
  package let host: String
  /// The remote recorder's, once it has ended.
  package private(set) var status: Int32?
  package private(set) var isOver = false
  private let program: String
  private let child: ChildProcess
  private let (input, output): (FileDescriptor, FileDescriptor)
  private var arguments: Packet?
  private var received: [UInt8] = []
  private var lastPulse = Nanoseconds.now

  /// `ssh` gets `mask`, which must block the terminal's signals, or Ctrl-C would cut the connection.
  package init(to host: String, program: String, arguments: [String], output kind: RemoteEnd.Output, mask: sigset_t)
    throws(Failure)
  {
    (self.host, self.program) = (host, program)
    self.arguments = Packet(.arguments, ([kind.rawValue] + arguments).flatMap { $0.utf8 + [0] })
    let ssh = Machine.environment("SHARK_SSH")?.split(separator: " ").map(String.init) ?? ["ssh"]
    let command =
      (program.hasPrefix("~/") ? "~/" + String(program.dropFirst(2)).shellQuoted : program.shellQuoted) + " record "
      + Packet.flag
    do throws(SystemError) {
      let (there, back) = (try FileDescriptor.pipe(), try FileDescriptor.pipe())
      child = try ChildProcess(
        ssh + ["-T", "-o", "ServerAliveInterval=10", "--", host, command], signalMask: mask,
        output: .piped(input: there.reader, output: back.writer))
      (input, output) = (there.writer, back.reader)
      try child.start()
    } catch {
      throw Failure(
        "cannot run \(ssh.first ?? "ssh"): \(error.reason).", "Install it; on Debian: sudo apt install openssh-client")
    }
  }

  package var descriptor: FileDescriptor { output }

  /// Before there is a recorder, a signal ends the attempt.
  package func send(signal: Int32) {
    if arguments == nil { send(Packet(.signal, [UInt8(signal)])) } else { child.send(SIGKILL) }
  }

  /// A failed write shows as the end of the connection.
  private func send(_ packet: Packet) { try? input.write(packet.encoded) }

  /// What has arrived.
  package func receive() -> [Packet] {
    guard !isOver, let bytes = output.readWaiting() else {
      isOver = true
      return []
    }
    received += bytes
    if arguments != nil {
      guard let greeting = received.firstRange(of: Packet.greeting), let request = arguments.take() else {
        received = received.suffix(Packet.greeting.count)
        return []
      }
      received.removeFirst(greeting.upperBound)
      send(request)
    }
    if .now - lastPulse > .seconds(2) {
      lastPulse = .now
      send(Packet(.pulse))
    }
    var packets: [Packet] = []
    do { while let packet = try Packet.take(from: &received) { packets.append(packet) } } catch { isOver = true }
    if let last = packets.last, last.kind == .status { (status, isOver) = (Int32(last.bytes.first ?? 125), true) }
    return packets
  }

  /// Ends `ssh`, and says what went wrong unless the recorder ended by itself.
  package func close() -> Failure? {
    // A process that the command left behind would keep the connection open.
    let deadline = Nanoseconds.now + (status == nil ? .seconds(2) : .milliseconds(200))
    while child.exitStatus == nil {
      child.reap(isAlone: false)
      if .now > deadline { child.send(SIGKILL) }
      waitUntilReadable([], timeout: .milliseconds(5))
    }
    guard status == nil else { return nil }
    guard arguments != nil else {
      return Failure(
        "the connection to \(host) was lost.", "Whatever had arrived is kept, and the recorder there stops by itself.")
    }
    let another = "or name it with --remote-shark PATH."
    switch child.exitStatus {
    case 127, 126:
      return Failure(
        "\(host) has no Shark: \(program) was not found there, or cannot be run.", "Install Shark there, " + another)
    case 255: return Failure("cannot connect to \(host).", "Check that this works: ssh \(host.shellQuoted) true")
    case 128 + SIGKILL: return Failure("interrupted before \(host) answered.")
    default:
      return Failure(
        "\(program) on \(host) is too old for this Shark, or is another program.",
        "Install version \(sharkVersion) or later there, " + another)
    }
  }
}
