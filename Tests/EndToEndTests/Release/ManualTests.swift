import Foundation
import Testing

/// Runs the commands in the README and the manual, in order, on a small program.
struct ManualTests {
  private static let pages =
    ["README.md"]
    + ((try? FileManager.default.contentsOfDirectory(atPath: projectRoot + "/docs")) ?? [])
    .filter { $0.hasSuffix(".md") }.sorted().map { "docs/" + $0 }

  /// They need a whole machine, a terminal or hardware counters, or run until they are stopped. Other tests do that.
  private static let onlyParsed = ["--all", "shark top", "shark view", "ipc", "cycles"]

  private static func text(of page: String) -> String {
    (try? String(contentsOfFile: projectRoot + "/" + page, encoding: .utf8)) ?? ""
  }

  private static func commands(in page: String) -> [String] {
    text(of: page).components(separatedBy: "```").enumerated().filter { $0.offset % 2 == 1 }.flatMap { _, block in
      block.split(separator: "\n").dropFirst(block.hasPrefix("\n") ? 0 : 1).compactMap { line in
        let isRun = block.hasPrefix("sh\n") ? line.contains(/^(sudo\s|perf\s.*)?shark\s/) : line.hasPrefix("$ ")
        return isRun ? String(line.trimmingPrefix("$ ")).replacing(/\ +# .*/, with: "") : nil
      }
    }
  }

  @Test(.enabled(if: canTrace, "some examples need root"), arguments: pages.filter { !commands(in: $0).isEmpty })
  func everyCommandWorks(page: String) throws {
    let script = Self.commands(in: page).map { command in
      guard !Self.onlyParsed.contains(where: command.contains) else {
        return command.contains("list configs") ? command : command.replacing(/\ -- .*/, with: "") + " --help"
      }
      let isAttached = command.contains("record") && command.contains(/--pid|--name/)
      return command.replacing("1234", with: "$TARGET").replacing("COMMAND…", with: "./job")
        .replacing("--name api", with: "--pid $TARGET").replacing("me@prod", with: "one")
        .replacing(/--every \w+|--duration \w+/, with: "")
        .replacing("shark bench", with: "shark bench --runs 2").replacing("--runs 10", with: "")
        + (isAttached
          ? " --duration 300ms" + (command.contains("--every") ? " --every 1s & sleep 0.5; kill $!; wait $!" : "") : "")
        + (command.contains("shark bench") ? " || test $? = 1" : "")
    }
    let name = URL(filePath: page).deletingPathExtension().lastPathComponent
    try Workspace().run(". $P/manual.sh \(name); set -x\n" + script.joined(separator: "\n"))
  }

  @Test func noImportCrossesTheTableOfModules() throws {
    let rows = Self.text(of: "docs/architecture.md").matches(of: /\n\| (Shark\w+) \|[^|]*\|([^|]*)\|/)
    let modules = try FileManager.default.contentsOfDirectory(atPath: projectRoot + "/Sources")
    #expect(Set(rows.map { String($0.1) }) == Set(modules.filter { $0.hasPrefix("Shark") }))
    for row in rows where row.2 != " all " {
      let allowed: [Substring] = ["Model"] + row.2.split(whereSeparator: { !$0.isLetter })
      let folder = "Sources/\(row.1)/"
      for file in try FileManager.default.subpathsOfDirectory(atPath: projectRoot + "/" + folder) {
        for name in Self.text(of: folder + file).matches(of: /import Shark(\w+)/) {
          #expect(allowed.contains(name.1), "\(folder)\(file)")
        }
      }
    }
  }

  @Test(arguments: pages) func everyLinkLeadsSomewhere(page: String) {
    for link in Self.text(of: page).matches(of: /\]\(([^):#]*)(?:#([^)]*))?\)/) {
      let target = link.1.isEmpty ? page : (page.hasPrefix("docs/") ? "docs/" : "") + link.1
      #expect(FileManager.default.fileExists(atPath: projectRoot + "/" + target), "\(link.0)")
      guard let anchor = link.2 else { continue }
      let anchors = Self.text(of: target).split(separator: "\n").filter { $0.hasPrefix("#") }.map {
        $0.drop { $0 == "#" }.dropFirst().lowercased().replacing(/[^a-z0-9 -]/, with: "").replacing(" ", with: "-")
      }
      #expect(anchors.contains(String(anchor)), "\(link.0)")
    }
  }
}
