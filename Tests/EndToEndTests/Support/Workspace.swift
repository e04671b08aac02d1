import Foundation
import Testing

let projectRoot = URL(filePath: #filePath).deletingLastPathComponent().appending(path: "../../..").standardized.path
let isRoot = geteuid() == 0
/// Whether these tests run in the emulated arm64 machine of `make test-arm64`.
let isEmulated = ProcessInfo.processInfo.environment["SHARK_TEST_EMULATED"] != nil
/// Put before a command, it runs that as an ordinary user.
let asOrdinaryUser = isRoot ? "setpriv --reuid=65534 --regid=65534 --clear-groups" : ""

/// Root in a container may lack the right to mount tracefs.
let canTrace = isRoot && (try? Workspace().json("doctor").row("tracefs").status.text) == "ok"

struct Outcome {
  let status: Int32
  let output: String
  let errors: String
}

/// A scratch folder in which shell scripts run with the release binary on their path.
final class Workspace {
  let path: String

  init() throws {
    path = "/tmp/shark-test-\(UUID().uuidString)"
    // An ordinary user must be able to run the binary and write here, wherever the checkout is.
    try FileManager.default.createDirectory(atPath: path + "/.bin", withIntermediateDirectories: true)
    for name in ["shark", "libshark-heap.so", "libshark-heap-new.so", "libshark-java.so"] {
      try FileManager.default.copyItem(atPath: projectRoot + "/.build/release/" + name, toPath: path + "/.bin/" + name)
    }
    chmod(path, 0o777)
  }

  deinit { try? FileManager.default.removeItem(atPath: path) }

  /// In a script, `$P` is the folder of test programs, and `await CONDITION` waits until that holds.
  func attempt(_ script: String, timeout: Int = 120) throws -> Outcome {
    let prelude = """
      exec </dev/null >.output 2>.errors
      export PATH="$PWD/.bin:$PATH" P='\(projectRoot)/Tests/Programs' LC_ALL=C.UTF-8
      unset JAVA_TOOL_OPTIONS COLUMNS DEBUGINFOD_URLS
      trap 'kill -KILL $(jobs -p) 2>/dev/null || true' EXIT
      await() { for _ in $(seq 3000); do eval "$*" 2>/dev/null && return; sleep 0.01; done; echo "never true: $*" >&2; exit 99; }
      samples() { shark info "$1" --format json 2>/dev/null | sed -n 's/^  "samples": \\([0-9]*\\),/\\1/p'; }

      """
    let process = Process()
    process.executableURL = URL(filePath: "/usr/bin/env")
    process.arguments = [
      "--default-signal", "timeout", "-s", "KILL", "\(isEmulated ? 5 * timeout : timeout)", "bash", "-c",
      prelude + script,
    ]
    process.currentDirectoryURL = URL(filePath: path)
    try process.run()
    process.waitUntilExit()
    return Outcome(status: process.terminationStatus, output: try read(".output"), errors: try read(".errors"))
  }

  /// Every command of the script must succeed.
  @discardableResult
  func run(_ script: String, timeout: Int = 120, sourceLocation: SourceLocation = #_sourceLocation) throws -> Outcome {
    let outcome = try attempt("set -e\n" + script, timeout: timeout)
    try #require(outcome.status == 0, "\(script)\n\(outcome.errors)", sourceLocation: sourceLocation)
    return outcome
  }

  func read(_ name: String) throws -> String {
    String(decoding: try Data(contentsOf: URL(filePath: path + "/" + name)), as: UTF8.self)
  }

  /// Builds `Tests/Programs/NAME.c` as `NAME`, optimised and with no frame pointers.
  func build(_ name: String, with compiler: String = "gcc", _ flags: String = "") throws {
    try run("\(compiler) -O2 -g -fomit-frame-pointer -pthread $P/\(name).c -o \(name) \(flags)")
  }

  /// Compiles `Tests/Programs/java/demo/NAME.java` from `src` into `classes`, and returns the command that runs it.
  func buildJava(_ name: String, _ flags: String = "") throws -> String {
    try run("cp -r $P/java src; javac -g -d classes src/demo/\(name).java")
    return "java \(flags) -cp classes demo.\(name)"
  }

  /// Records a command into `a.shk`, and returns its stacks.
  @discardableResult
  func record(_ command: String, _ flags: String = "", sourceLocation: SourceLocation = #_sourceLocation) throws
    -> Stacks
  {
    try run("shark record -o a.shk \(flags) -- \(command)", sourceLocation: sourceLocation)
    return try stacks()
  }

  /// Kernel frames are charged, so that a leaf is the same with and without root. That drops a sample with no other
  /// frames, such as one inside `execve`, so the total is not the number of samples.
  func stacks(_ flags: String = "", of file: String = "a.shk") throws -> Stacks {
    Stacks(folded: try run("shark report \(file) --charge-kernel --format folded \(flags)").output)
  }

  /// What a program that was built with `-DTIMED` spent in `SPIN`, in nanoseconds, with this much room on each side. On a
  /// quiet machine the two ends are otherwise the same.
  func spunTime(within room: Double) throws -> ClosedRange<Double> {
    let clock = try JSON(try read("spun.json"))
    return clock.ran.number - room...clock.wall.number + room
  }

  func json(_ arguments: String) throws -> JSON { try JSON(try run("shark \(arguments) --format json").output) }
}

#if arch(arm64)
  // Debian 12's start files have no landing pads, so a program with `-z force-bti` would not run.
  let branchProtection = "-mbranch-protection=standard"
#else
  let branchProtection = "-fcf-protection -Wl,-z,ibtplt"
#endif

let compilers = ["gcc", "clang"]
