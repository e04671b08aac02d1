import SharkModel

/// Finds a function among the JIT code that a session has stored.
struct GeneratedCode {
  private let byName: [String: [MachineCode]]
  private var decoded: [String: [FunctionBody]] = [:]

  init(_ stored: [MachineCode]) {
    byName = Dictionary(grouping: stored.filter { $0.image.kind == .jit }) {
      $0.chain(at: 0).first?.function.name ?? ""
    }
  }

  mutating func function(named name: String, around address: FileAddress) throws(Failure) -> FunctionBody {
    // Each segment stores the code that it has sampled, so the same piece may be there many times.
    let found = (byName[name] ?? []).filter { $0.contains(address) }
    guard let code = found.first else {
      throw Failure(
        "its jitdump did not have its code.",
        "node writes the last few functions only as it exits, so let the program end by itself, or record for longer.")
    }
    guard found.allSatisfy(code.isSame) else {
      throw Failure("it was compiled more than once at one address, so which code was sampled cannot be told.")
    }
    if let known = decoded[name]?.first(where: { $0.code.isSame(as: code) }) { return known }
    let body = FunctionBody(code, decoder: try code.image.requireDecoder())
    decoded[name, default: []].append(body)
    return body
  }
}
