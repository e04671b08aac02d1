import Testing

/// The agent and the recorder both reuse what is unchanged of a thread's stack.
@Suite struct HeapPathTests {
  private let work: Workspace

  init() throws { work = try Workspace() }

  /// Each block's size must be `base` and the path that its stack spells.
  private func expectPaths(count: Int, above base: Int) throws {
    let digits = ["one": 1, "two": 2, "three": 3]
    let sql = "SELECT size, stack_text(stack) AS path FROM events WHERE stack_has(stack, 'go_on') AND size > \(base)"
    let rows = try work.json("query a.shk \"\(sql)\" --top 0").rows.items
    let wrong = rows.filter { row in
      let path = row["path"].text.split(separator: ";").compactMap { digits[String($0)] }
      return Int(row["size"].number) != base + path.reduce(0) { $0 * 4 + $1 }
    }
    #expect(rows.count == count && wrong.isEmpty, "\(wrong.count) of \(rows.count)")
  }

  @Test(arguments: ["-fomit-frame-pointer", "-fno-omit-frame-pointer"]) func nativePaths(flag: String) throws {
    try work.build("heap_paths", flag)
    try work.traceHeap("./heap_paths")
    try expectPaths(count: 20_000, above: 0)
    // A stack is cut at 4,096 frames, of which four are main and its callers.
    let descent = "SELECT count(*) AS n FROM events WHERE stack_has(stack, 'descend') AND stack_has(stack, '_start')"
    #expect(try work.json("query a.shk \"\(descent)\"").rows[0]["n"].number == 4092)
  }

  @Test func pythonPaths() throws {
    try work.traceHeap("/usr/bin/python3 $P/heap_paths.py")
    try expectPaths(count: 2000, above: 100_000)
  }
}
