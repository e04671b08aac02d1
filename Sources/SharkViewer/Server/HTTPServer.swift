import CHTTPServer
import Glibc
import SharkModel
import SharkSystem

struct HTTPRequest {
  let method: String
  let path: String
  let host: String
  var body: [UInt8] = []
}

struct HTTPResponse {
  var status: UInt32 = 200
  var type = "text/plain; charset=utf-8"
  var body: [UInt8]

  static func refusal(_ status: UInt32, _ reason: String) -> HTTPResponse {
    HTTPResponse(status: status, body: Array((reason + "\n").utf8))
  }
}

/// libmicrohttpd on the loopback address. It answers on the thread that calls `serve`.
final class HTTPServer {
  let port: UInt16
  /// `admit` can refuse a request before its body is read.
  var admit: (HTTPRequest) -> HTTPResponse? = { _ in nil }
  var answer: (HTTPRequest) -> HTTPResponse = { _ in .refusal(404, "There is no such page.") }

  private var daemon: OpaquePointer?
  private var underWay: [OpaquePointer?: HTTPRequest] = [:]
  private let run: @convention(c) (OpaquePointer?, Int32) -> MHD_Result
  private let lookUp: @convention(c) (OpaquePointer?, MHD_ValueKind, UnsafePointer<CChar>) -> UnsafePointer<CChar>?
  private let create: @convention(c) (Int, UnsafeRawPointer?, MHD_ResponseMemoryMode) -> OpaquePointer?
  private let addHeader: @convention(c) (OpaquePointer, UnsafePointer<CChar>, UnsafePointer<CChar>) -> MHD_Result
  private let queue: @convention(c) (OpaquePointer?, UInt32, OpaquePointer) -> MHD_Result
  private let destroy: @convention(c) (OpaquePointer) -> Void

  private static let headers = [
    "Content-Security-Policy":
      "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store",
  ]

  /// With port 0, the kernel chooses one.
  init(port wanted: UInt16) throws(Failure) {
    let library = try SharedLibrary("libmicrohttpd.so.12", fromPackage: "libmicrohttpd12")
    (run, lookUp) = (try library.function("MHD_run_wait"), try library.function("MHD_lookup_connection_value"))
    (create, addHeader) = (
      try library.function("MHD_create_response_from_buffer"), try library.function("MHD_add_response_header")
    )
    (queue, destroy) = (try library.function("MHD_queue_response"), try library.function("MHD_destroy_response"))
    let (start, listener): (UnsafeMutableRawPointer, Int32) = (
      try library.function("MHD_start_daemon"), try Self.listen(on: wanted)
    )
    var (address, size) = (sockaddr(), socklen_t(MemoryLayout<sockaddr>.size))
    getsockname(listener, &address, &size)
    port = UInt16(bigEndian: unsafeBitCast(address, to: sockaddr_in.self).sin_port)

    let handler: MHD_AccessHandlerCallback = { context, connection, path, method, _, bytes, count, state in
      guard let context, let path, let method, let count, let state else { return SHARK_HTTP_NO }
      let server = Unmanaged<HTTPServer>.fromOpaque(context).takeUnretainedValue()
      guard state.pointee != nil else {
        state.pointee = context
        return server.begin(String(cString: method), String(cString: path), on: connection)
      }
      return server.receive(
        UnsafeRawBufferPointer(start: bytes, count: exchange(&count.pointee, with: 0)), on: connection)
    }
    let completion: MHD_RequestCompletedCallback = { context, connection, _, _ in
      if let context { Unmanaged<HTTPServer>.fromOpaque(context).takeUnretainedValue().underWay[connection] = nil }
    }
    daemon = shark_start_daemon(start, listener, 120, handler, completion, Unmanaged.passUnretained(self).toOpaque())
    guard daemon != nil else { throw Failure("libmicrohttpd could not start a server on port \(port).") }
  }

  private static func listen(on port: UInt16) throws(Failure) -> Int32 {
    var (address, yes) = (sockaddr_in(), Int32(1))
    (address.sin_family, address.sin_port, address.sin_addr.s_addr) = (
      sa_family_t(AF_INET), port.bigEndian, UInt32(0x7F00_0001).bigEndian
    )
    var plain = unsafeBitCast(address, to: sockaddr.self)
    do {
      let listener = try systemCall("socket") {
        socket(AF_INET, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue | SOCK_NONBLOCK.rawValue), 0)
      }
      setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, 4)
      try systemCall("bind") { bind(listener, &plain, socklen_t(MemoryLayout<sockaddr_in>.size)) }
      try systemCall("listen") { Glibc.listen(listener, 64) }
      return listener
    } catch {
      throw Failure("cannot listen on 127.0.0.1:\(port): \(error.reason).", "Choose another --port, or leave it out.")
    }
  }

  /// Answers what comes within a tenth of a second.
  func serve() { _ = run(daemon, 100) }

  private func begin(_ method: String, _ path: String, on connection: OpaquePointer?) -> MHD_Result {
    let request = HTTPRequest(
      method: method, path: path, host: lookUp(connection, SHARK_HTTP_HEADER, "Host").map(String.init(cString:)) ?? "")
    if let refusal = admit(request) { return send(refusal, on: connection) }
    underWay[connection] = request
    return SHARK_HTTP_YES
  }

  /// No bytes mean the end of the body.
  private func receive(_ bytes: UnsafeRawBufferPointer, on connection: OpaquePointer?) -> MHD_Result {
    guard let held = underWay[connection]?.body.count, held + bytes.count <= Limits.requestBytes else {
      return SHARK_HTTP_NO
    }
    underWay[connection]?.body += bytes
    guard bytes.isEmpty, let request = underWay.removeValue(forKey: connection) else { return SHARK_HTTP_YES }
    return send(answer(request), on: connection)
  }

  private func send(_ response: HTTPResponse, on connection: OpaquePointer?) -> MHD_Result {
    guard let made = create(response.body.count, response.body, SHARK_HTTP_COPY) else { return SHARK_HTTP_NO }
    defer { destroy(made) }
    for (name, value) in Self.headers.merging(["Content-Type": response.type], uniquingKeysWith: { $1 }) {
      _ = addHeader(made, name, value)
    }
    return queue(connection, response.status, made)
  }
}
