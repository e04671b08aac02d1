import Foundation
import Testing

/// The folders of released commits, built.
private let releases = (ProcessInfo.processInfo.environment["SHARK_TEST_RELEASES"] ?? "").split(separator: "\n").map {
  String($0)
}

/// What was written for a release, or by it, works today. In the scripts, `released` is that release's Shark.
@Suite(.enabled(if: !releases.isEmpty, "'make compatibility' builds the releases")) struct CompatibilityTests {
  private struct Recording: CustomTestStringConvertible {
    let config: String
    let command: String
    let views: [String]

    var testDescription: String { config }
  }

  private static let stackViews = ["heavy", "tree", "processes", "threads", "libraries", "samples", "chart", "advice"]
  private static let recordings =
    [
      Recording(config: "time-profile", command: "./signposts", views: stackViews + ["signposts", "callers main"]),
      Recording(config: "all-thread-states", command: "./signposts", views: ["summary", "waits", "timeline"]),
      Recording(config: "malloc-trace", command: "ls -l /usr/bin", views: ["heavy", "heap", "allocations"]),
      Recording(config: "page-faults --counters rss", command: "./signposts", views: ["heavy", "counters", "totals"]),
      Recording(config: "java-time-profile", command: "java -cp classes demo.Shares", views: ["tree"]),
      Recording(config: "java-alloc-trace", command: "java -cp classes demo.Garbage", views: ["classes"]),
    ]
    + (canTrace
      ? [
        Recording(config: "system-trace", command: "./signposts", views: ["scheduler", "syscalls", "faults", "trace"])
      ]
      : [])

  private func workspace(for release: String) throws -> Workspace {
    let work = try Workspace()
    try work.run(
      """
      printf '#!/bin/sh\\nexec "%s" "$@"\\n' '\(release)/.build/release/shark' >.bin/released
      chmod +x .bin/released
      cp '\(release)'/Tests/Programs/{signposts.c,spin.h} .
      sed -i 's|".*shark.h"|"shark.h"|' signposts.c
      gcc -O2 -g -pthread -I '\(release)/Sources/CShark/include' signposts.c -o signposts
      """)
    return work
  }

  /// The path of each member that is not null, with its type.
  private func members(of value: Any?, at path: String = "") -> Set<String> {
    switch value {
    case let object as [String: Any]: Set(object.flatMap { members(of: $1, at: path + "." + $0) })
    case let list as [Any]: Set(list.flatMap { members(of: $0, at: path + "[]") })
    case is String: [path + ": text"]
    case is NSNumber: [path + ": number"]
    default: []
    }
  }

  private func expectSameMembers(_ arguments: String, in work: Workspace) throws {
    let before = try JSON(try work.run("released \(arguments) --format json").output)
    let after = try work.json(arguments)
    #expect(members(of: before.value).subtracting(members(of: after.value)) == [], "\(arguments)")
    #expect(before.unit.text == after.unit.text && before.view.text == after.view.text, "\(arguments)")
  }

  @Test(arguments: releases) func everyCommandAndFlagIsStillThere(release: String) throws {
    let work = try workspace(for: release)
    func entries(_ command: String) throws -> Set<String> {
      Set(try work.run(command).output.matches(of: /\n {2}([a-z][a-z-]+) {2}/).map { String($0.1) })
    }
    func flags(_ command: String) throws -> Set<String> {
      Set(try work.run(command).output.matches(of: /[ \[](--?[a-z][a-z-]*)/).map { String($0.1) })
    }
    let commands = try entries("released --help")
    #expect(commands.count > 10)
    #expect(commands.subtracting(try entries("shark --help")) == [])
    for command in commands {
      #expect(try flags("released \(command) --help").subtracting(flags("shark \(command) --help")) == [], "\(command)")
    }
    let views = try entries("released report --help")
    #expect(views.contains("heavy"))
    #expect(views.subtracting(try entries("shark report --help")) == [])
  }

  @Test(arguments: releases, recordings) private func itsSessionsOpenWhole(release: String, recording: Recording) throws
  {
    let work = try workspace(for: release)
    try work.run(
      """
      javac -d classes '\(release)'/Tests/Programs/java/demo/{Shares,Garbage}.java
      released record -o a.shk --config \(recording.config) -- \(recording.command)
      """)
    let before = Stacks(folded: try work.run("released report a.shk --format folded").output)
    let after = Stacks(folded: try work.run("shark report a.shk --format folded").output)
    #expect(before.total > 0 && after.total == before.total)
    #expect(Set(after.lines.map { "\($0)" }) == Set(before.lines.map { "\($0)" }))
    for view in recording.views { try expectSameMembers("report a.shk --view \(view)", in: work) }
    try expectSameMembers("info a.shk", in: work)
    try expectSameMembers("diff a.shk a.shk", in: work)
  }

  @Test(arguments: releases) func theOtherCommandsKeepTheirMembers(release: String) throws {
    let work = try workspace(for: release)
    try work.record("./signposts")
    for arguments in ["annotate a.shk usual", "annotate a.shk usual --asm", "list configs", "list events", "doctor"] {
      try expectSameMembers(arguments, in: work)
    }
  }

  @Test(arguments: releases) func itsConfigsMeanTheSame(release: String) throws {
    let work = try workspace(for: release)
    let configs = try JSON(try work.run("released list configs --format json").output).rows.items
    #expect(configs.count > 10)
    try work.run("mkdir -p home/shark/configs")
    for name in configs.map(\.name.text) {
      try work.run("released list configs \(name) >home/shark/configs/my-\(name).json5")
    }
    let today = try JSON(try work.run("XDG_CONFIG_HOME=$PWD/home shark list configs --format json").output)
    for config in configs {
      for name in [config.name.text, "my-" + config.name.text] {
        #expect(today.row(name).available.number >= config.available.number, "\(name)")
      }
    }
  }

  @Test(arguments: releases) func aProgramWithItsHeaderKeepsItsSignposts(release: String) throws {
    let work = try workspace(for: release)
    try work.record("./signposts")
    let view = try work.json("report a.shk --view signposts")
    #expect(["request", "idle", "job", "child"].map { view.row($0).count.number } == [20, 20, 1, 1])
    try work.run(
      "gcc -Wall -Wextra -Werror -O2 -pthread -I '\(projectRoot)/Sources/CShark/include' signposts.c -o today")
  }
}
