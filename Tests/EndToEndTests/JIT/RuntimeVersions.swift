import Foundation

/// The programs that `make runtimes` names in a variable; else `usual`.
private func programs(_ variable: String, usual: [String]) -> [String] {
  ProcessInfo.processInfo.environment[variable]?.split(separator: " ").map(String.init) ?? usual
}

let nodes = programs("SHARK_TEST_NODES", usual: ["node"])
let gos = programs("SHARK_TEST_GOS", usual: ["go"])
/// The folders of SDKs. Debian has none.
let dotNets = programs("SHARK_TEST_DOTNETS", usual: [])

extension Workspace {
  /// What the processes of a session have left of their lists of JIT code, here and in `/tmp`.
  func litter(of file: String = "a.shk") throws -> [String] {
    let pids = try json("report \(file) --view processes").rows.items.map { Int($0.pid.number) }
    let inTemporaryFolder = pids.flatMap { ["/tmp/perf-\($0).map", "/tmp/perfinfo-\($0).map", "/tmp/jit-\($0).dump"] }
    let here = FileManager.default.subpaths(atPath: path)?.filter { $0.hasSuffix(".dump") || $0.hasSuffix("v8.log") }
    return (pids.isEmpty ? ["the session has no processes"] : [])
      + inTemporaryFolder.filter(FileManager.default.fileExists) + (here ?? [])
  }
}
