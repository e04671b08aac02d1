import Testing

/// Each records what a scenario of `Tests/Browser` needs, and runs it in Chromium.
@Suite struct ViewerTests {
  private func browse(_ scenario: String, after preparation: String = "") throws {
    try Workspace().run("\(preparation)\n$P/../../.build/playwright/bin/python $P/../Browser/scenarios.py \(scenario)")
  }

  private let lines =
    "gcc -O2 -g $P/lines.c -o lines; shark record -o lines.shk -- ./lines; shark info lines.shk --note 'a note'"

  @Test func outlinesMiningAndTheHTMLReport() throws { try browse("mining") }
  @Test func theChartAndTheCode() throws { try browse("profile", after: lines) }
  @Test func theQueryTab() throws { try browse("query", after: lines) }
  @Test(arguments: ["recording", "launching"]) func theWindowRecords(scenario: String) throws {
    try browse(scenario, after: "gcc -O2 -g $P/shares.c -o shares; echo '{}' >own.json5")
  }

  @Test func twoFiles() throws { try browse("diff") }
  @Test func onlyThePrintedAddressIsServed() throws { try browse("server", after: lines) }

  @Test(.enabled(if: canTrace, "tracepoints need root")) func aSystemTrace() throws {
    try browse(
      "trace",
      after:
        "gcc -O2 -g -pthread $P/slow_system.c -o slow; shark record -o trace.shk --config system-trace -- ./slow locks")
  }

  @Test func theHeapAndCounters() throws {
    try browse(
      "plots",
      after: """
        gcc -O2 -g -pthread $P/heap.c -o heap; shark record -o heap.shk --config malloc-trace -- ./heap
        shark record -o counters.shk --counters page-faults -- ./heap mapped
        """)
  }
}
