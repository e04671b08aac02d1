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

  init(json5 bytes: [UInt8]) throws(Failure) {
    let decoder = JSONDecoder()
    decoder.allowsJSON5 = true
    // The scanner traps on bytes that are not UTF-8. They are replaced, which does no harm in a comment.
    let text = String(decoding: TextDecoding.utf8(from: bytes), as: UTF8.self)
    let proofreader = ConfigProofreader(text)
    do {
      self = try decoder.decode(ConfigValue.self, from: Data((text + "\n").utf8))
    } catch {
      let detail = proofreader.syntaxMistake.map { " " + $0 } ?? ""
      throw Failure("it is not valid JSON5.\(detail)", "A config looks like: { interval: \"2ms\", duration: \"10s\" }")
    }
    if let failure = proofreader.repeatedKey { throw failure }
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
