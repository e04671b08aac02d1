import FoundationEssentials
import SharkModel
import SharkSystem

/// A JSON5 value. Numbers and Booleans are kept as they would be typed after a flag.
enum ConfigValue: Decodable {
  case text(String)
  case number(String)
  case boolean(Bool)
  case list([ConfigValue])
  case object([String: ConfigValue])
  case null

  init(from decoder: any Decoder) throws {
    let single = try decoder.singleValueContainer()
    if single.decodeNil() {
      self = .null
    } else if let text = try? single.decode(String.self) {
      self = .text(text)
    } else if let boolean = try? single.decode(Bool.self) {
      self = .boolean(boolean)
    } else if let number = try? single.decode(Double.self) {
      self = .number(Int64(exactly: number).map(String.init) ?? String(number))
    } else if (try? decoder.unkeyedContainer()) != nil {
      self = .list(try single.decode([ConfigValue].self))
    } else {
      self = .object(try single.decode([String: ConfigValue].self))
    }
  }

  /// `example` shows what such a file looks like.
  init(json5 bytes: [UInt8], example: String) throws(Failure) {
    let decoder = JSONDecoder()
    decoder.allowsJSON5 = true
    // The scanner traps on bytes that are not UTF-8. They are replaced, which does no harm in a comment.
    let text = String(decoding: TextDecoding.utf8(from: bytes), as: UTF8.self)
    let proofreader = ConfigProofreader(text)
    do {
      self = try decoder.decode(ConfigValue.self, from: Data((text + "\n").utf8))
    } catch {
      let detail = proofreader.syntaxMistake.map { " " + $0 } ?? ""
      throw Failure("it is not valid JSON5.\(detail)", example)
    }
    if let failure = proofreader.repeatedKey { throw failure }
  }

  /// As it would be typed after a flag.
  func text(isSwitch: Bool) throws(Failure) -> String {
    switch self {
    case .text(let text) where text.unicodeScalars.contains("\u{FFFD}"):
      throw Failure("its text is not UTF-8.", "Save the file as UTF-8.")
    case .boolean(let isOn) where isSwitch: return String(isOn)
    case .text(let text) where !isSwitch, .number(let text) where !isSwitch: return text
    default: throw Failure("it takes \(isSwitch ? "true or false" : "text or a number"), not \(kind).")
    }
  }

  var kind: String {
    switch self {
    case .text: "text"
    case .number: "a number"
    case .boolean: "true or false"
    case .list: "a list"
    case .object: "an object"
    case .null: "null"
    }
  }
}
