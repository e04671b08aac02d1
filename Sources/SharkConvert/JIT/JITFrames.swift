import SharkBinary
import SharkModel

/// A segment's frames in JIT code, and their names. An address gets a new frame whenever other code takes it, and a
/// frame gets a new name if its runtime's list turns out to have been behind.
final class JITFrames {
  private final class OfProcess {
    let process: JITProcess
    var sightings: [JITSighting] = []
    /// Places in `sightings`: of each address's latest, and of all by the page that they are in.
    var latest: [RuntimeAddress: Int] = [:]
    var byPage: [UInt64: [Int]] = [:]
    var wasSampled = true
    /// The lines of the code that has been stored. It holds each piece, so that no other can get its identifier.
    var lines: [ObjectIdentifier: (code: JITCode, places: MachineCode?)] = [:]

    init(_ process: JITProcess) { self.process = process }
  }

  private var processes: [ObjectIdentifier: OfProcess] = [:]
  private var locations: [FrameID: SourceLocation] = [:]
  private var storedBytes = 0

  private static let pageShift: UInt64 = 12

  /// The frame of an address at the time of the event that is being handled. It is `next` if there is none yet.
  func frame(at address: RuntimeAddress, in process: JITProcess, orUse next: FrameID) -> FrameID {
    let frames = frames(of: process)
    frames.wasSampled = true
    advance(frames)
    let known = frames.latest[address]
    if let known, frames.sightings[known].version == process.version {
      frames.sightings[known].last = process.shared.now
      return frames.sightings[known].frame
    }
    let sighting = JITSighting(next, at: address, in: process)
    if let known, frames.sightings[known].agrees(with: sighting) {
      frames.sightings[known].last = sighting.last
      frames.sightings[known].version = sighting.version
      return frames.sightings[known].frame
    }
    frames.latest[address] = frames.sightings.count
    frames.byPage[address.value >> Self.pageShift, default: []].append(frames.sightings.count)
    frames.sightings.append(sighting)
    return next
  }

  /// As of the last flush. Nil for a frame that is not one of these.
  func location(of frame: FrameID) -> SourceLocation? { locations[frame] }

  /// Returns the names that are new or have changed, and adds the code that they are in to `update`.
  func flush(into update: inout SessionUpdate) -> [(frame: FrameID, origin: FrameOrigin)] {
    var names: [(frame: FrameID, origin: FrameOrigin)] = []
    for (key, frames) in processes {
      advance(frames, looksAgain: true)
      for index in frames.sightings.indices {
        let verdict = frames.sightings[index].verdict(in: frames.process)
        guard exchange(&frames.sightings[index].shown, with: verdict) != verdict else { continue }
        let sighting = frames.sightings[index]
        let location = location(of: sighting.address, in: verdict, of: frames, storingIn: &update)
        locations[sighting.frame] = location
        names.append((sighting.frame, .named(location)))
      }
      frames.process.shared.warnings.formUnion(frames.process.warnings)
      // The lists of a process take megabytes, and a build runs thousands of processes.
      if !exchange(&frames.wasSampled, with: false) && frames.process.hasEnded { processes[key] = nil }
    }
    return names
  }

  private func frames(of process: JITProcess) -> OfProcess {
    if let known = processes[ObjectIdentifier(process)] { return known }
    let frames = OfProcess(process)
    processes[ObjectIdentifier(process)] = frames
    return frames
  }

  private func advance(_ frames: OfProcess, looksAgain: Bool = false) {
    for change in frames.process.advance(looksAgain: looksAgain) {
      let pages = change.range.lowerBound.value >> Self.pageShift...change.range.upperBound.value >> Self.pageShift
      let isWide = pages.upperBound - pages.lowerBound > frames.byPage.count
      for page in isWide ? Array(frames.byPage.keys) : Array(pages) {
        for index in frames.byPage[page] ?? [] { frames.sightings[index].take(change) }
      }
    }
  }

  private func location(
    of address: RuntimeAddress, in verdict: JITVerdict, of frames: OfProcess, storingIn update: inout SessionUpdate
  ) -> SourceLocation {
    guard case .code(let code) = verdict, !code.name.isEmpty else {
      return SourceLocation(verdict == .ambiguous ? .reusedJITAddress : .unknown(in: .jit))
    }
    let key = ObjectIdentifier(code)
    if frames.lines[key] == nil { frames.lines[key] = (code, store(code, of: frames.process, in: &update)) }
    let offset = Int(clamping: address.value - code.range.lowerBound.value)
    return frames.lines[key]?.places?.chain(at: offset).first ?? SourceLocation(Function(jitName: code.name))
  }

  /// Returns its lines, without its bytes.
  private func store(_ code: JITCode, of process: JITProcess, in update: inout SessionUpdate) -> MachineCode? {
    guard let dump = process.dump else { return nil }
    guard storedBytes < Limits.jitCodeBytes else {
      process.shared.warnings.insert(
        "So much JIT code was sampled that some of it has only its name, without lines or instructions.")
      return nil
    }
    guard var stored = dump.machineCode(of: code) else { return nil }
    storedBytes += stored.bytes.count + stored.places.reduce(0) { $0 + Self.bytes(of: $1.chain) }
    update.code.append(stored)
    stored.bytes = []
    return stored
  }

  /// About what a place takes in a `CODE` chunk.
  private static func bytes(of chain: [SourceLocation]) -> Int {
    chain.reduce(0) { $0 + $1.function.name.utf8.count + $1.file.utf8.count }
  }
}
