import CCurl
import SharkModel
import SharkSystem

/// libcurl, which takes its proxies from the environment. It belongs to one thread at a time.
final class HTTPClient: @unchecked Sendable {
  struct Reply {
    /// Zero where the server did not answer.
    let status: Int
    let text: String
    let retryAfter: Nanoseconds
  }

  private typealias List = UnsafeMutablePointer<curl_slist>?

  private let handle: UnsafeMutableRawPointer
  private let (set, get): (UnsafeMutableRawPointer, UnsafeMutableRawPointer)
  private let perform: @convention(c) (UnsafeMutableRawPointer) -> CURLcode
  private let describe: @convention(c) (CURLcode) -> UnsafePointer<CChar>
  private let append: @convention(c) (List, UnsafePointer<CChar>) -> List
  private let release: @convention(c) (List) -> Void
  private var body: [UInt8] = []

  init(url: String) throws(Failure) {
    let library = try SharedLibrary("libcurl.so.4", fromPackage: "libcurl4")
    (set, get) = (try library.function("curl_easy_setopt"), try library.function("curl_easy_getinfo"))
    (perform, describe) = (try library.function("curl_easy_perform"), try library.function("curl_easy_strerror"))
    (append, release) = (try library.function("curl_slist_append"), try library.function("curl_slist_free_all"))
    let create: @convention(c) () -> UnsafeMutableRawPointer? = try library.function("curl_easy_init")
    guard let handle = create() else { throw Failure("libcurl could not be started.") }
    self.handle = handle
    let collect: @convention(c) (UnsafeRawPointer?, Int, Int, UnsafeMutableRawPointer) -> Int = {
      bytes, size, count, context in
      let client = Unmanaged<HTTPClient>.fromOpaque(context).takeUnretainedValue()
      client.body += UnsafeRawBufferPointer(start: bytes, count: size * count).prefix(300 - client.body.count)
      return size * count
    }
    shark_curl_set_pointer(set, handle, CURLOPT_WRITEFUNCTION, unsafeBitCast(collect, to: UnsafeRawPointer.self))
    shark_curl_set_pointer(set, handle, CURLOPT_WRITEDATA, Unmanaged.passUnretained(self).toOpaque())
    shark_curl_set_number(set, handle, CURLOPT_NOSIGNAL, 1)
    let authorities = Machine.environment("CURL_CA_BUNDLE") ?? Machine.environment("SSL_CERT_FILE")
    for (option, text) in [
      (CURLOPT_URL, url), (CURLOPT_USERAGENT, "shark/" + sharkVersion), (CURLOPT_CAINFO, authorities),
    ] { if let text { setText(option, text) } }
  }

  private func setText(_ option: CURLoption, _ text: String) {
    text.withCString { shark_curl_set_pointer(set, handle, option, $0) }
  }

  func post(_ bytes: [UInt8], headers: [String], login: (user: String, password: String)?, timeout: Nanoseconds)
    -> Reply
  {
    let list = headers.reduce(nil) { append($0, $1) }
    defer { release(list) }
    if let login {
      for (option, text) in [(CURLOPT_USERNAME, login.user), (CURLOPT_PASSWORD, login.password)] {
        setText(option, text)
      }
    }
    shark_curl_set_pointer(set, handle, CURLOPT_HTTPHEADER, list)
    shark_curl_set_number(set, handle, CURLOPT_TIMEOUT_MS, max(1, Int(timeout.count / 1_000_000)))
    shark_curl_set_number(set, handle, CURLOPT_POSTFIELDSIZE, bytes.count)
    body = []
    let result = bytes.withUnsafeBytes {
      shark_curl_set_pointer(set, handle, CURLOPT_POSTFIELDS, $0.baseAddress)
      return perform(handle)
    }
    guard result == CURLE_OK else {
      return Reply(status: 0, text: String(cString: describe(result)), retryAfter: .zero)
    }
    return Reply(
      status: shark_curl_get_number(get, handle, CURLINFO_RESPONSE_CODE),
      text: String(decoding: body, as: UTF8.self).trimmed,
      retryAfter: .seconds(Int64(min(max(0, shark_curl_get_number(get, handle, CURLINFO_RETRY_AFTER)), 600))))
  }
}
