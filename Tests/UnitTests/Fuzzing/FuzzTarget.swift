import Glibc
import SharkModel
import SharkSystem

@testable import SharkCommands

/// One kind of input, and the things that Shark does with it. Each may refuse the input; none may crash or hang.
struct FuzzTarget: Sendable {
  typealias Use = @Sendable (FuzzInput) throws -> Void

  let name: String
  /// The fuzzer tries one of them on each input, and the tests all.
  let uses: [Use]
  var seeds: @Sendable () throws -> [[UInt8]] = { [] }

  static let all: [FuzzTarget] = [
    .session, .imported("perf-data"), .imported("perf-script"), .imported("folded"), .imported("pprof"), .config,
    .suite, .sessionReader, .perfDataReader, .equation, .flags, .sql, .viewer, .perfMap, .jitDump, .elf, .heapAgent,
    .javaAgent, .control, .python,
    .swiftTasks, .callgrind, .gperftools, .json, .flightRecorder,
  ]
}

/// The bytes, and a file in memory that holds them.
struct FuzzInput {
  let bytes: [UInt8]
  let file: FileDescriptor

  init(_ bytes: [UInt8]) throws {
    (self.bytes, file) = (bytes, try bytes.withUnsafeBytes { try FileDescriptor(holding: $0) })
  }

  var path: String { "/proc/self/fd/\(file.number)" }
  var text: String { String(decoding: bytes, as: UTF8.self) }

  /// Runs a command of `shark`, with this file in place of each `@`, and drops its output.
  func run(_ words: [String]) throws {
    let command = Shark.commands.first { $0.name == words[0] }
    _ = try command?.run(["-o", "/dev/null"] + words.dropFirst().map { $0 == "@" ? path : $0 })
    withExtendedLifetime(file) {}
  }

  func run(_ line: String) throws { try run(line.split(separator: " ").map(String.init)) }
}

/// The project's sample sessions.
let sampleSessions: [String] = {
  let folder = #filePath.directoryName.directoryName.directoryName.directoryName + "/Sessions/"
  return Files.entries(in: folder).filter { $0.hasSuffix(".shk") }.sorted().map { folder + $0 }
}()

func texts(_ texts: String...) -> @Sendable () -> [[UInt8]] { { texts.map { Array($0.utf8) } } }
