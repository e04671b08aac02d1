import Glibc
import SharkModel

extension Nanoseconds {
  /// A time since 1970 in ISO 8601, in UTC.
  var isoDate: String {
    var seconds = time_t(count / 1_000_000_000)
    var parts = tm()
    gmtime_r(&seconds, &parts)
    var text = [UInt8](repeating: 0, count: 40)
    let length = strftime(&text, text.count, "%Y-%m-%dT%H:%M:%SZ", &parts)
    return String(decoding: text[..<length], as: UTF8.self)
  }
}
