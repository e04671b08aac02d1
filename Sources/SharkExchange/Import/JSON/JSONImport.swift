import FoundationEssentials
import SharkModel

/// A profile in JSON. Its keys say which kind it is.
enum JSONImport: Decodable {
  case v8(V8Profile)
  case speedscope(SpeedscopeFile)
  case foreign(ForeignFormat)

  private enum Key: String, CodingKey { case nodes, profiles, traceEvents, meta, head, schema, recording }

  private static let withNode = "Record the program with: node --cpu-prof"
  private static let chromeTrace = ForeignFormat(title: "a trace in Chrome's format", advice: "Open it in Perfetto.")
  private static let foreignFormats: KeyValuePairs<Key, ForeignFormat> = [
    .traceEvents: chromeTrace,
    .meta: ForeignFormat(title: "a profile for the Firefox Profiler"),
    .head: ForeignFormat(title: "a heap profile of V8's, or a CPU profile from before 2016", advice: withNode),
    .schema: ForeignFormat(title: "a report of Shark's", advice: "Give the session that it was made from."),
    .recording: ForeignFormat(title: "the output of 'jfr print'", advice: "Give the recording itself."),
  ]

  /// A folded stack may start with a bracket too, as `[unknown]` and `{closure}` do.
  static func isOne(_ start: [UInt8]) -> Bool {
    let signs = Array(start.lazy.filter { !$0.isBlank && !TextLines.isBreak($0) }.prefix(2))
    return ["{\"", "{}", "[{"].contains { signs.elementsEqual($0.utf8) }
  }

  init(from decoder: any Decoder) throws {
    guard let keys = try? decoder.container(keyedBy: Key.self) else {
      self = .foreign(ForeignFormat(title: "a list in JSON, such as a trace in Chrome's format"))
      return
    }
    if keys.contains(.profiles) {
      self = .speedscope(try SpeedscopeFile(from: decoder))
    } else if let known = Self.foreignFormats.first(where: { keys.contains($0.key) }) {
      self = .foreign(known.value)
    } else if keys.contains(.nodes) {
      self = .v8(try V8Profile(from: decoder))
    } else {
      self = .foreign(ForeignFormat(title: "JSON, but neither V8's profile nor speedscope's"))
    }
  }

  static func read(_ text: [UInt8], name: String) throws(Failure) -> Import {
    let file: JSONImport
    do { file = try JSONDecoder().decode(JSONImport.self, from: Data(text)) } catch {
      throw Import.damaged(name, format: "JSON", because: reason(for: error))
    }
    switch file {
    case .v8(let profile): return try V8Import.read(profile, name: name)
    case .speedscope(let file): return try SpeedscopeImport.read(file, name: name)
    case .foreign(let format): throw format.refusal(of: name)
    }
  }

  private static func reason(for error: any Error) -> String {
    func place(_ path: [any CodingKey]) -> String {
      path.map { $0.intValue.map(String.init) ?? $0.stringValue }.joined(separator: ".")
    }
    switch error as? DecodingError {
    case .keyNotFound(let key, let context): return "it lacks '\(place(context.codingPath + [key]))'"
    case .typeMismatch(_, let context), .valueNotFound(_, let context), .dataCorrupted(let context):
      if !context.codingPath.isEmpty { return "'\(place(context.codingPath))' has a value that it cannot have" }
    default: break
    }
    return "it is cut short or damaged"
  }
}
