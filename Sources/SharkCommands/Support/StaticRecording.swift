import SharkAdvice
import SharkBinary
import SharkCode
import SharkModel
import SharkSession
import SharkSystem

/// `record` with the static-analysis config.
enum StaticRecording {
  static func write(_ target: Target, options: RecordingOptions, search: SymbolSearch, to output: String?)
    throws(Failure)
  {
    let (subject, binaries) = try binaries(of: target)
    for binary in binaries {
      do { try binary.image.requireDecoder() } catch { throw Failure("cannot analyse \(subject): \(error.message)") }
    }
    let (file, finder) = (
      try OutputFile(output ?? SessionNames.next(), sparing: binaries.map(\.image.path)), DebugFileFinder(search)
    )
    var run = Run()
    (run.host, run.subject, run.date) = (HostID(0), subject, .since1970)
    run.configName = options.configName
    run.sharkVersion = sharkVersion
    run.reportDefaults = options.reportDefaults
    run.reportQuery = options.reportQuery
    let readers = binaries.map { CodeReader($0, as: $0.image, finder: finder) }
    let analysis = StaticAnalysis(run: run, host: Machine.host, readers: readers)
    var session = analysis.session
    guard analysis.functions.events.count > 0 else {
      throw Failure(
        "cannot analyse \(subject): no symbol or unwind rule says where its functions are.",
        "Give a linked, unstripped build.")
    }
    if !options.embedded.isEmpty {
      for problem in session.embed(options.embedded, search: search) { Console.warn(problem) }
    }
    try SessionFiles.write(session, to: file, commits: false)
    try file.commit(keepingOld: true)
    let findings = analysis.findings.events.count.counting("finding")
    let functions = analysis.functions.events.count.counting("function")
    Console.say("wrote \(file.name): \(findings) in \(functions).")
  }

  /// Of a process: its program, and its libraries other than the system's.
  private static func binaries(of target: Target) throws(Failure) -> (subject: String, binaries: [ImageFile]) {
    switch target {
    case .machine: throw Failure("a static analysis is of a binary or of --pid, not of a machine or a cgroup.")
    case .command(let words):
      let path = Files.program(named: words[0]) ?? words[0]
      let file = try attempt("read \(path)") { () throws(SystemError) in try FileDescriptor(regularFile: path) }
      guard let binary = ImageFile(file, path: Files.resolved(path) ?? path) else {
        throw Failure("cannot analyse \(path): it is not an ELF file.", "Give a program or a shared library.")
      }
      return (words[0], [binary])
    case .processes(let pids):
      let opener = ImageOpener()
      var binaries: [ImageFile] = []
      for process in pids.map(LiveProcess.init) {
        guard let program = process.executable else {
          throw Failure(
            "cannot analyse process \(process.pid): there is no such process, or it is another user's.",
            "Check the ID, or run with sudo.")
        }
        for region in process.executableRegions {
          guard let binary = opener.image(of: region, inThread: process.pid, mappedAt: nil), binary.file != nil,
            binary.image.path == program || !["/lib", "/usr/lib", "["].contains(where: region.path.hasPrefix),
            !binaries.contains(where: { $0 === binary })
          else { continue }
          binaries.append(binary)
        }
      }
      return (pids.map { "process \($0)" }.joined(separator: ", "), binaries)
    }
  }
}
