import Glibc
import SharkAnalysis
import SharkConfig
import SharkModel
import SharkRemote
import SharkSession
import SharkSymbols
import SharkSystem

/// `record --host`: runs the recorders elsewhere, and writes what they send.
final class RemoteRecording {
  struct Flags {
    var hosts: [String] = []
    var program = "shark"

    static let table: [Option<Self>] = [
      Option("host", "USER@HOST", "Record on that machine, through ssh; may repeat") { flags, text throws(Failure) in
        flags.hosts.append(try Parse.name(text))
      },
      Option("remote-shark", "PATH", "Where Shark is on it (shark)") { flags, text throws(Failure) in
        flags.program = try Parse.name(text)
      },
    ]
  }

  private final class Host {
    let link: RemoteLink
    var session: OutputFile?
    /// Where its session is, once some has come.
    var path: String?
    var part: (name: String, file: OutputFile)?

    init(_ link: RemoteLink) { self.link = link }
  }

  private let options: RecordingOptions
  private let search: SymbolSearch
  private let output: String?
  /// Whether the remote end knows its config only as flags.
  private let hasOwnConfig: Bool
  private var hosts: [Host] = []
  private var saved: [String] = []

  init(options: RecordingOptions, hasOwnConfig: Bool, search: SymbolSearch, output: String?) {
    self.options = options
    self.hasOwnConfig = hasOwnConfig
    self.search = search
    self.output = output
  }

  func run(_ flags: Flags, arguments: [String], isPushed: Bool) throws(Failure) -> Int32 {
    if options.keeping.isBatch {
      try attempt("create the folder \(output ?? ".")") { () throws(SystemError) in
        try Files.createFolder(output ?? ".")
      }
    }
    let name = options.keeping.isBatch ? SessionNames.next(in: output ?? ".") : output ?? SessionNames.next()
    let file = try OutputFile(name)
    try file.refuseTerminal(for: "a session")
    let scratch = try attempt("create a folder for the recording") { () throws(SystemError) in
      try Files.createPrivateFolder()
    }
    defer { Files.removeFlatFolder(scratch) }
    let signals = try SignalQueue([SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2])
    var mask = signals.originalMask
    for signal in [SIGINT, SIGQUIT] { sigaddset(&mask, signal) }
    let kind: RemoteEnd.Output = isPushed && output == nil ? .none : options.keeping.isBatch ? .folder : .file
    hosts = try flags.hosts.map { host throws(Failure) in
      Host(try RemoteLink(to: host, program: flags.program, arguments: arguments, output: kind, mask: mask))
    }
    // Each session is a file of its own while it grows, so it survives whatever happens to this process.
    let paths = hosts.indices.map {
      !file.isRegular ? "\(scratch)/\($0).shk" : hosts.count == 1 ? name : "\(name).part\($0 + 1)"
    }
    while hosts.contains(where: { !$0.link.isOver }) {
      waitUntilReadable(
        hosts.filter { !$0.link.isOver }.map(\.link.descriptor) + [signals.descriptor], timeout: .seconds(1))
      while let signal = signals.next() {
        for host in hosts where !host.link.isOver { host.link.send(signal: signal.number) }
      }
      for (host, path) in zip(hosts, paths) {
        for packet in host.link.receive() { try handle(packet, from: host, path: path, main: name) }
      }
    }
    let failures = hosts.compactMap { $0.link.close() }
    for failure in failures { Console.report(failure) }
    if hosts.contains(where: { $0.path != nil }) { try finish(into: file, isInPlace: paths == [name]) }
    return failures.isEmpty ? hosts.compactMap(\.link.status).first { $0 != 0 } ?? 0 : RecordCommand.failureStatus
  }

  private func handle(_ packet: Packet, from host: Host, path: String, main: String) throws(Failure) {
    switch packet.kind {
    case .output:
      try? (output.map(OutputFile.isStandardOutput) == true ? FileDescriptor.standardError : .standardOutput).write(
        packet.bytes)
    case .sessionStart:
      host.session = try OutputFile(path)
      try host.session?.commit(keepingOld: host.path == nil)
      host.path = path
    case .sessionData: try host.session?.write(packet.bytes)
    case .fileStart:
      let stem = String(decoding: packet.bytes, as: UTF8.self).dropLast(4)
      let own =
        options.keeping.isBatch || main == "-"
        ? String(stem) : main.baseName.replacing(".shk", with: "") + stem.trimmingPrefix("session")
      let label = SessionNames.safe((hosts.count > 1 ? host.link.host + "_" : "") + own)
      let name = SessionNames.next(in: options.keeping.isBatch ? output ?? "." : main.directoryName, label: label)
      host.part = (name, try OutputFile(name))
    case .fileData: try host.part?.file.write(packet.bytes)
    case .fileEnd:
      guard let (name, file) = host.part.take() else { return }
      try file.commit()
      if needsCompleting { try SessionFiles.write(try completed(name), to: try OutputFile(name)) }
      Console.say("wrote \(name).")
      saved.append(name)
      if let count = options.keeping.keepCount, saved.count > count * hosts.count {
        unlink(saved.removeFirst().systemText)
      }
    default: break
    }
  }

  private var needsCompleting: Bool { hasOwnConfig || !search.places.isEmpty || search.sysroot != nil }

  /// With the names and the config that only this end has.
  private func completed(_ path: String) throws(Failure) -> Session {
    var session = try OpenedSession(path, search: search).detachedSession
    if hasOwnConfig {
      session.runs[0].configName = options.configName
      session.runs[0].reportDefaults = options.reportDefaults
      session.runs[0].reportQuery = options.reportQuery
    }
    return session
  }

  private func finish(into file: OutputFile, isInPlace: Bool) throws(Failure) {
    var sessions: [Session] = []
    for (host, path) in hosts.compactMap({ host in host.path.map { (host, $0) } }) {
      var session = try completed(path)
      if hosts.count > 1 { session.runs[0].subject = "\(host.link.host): \(session.runs[0].subject)" }
      sessions.append(session)
    }
    let merged = sessions.count == 1 ? sessions[0] : try Session(merging: sessions)
    if !isInPlace || needsCompleting {
      try SessionFiles.write(merged, to: file, commits: false)
      try file.commit(keepingOld: !isInPlace)
    }
    for path in hosts.compactMap(\.path) where !isInPlace { unlink(path.systemText) }
    Console.say("wrote \(file.name): \(merged.sampleCount.counting(merged.noun)).")
  }
}
