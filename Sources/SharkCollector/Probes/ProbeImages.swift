import Glibc
import SharkBinary
import SharkModel
import SharkSystem

/// The binaries of a target, in which `--probe` looks for a name: first the programs, and then their libraries.
final class ProbeImages {
  private(set) var programs: [ProbeImage] = []
  private(set) lazy var libraries = findLibraries()
  private var findLibraries: () -> [ProbeImage] = { [] }
  /// Each file once, however it was reached.
  private var opened: [(status: FileStatus, image: ProbeImage)] = []
  private let search: SymbolSearch

  private static let longestListing = Nanoseconds.seconds(5)

  init(of target: Target, search: SymbolSearch) {
    self.search = search
    switch target {
    case .command(let words), .machine(_, let words): addCommand(words)
    case .processes(let pids): addProcesses(LiveProcess.families(of: pids))
    }
  }

  var all: [ProbeImage] { programs + libraries }

  /// All, and those that were named by their paths, with what those need.
  func withLibraries(of probed: [ProbeImage]) -> [ProbeImage] {
    let named = Self.distinct(probed).filter { image in !all.contains { $0 === image } }
    return Self.distinct(all + named + named.flatMap(Self.neededFiles).compactMap(image))
  }

  func image(at path: String) -> ProbeImage? {
    let file = try? FileDescriptor(regularFile: path)
    return file.flatMap { ImageFile($0, path: path) }.flatMap(image)
  }

  private func image(of binary: ImageFile) -> ProbeImage? {
    guard binary.image.kind != .vdso, let status = try? binary.file?.status() else { return nil }
    if let known = opened.first(where: { $0.status.isSameFile(as: status) }) { return known.image }
    guard let image = ProbeImage(binary, search: search) else { return nil }
    opened.append((status, image))
    return image
  }

  /// A command such as `taskset -c 0 ./server` names its real program in a later word.
  private func addCommand(_ words: [String]) {
    for path in words.compactMap(Files.program) where access(path.systemText, X_OK) == 0 {
      let firstLine = Files.text(at: FileStatus(path: path)?.isRegular == true ? path : "", limit: 256) ?? ""
      let interpreters =
        firstLine.hasPrefix("#!") ? firstLine.dropFirst(2).prefix { !$0.isNewline }.split(separator: " ") : []
      programs += ([path] + interpreters.compactMap { Files.program(named: String($0)) }).compactMap(image)
    }
    programs = Self.distinct(programs)
    findLibraries = { [unowned self] in Self.distinct(programs.flatMap(Self.neededFiles).compactMap(image)) }
  }

  private func addProcesses(_ processes: [LiveProcess]) {
    let opener = ImageOpener()
    var others: [ProbeImage] = []
    for process in processes {
      let program = process.executable
      for region in process.executableRegions {
        guard
          let found = opener.image(of: region, inThread: process.liveThreads.first ?? process.pid, mappedAt: nil)
            .flatMap(image)
        else { continue }
        if region.path.withoutDeletedMark == program { programs.append(found) } else { others.append(found) }
      }
    }
    programs = Self.distinct(programs)
    findLibraries = { Self.distinct(others) }
  }

  private static func distinct(_ images: [ProbeImage]) -> [ProbeImage] {
    var seen: Set<ObjectIdentifier> = []
    return images.filter { seen.insert(ObjectIdentifier($0)).inserted }
  }

  /// Only the loader knows which files it will take. It is asked if it is the system's, which runs none of their code for this.
  private static func neededFiles(of program: ProbeImage) -> [String] {
    guard let loader = program.elf.interpreter,
      Files.resolved(loader).map({ $0.hasPrefix("/usr/lib") || $0.hasPrefix("/lib") }) == true,
      let path = Files.resolved(program.binary.image.path),
      let output = try? FileDescriptor(holding: UnsafeRawBufferPointer(start: nil, count: 0)),
      let child = try? ChildProcess(
        [loader, "--list", path], signalMask: sigset_t(), output: .files(output: output, errors: output)),
      (try? child.start()) != nil
    else { return [] }
    let deadline = Nanoseconds.now + longestListing
    while child.exitStatus == nil {
      if .now > deadline { child.send(SIGKILL) }
      waitUntilReadable([], timeout: .milliseconds(1))
      child.reap(isAlone: false)
    }
    // A line reads `libc.so.6 => /lib/libc.so.6 (0x7f00)`.
    let text = String(decoding: (try? output.read(upTo: Limits.configBytes, at: 0)) ?? [], as: UTF8.self)
    return text.split(separator: "\n").compactMap { line in
      guard let end = line.ranges(of: " (0x").last?.lowerBound else { return nil }
      return String(line[(line.firstRange(of: "=> ")?.upperBound ?? line.startIndex)..<end]).trimmed
    }
  }
}
