import SharkAnalysis
import SharkModel
import SharkReport

struct CodeRequest: Decodable, AboutFunction {
  let symbol: String?
  let library: String?
}

extension Workbench {
  /// A function's source and instructions, with what each line calls and the advice on it.
  func code(_ request: Request<CodeRequest>) throws(Failure) -> Value {
    let analysis = try analysis(of: request.subject)
    let (profile, catalog) = (analysis.profile, analysis.profile.sites.catalog)
    let code = try CodePage(request.function, in: profile, options: analysis.settings.annotation)
    var (calls, weights) = ([[UInt32]: Int64](), [Int64](repeating: 0, count: profile.tree.count))
    for event in profile.events { weights[event.stack.index] += event.weight }
    for (index, node) in profile.tree.nodes.enumerated().reversed() where weights[index] > 0 && node.parent.exists {
      weights[node.parent.index] += weights[index]
      let caller = profile.sites[profile.tree[node.parent].label]
      if caller.function == code.function {
        let callee = profile.sites[node.label]
        calls[
          [caller.line, callee.function.rawValue, (callee.frame == caller.frame ? .absent : caller.frame).rawValue],
          default: 0] += weights[index]
      }
    }
    let callees = calls.sorted { ($1.value, $0.key[1]) < ($0.value, $1.key[1]) }.prefix(1000).map { key, _ -> Value in
      let id = FunctionID(rawValue: key[1])
      var label = Label(name: catalog.functions[id].name, library: catalog.functions[id].library)
      label.distinction = catalog.distinctions[id] ?? ""
      // A caller's frame is its return address, less one.
      let frame = FrameID(rawValue: key[2])
      return [
        "end": Value(frame.exists ? (profile.session.frames[frame].address.value &+ 1).hexadecimal : nil),
        "line": Value(key[0]), "label": label.pageValue(id: .absent, isFunction: true),
      ]
    }
    return ["code": code.value, "calls": .list(callees)]
  }
}
