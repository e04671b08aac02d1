import SharkModel

/// A function whose name says where in a script it is.
struct ScriptFunction {
  let wholeName: String
  let name: String
  let path: String
  /// Zero where the name has none.
  let line: Int

  /// It reads node's `f /app/a.js:3:15`, Python's `py::f:/app/a.py`, and py-spy's `f (app/a.py:3)`.
  init?(_ function: Function) {
    guard [nil, .jit, .unknown].contains(function.library?.kind) else { return nil }
    wholeName = function.name
    var text = function.name[...]
    var separator: Substring.Index?
    if text.hasPrefix("py::") {
      separator = text.dropFirst("py::".count).firstIndex(of: ":")
    } else if text.hasSuffix(")"), text.dropLast().last?.isNumber == true {
      text = text.dropLast()
      separator = text.firstRange(of: " (").map { text.index(after: $0.lowerBound) }
    } else if text.last?.isNumber == true {
      separator = (text.firstRange(of: " file://") ?? text.firstRange(of: " /"))?.lowerBound
    }
    guard let separator else { return nil }
    var place = text[separator...].dropFirst().trimmingPrefix("file://")
    var line = 0
    while let colon = place.lastIndex(of: ":"), let number = Int32(place[colon...].dropFirst()) {
      line = Int(number)
      place = place[..<colon]
    }
    name = String(text[..<separator])
    path = String(place)
    self.line = line
  }

  /// For each of the baseline's functions in one file, the whole name that it has in `after`.
  static func match(_ before: [ScriptFunction], to after: [ScriptFunction]) -> [String: String] {
    let old = Dictionary(grouping: before.sorted(by: isEarlier), by: \.name)
    let new = Dictionary(grouping: after.sorted(by: isEarlier), by: \.name)
    var matches: [String: String] = [:]
    var shifts: [(line: Int, by: Int)] = []
    for (name, functions) in old where functions.count == 1 {
      guard let others = new[name], others.count == 1 else { continue }
      matches[functions[0].wholeName] = others[0].wholeName
      shifts.append((functions[0].line, others[0].line - functions[0].line))
    }
    shifts.sort(by: <)
    // Namesakes, such as anonymous functions, have moved as far as a neighbour has, or else have kept their order.
    for (name, functions) in old where matches[functions[0].wholeName] == nil {
      var others = Dictionary(grouping: new[name] ?? [], by: \.line)
      var unmatched: [ScriptFunction] = []
      for function in functions {
        let next = shifts.partitionPoint { $0.line > function.line }
        let near = shifts.isEmpty ? [] : shifts[max(0, next - 1)...].prefix(2).map(\.by)
        if let shift = near.first(where: { others[function.line + $0]?.isEmpty == false }) {
          matches[function.wholeName] = others[function.line + shift]?.removeFirst().wholeName
        } else {
          unmatched.append(function)
        }
      }
      let rest = others.values.joined().sorted(by: isEarlier)
      guard rest.count == unmatched.count else { continue }
      for (function, other) in zip(unmatched, rest) { matches[function.wholeName] = other.wholeName }
    }
    return matches
  }

  private static func isEarlier(_ left: ScriptFunction, _ right: ScriptFunction) -> Bool {
    (left.line, left.wholeName.count, left.wholeName) < (right.line, right.wholeName.count, right.wholeName)
  }
}
