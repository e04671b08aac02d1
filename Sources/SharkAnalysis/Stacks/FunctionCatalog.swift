import SharkModel

/// A session's functions, each once. A session lists a function again in every segment, run and build that has it.
package struct FunctionCatalog: Sendable {
  package private(set) var functions: [Function] = []
  /// For each function that has a namesake in its library, what tells it apart: its parameters, or its file.
  package private(set) var distinctions: [FunctionID: String] = [:]
  private var canonical: [FunctionID]

  private struct Name: Hashable {
    let name: String
    let library: String?
  }

  private struct Variant: Hashable {
    var parameters: String
    let module: String
    var file: String
  }

  init(_ listed: [Function]) {
    var names = Interner<Name>()
    names.reserveCapacity(listed.count)
    functions.reserveCapacity(listed.count)
    canonical = []
    var namesakes: [FunctionID: [Int]] = [:]
    for (index, function) in listed.enumerated() {
      let id = FunctionID(rawValue: names.intern(Name(name: function.name, library: function.library?.name)).rawValue)
      canonical.append(id)
      if id.index == functions.count {
        functions.append(function)
      } else if functions[id] != function {
        namesakes[id, default: []].append(index)
      }
    }
    for (id, others) in namesakes.sorted(by: { $0.key < $1.key }) { separate(others, from: id, listed: listed) }
  }

  package subscript(listed id: FunctionID) -> FunctionID { canonical[id.index] }

  /// Splits the functions that share a name into those that really differ.
  private mutating func separate(_ others: [Int], from first: FunctionID, listed: [Function]) {
    let members = [functions[first]] + others.map { listed[$0] }
    let locals = members.filter { $0.kind == .fileLocal || $0.kind == .unqualified }
    // Builds in different folders give one file different paths, so folders count only where one binary has both.
    let needsFolders = Dictionary(grouping: locals) { [$0.library?.path, $0.file.baseName] }.values.contains {
      Set($0.map(\.file)).count > 1
    }
    // gcc does not give the parameters of a file-local function where it is inlined.
    let parametersByPlace = Dictionary(
      locals.filter { !$0.parameters.isEmpty }.map { ("\($0.file):\($0.line)", $0.parameters) }
    ) { first, _ in first }
    let variants = members.map { function in
      var variant = Variant(parameters: function.parameters, module: function.module, file: "")
      guard function.kind == .fileLocal || function.kind == .unqualified else { return variant }
      variant.file = needsFolders ? function.file : function.file.baseName
      if function.kind == .unqualified { variant.file += ":\(function.line)" }
      if variant.parameters.isEmpty {
        variant.parameters = parametersByPlace["\(function.file):\(function.line)"] ?? ""
      }
      return variant
    }

    var ids = [variants[0]: first]
    for (index, variant) in zip(others, variants.dropFirst()) {
      canonical[index] = ids[variant] ?? functions.add(listed[index])
      ids[variant] = canonical[index]
    }
    let (parameterLists, modules) = (Set(ids.keys.map(\.parameters)), Set(ids.keys.map(\.module)))
    for (variant, id) in ids {
      functions[id].parameters = variant.parameters
      guard ids.count > 1 else { continue }
      let place = modules.count > 1 ? variant.module : variant.file.isEmpty ? functions[id].file.baseName : variant.file
      distinctions[id] =
        (parameterLists.count > 1 ? variant.parameters : "")
        + (parameterLists.count < ids.count && !place.isEmpty ? " (\(place))" : "")
    }
  }
}
