import SharkAnalysis
import SharkModel

/// The tables that every session has.
extension ListTable {
  private static func ids(_ count: @escaping () throws(Failure) -> Int) -> Field {
    .numbers("id") { () throws(Failure) in (0..<Int64(try count())).map { $0 } }
  }

  static func processes(of session: Session) -> ListTable {
    let all = session.processes
    return ListTable([
      ids { all.count }, .numbers("pid") { all.map { $0.pid.map(Int64.init) } }, .texts("name") { all.map(\.name) },
      .texts("title") { all.map(\.title) }, .texts("arguments") { all.map(\.arguments.shellCommand) },
      .numbers("parent_id", "an id of this table") { all.map { $0.parent.exists ? Int64($0.parent.index) : nil } },
      .numbers("parent_pid") { all.map { $0.parent.exists ? all[$0.parent].pid.map(Int64.init) : nil } },
      .numbers("run") { all.map { Int64($0.run.index + 1) } },
      .numbers("start", "nanoseconds") { all.map(\.start?.count) },
      .numbers("end", "nanoseconds") { all.map(\.end?.count) },
      .numbers("cpu_time", "nanoseconds") { all.map(\.cpuTime?.count) },
    ])
  }

  static func threads(of session: Session) -> ListTable {
    let all = session.threads
    let owners = all.ids.map(session.process)
    return ListTable([
      ids { all.count }, .numbers("tid") { all.map { $0.tid.map(Int64.init) } }, .texts("name") { all.map(\.name) },
      .numbers("process_id", "an id of processes") { all.map { Int64($0.process.index) } },
      .numbers("pid") { owners.map { $0.pid.map(Int64.init) } }, .texts("process") { owners.map(\.name) },
      .numbers("run") { owners.map { Int64($0.run.index + 1) } },
      .numbers("start", "nanoseconds") { all.map(\.start?.count) },
      .numbers("end", "nanoseconds") { all.map(\.end?.count) },
      .numbers("cpu_time", "nanoseconds") { all.map(\.cpuTime?.count) },
    ])
  }

  static func functions(of subject: Subject) -> ListTable {
    func all() throws(Failure) -> [Function] { try subject.stacks().functions.functions }
    func texts(_ name: String, _ text: @escaping (Function) -> String?) -> Field {
      .texts(name) { () throws(Failure) in try all().map(text) }
    }
    return ListTable([
      ids { () throws(Failure) in try all().count }, texts("name", \.name), texts("parameters", \.parameters),
      texts("library", \.library?.name), texts("module", \.module), texts("file", \.file),
      .numbers("line") { () throws(Failure) in try all().map { $0.line == 0 ? nil : Int64($0.line) } },
    ])
  }

  static func stacks(of subject: Subject) -> ListTable {
    func numbers(_ name: String, _ meaning: String, _ values: @escaping (StackTree<Label>) -> [Int64?]) -> Field {
      .numbers(name, meaning) { () throws(Failure) in values(try subject.stacks().tree) }
    }
    func ofLeaf(_ name: String, _ text: @escaping (Function) -> String?) -> Field {
      Field(column: SQLColumn(name, isText: true, "of its innermost function")) { () throws(Failure) in
        let stacks = try subject.stacks()
        let (places, texts) = try Field.texts(name) { stacks.functions.functions.map(text) }.make()
        return (stacks.tree.nodes.map { places[$0.label.index] }, texts)
      }
    }
    return ListTable([
      ids { () throws(Failure) in try subject.stacks().tree.count },
      numbers("parent_id", "the stack of its callers") {
        $0.nodes.map { $0.parent.exists ? Int64($0.parent.index) : nil }
      },
      numbers("depth", "0 for a root") { $0.scan(Int64(-1)) { above, _ in above + 1 } },
      numbers("function_id", "an id of functions") { $0.nodes.map { Int64($0.label.index) } },
      ofLeaf("name", \.name), ofLeaf("library", \.library?.name),
    ])
  }
}
