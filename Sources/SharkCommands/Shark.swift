import Glibc
import SharkModel
import SharkRemote
import SharkSession
import SharkSystem

/// The `shark` program.
package enum Shark {
  static let commands: [any Command.Type] = [
    RecordCommand.self, ReportCommand.self, QueryCommand.self, ViewCommand.self, AnnotateCommand.self, TopCommand.self,
    DiffCommand.self,
    BenchCommand.self,
    ControlCommand.self,
    InfoCommand.self, SymbolicateCommand.self,
    MergeCommand.self, ImportCommand.self, ExportCommand.self, ListCommand.self, DoctorCommand.self,
    CompletionsCommand.self,
  ]

  /// Returns the exit status.
  package static func main() -> Int32 {
    defer { OutputFile.removeUncommitted() }
    let words = UnsafeBufferPointer(start: CommandLine.unsafeArgv, count: Int(CommandLine.argc)).compactMap { $0 }
    return run(words.dropFirst().map { String(argument: Array(UnsafeRawBufferPointer(start: $0, count: strlen($0)))) })
  }

  package static func endForLackOfMemory() -> Never { Memory.exhausted() }

  private static func run(_ arguments: [String]) -> Int32 {
    var status: Int32 = 2
    do throws(Failure) {
      switch arguments.first {
      case nil, "--help", "-h": try Console.print(Help.overview)
      case "help" where arguments.last == "--man": try Console.print(ManPage.text)
      case "help": return run(arguments.dropFirst().prefix(1).filter { $0 != "help" } + ["--help"])
      case "--version", "-V", "version":
        try Console.print("shark \(sharkVersion) (session format \(SessionFormat.version))\n")
      case "record" where arguments.last == Packet.flag && arguments.count == 2: return try RemoteEnd().serve()
      case let name?:
        let command = try command(named: name)
        status = command.failureStatus
        // A launched command must get the signal mask that Shark got, so the recorder sees to its own.
        if !command.takesCommandLine {
          SignalQueue.silenceWriteSignals()
          OutputFile.removeUncommittedOnSignals()
        }
        Memory.setExitStatus(status)
        if command.readsSessions {
          // A session stays open for as long as its events may be read.
          Machine.raiseLimit(of: .openFiles)
          Memory.startWatching()
        }
        return try command.run(Array(arguments.dropFirst()))
      }
      return 0
    } catch {
      if error.isClosedPipe && status == 2 { return 0 }
      Console.report(error)
      return status
    }
  }

  private static func command(named name: String) throws(Failure) -> any Command.Type {
    if let command = commands.first(where: { $0.name == name }) { return command }
    let guess = suggestion(for: name, among: commands.map { $0.name } + ["--help", "--version"])
    throw Failure(
      "there is no command '\(name)'.\(guess)",
      "The commands: \(commands.map { $0.name }.joined(separator: ", ")). See 'shark --help'.")
  }
}
