import CLinux
import Glibc
import SharkModel

/// A Unix socket that keeps message boundaries, with a name in the abstract namespace, which leaves no file behind.
/// Only a JVM's is a stream, with a file.
package struct LocalSocket: Sendable {
  package let file: FileDescriptor

  private init(_ file: FileDescriptor) { self.file = file }

  private init(
    _ operation: String, name: String, kind: __socket_type = SOCK_SEQPACKET,
    _ call: (Int32, UnsafePointer<sockaddr>, socklen_t) -> Int32
  )
    throws(SystemError)
  {
    let type = Int32(kind.rawValue | SOCK_CLOEXEC.rawValue | SOCK_NONBLOCK.rawValue)
    let file = FileDescriptor(try systemCall("socket") { socket(AF_UNIX, type, 0) })
    var address = sockaddr_un()
    address.sun_family = sa_family_t(AF_UNIX)
    let bytes = (kind == SOCK_STREAM ? [] : [0]) + name.utf8.prefix(100)
    withUnsafeMutableBytes(of: &address.sun_path) { $0.copyBytes(from: bytes) }
    try systemCall(operation) {
      withUnsafePointer(to: address) {
        $0.withMemoryRebound(to: sockaddr.self, capacity: 1) { call(file.number, $0, socklen_t(2 + bytes.count)) }
      }
    }
    self.file = file
  }

  package init(listeningAs name: String) throws(SystemError) {
    try self.init("bind", name: name, bind)
    try systemCall("listen") { listen(file.number, 16) }
  }

  /// Takes datagrams from anyone, without connections.
  package init(receivingAs name: String) throws(SystemError) {
    try self.init("bind", name: name, kind: SOCK_DGRAM, bind)
    try systemCall("setsockopt") { shark_pass_credentials(file.number) }
  }

  /// The next datagram, with its sender's ID by the kernel's word, and the descriptor that it brought.
  package func receiveDatagram() -> (bytes: [UInt8], sender: Int32, file: FileDescriptor?)? {
    var (buffer, sender, passed) = ([UInt8](repeating: 0, count: 256), Int32(0), Int32(-1))
    let count = shark_receive(file.number, &buffer, buffer.count, &sender, &passed)
    return count < 0 ? nil : (Array(buffer[..<count]), sender, passed < 0 ? nil : FileDescriptor(passed))
  }

  /// From now on, senders fail and do not wait.
  package func refuseMore() {
    shutdown(file.number, Int32(SHUT_RD))
    while receiveDatagram()?.file != nil {}
  }

  package init(connectingTo name: String) throws(SystemError) { try self.init("connect", name: name, connect) }

  package init(connectingToFile path: String) throws(SystemError) {
    try self.init("connect", name: path, kind: SOCK_STREAM, connect)
  }

  /// The names in this network namespace that start with `prefix`.
  package static func names(startingWith prefix: String) -> [String] {
    let names = (Files.text(at: "/proc/net/unix") ?? "").split(separator: "\n").compactMap {
      $0.split(separator: " ").last
    }
    return Set(names.filter { $0.hasPrefix("@" + prefix) }.map { String($0.dropFirst()) }).sorted()
  }

  /// The next connection that is waiting, if one is.
  package func accept() -> LocalSocket? {
    let number = Glibc.accept(file.number, nil, nil)
    return number < 0 ? nil : LocalSocket(FileDescriptor(number))
  }

  /// Who is at the other end, by the kernel's word: a `struct ucred`.
  package var peer: (pid: Int32, user: UInt32)? {
    var (credentials, size) = ([UInt32](repeating: 0, count: 3), socklen_t(12))
    return getsockopt(file.number, SOL_SOCKET, SO_PEERCRED, &credentials, &size) == 0
      ? (Int32(bitPattern: credentials[0]), credentials[1]) : nil
  }

  /// A peer that has gone misses the message.
  package func send(_ text: String) {
    _ = Glibc.send(file.number, text, text.utf8.count, Int32(MSG_NOSIGNAL | MSG_DONTWAIT))
  }

  /// Nil where no message is waiting; empty once the other end has closed.
  package func receive() -> String? {
    var buffer = [UInt8](repeating: 0, count: 8192)
    let count = recv(file.number, &buffer, buffer.count, Int32(MSG_DONTWAIT))
    return count < 0 && errno == EAGAIN ? nil : String(decoding: buffer[..<max(0, count)], as: UTF8.self)
  }
}
