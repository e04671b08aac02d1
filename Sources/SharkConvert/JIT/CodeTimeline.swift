import SharkBinary
import SharkModel

/// What a list says of one address at one time.
enum JITVerdict: Equatable {
  case unlisted
  case code(JITCode)
  /// Several pieces of code had the address in turn, and the list does not say which had it then.
  case ambiguous

  static func == (left: JITVerdict, right: JITVerdict) -> Bool {
    switch (left, right) {
    case (.unlisted, .unlisted), (.ambiguous, .ambiguous): true
    case (.code(let left), .code(let right)): left === right
    default: false
    }
  }
}

/// Follows a runtime's list of its code in step with the samples, so that a sample meets the code of its own moment.
///
/// An entry with a time takes effect at that time. An entry without one was written between two looks at the file, so
/// where it replaces another name, the address is ambiguous until the second look.
final class CodeTimeline {
  /// An entry that was read only after its time had passed, because the runtime buffers its writes.
  struct LateChange {
    let range: Range<RuntimeAddress>
    let verdict: JITVerdict
    let time: Nanoseconds
  }

  private struct Occupant {
    let verdict: JITVerdict
    var certainFrom = Nanoseconds.zero
  }

  /// Grows whenever an answer may have changed.
  private(set) var version = 0
  /// The list has told of all that happened up to this time.
  private(set) var knownUntil = Nanoseconds.zero
  /// False once an entry has come without a usable time.
  private(set) var hasTimes = true
  private let list: any JITList
  /// It always says `.never` for a file that is complete.
  private let clock: () -> Nanoseconds
  private var occupants = LargeRangeMap<Occupant>()
  private var reached: Nanoseconds?
  /// When the last look at the file began and ended.
  private var lastLook: ClosedRange<Nanoseconds>?
  /// An entry whose time has not come yet.
  private var ahead: (change: JITEntry.Change, time: Nanoseconds)?

  /// An entry that replaces more pieces than this is ambiguous as a whole, which bounds the work for it.
  private static let mostReplaced = 64

  init(_ list: any JITList, clock: @escaping () -> Nanoseconds) {
    self.list = list
    self.clock = clock
  }

  var refusal: String? { list.refusal }

  /// `looksAgain` is for the end of a stretch, when a runtime may have written out what it had buffered.
  func advance(to time: Nanoseconds, looksAgain: Bool = false) -> [LateChange] {
    var late: [LateChange] = []
    defer { reached = time }
    if let ahead, ahead.time > time { return late }
    let isDue = looksAgain || lastLook.map { $0.lowerBound < time } ?? true
    guard isDue || ahead != nil else { return late }
    if isDue {
      let began = clock()
      list.look()
      lastLook = began...max(began, clock())
    }
    version += 1
    while let (change, stamp) = nextEntry() {
      guard let stamp else {
        apply(change, by: lastLook?.upperBound ?? .never)
        hasTimes = false
        continue
      }
      knownUntil = max(knownUntil, stamp)
      guard stamp <= time else {
        ahead = (change, stamp)
        break
      }
      for (range, verdict) in effects(of: change) {
        occupants.insert(Occupant(verdict: verdict), at: range)
        if let reached, stamp <= reached { late.append(LateChange(range: range, verdict: verdict, time: stamp)) }
      }
    }
    if !hasTimes && refusal == nil { knownUntil = lastLook?.lowerBound ?? .zero }
    return late
  }

  /// Ask of no time that it has not advanced to.
  func verdict(at address: RuntimeAddress, time: Nanoseconds) -> JITVerdict {
    // Past the point where reading stopped, any address may have been given to other code.
    guard let occupant = occupants[address], refusal == nil || time <= knownUntil else { return .unlisted }
    return time < occupant.certainFrom ? .ambiguous : occupant.verdict
  }

  /// The code that was listed last at an address, whether or not it had it at the time.
  func latest(at address: RuntimeAddress) -> JITCode? {
    if case .code(let code) = occupants[address]?.verdict { code } else { nil }
  }

  private func nextEntry() -> (change: JITEntry.Change, time: Nanoseconds?)? {
    if let (change, time) = ahead.take() { return (change, time) }
    guard let entry = list.next() else { return nil }
    // Nothing that has been written can be of the future.
    if let time = entry.time, let lastLook, time > lastLook.upperBound { hasTimes = false }
    return (entry.change, hasTimes ? entry.time : nil)
  }

  private func effects(of change: JITEntry.Change) -> [(range: Range<RuntimeAddress>, verdict: JITVerdict)] {
    switch change {
    case .load(let code): return [(code.range, .code(code))]
    case .move(let index, let from, let range):
      guard let old = latest(at: from), let new = old.moved(to: range, ifIndexIs: index) else {
        return [(range, .unlisted)]
      }
      return [(old.range, .unlisted), (range, .code(new))]
    }
  }

  /// Takes an entry of which it is only known that it was written by `time`.
  private func apply(_ change: JITEntry.Change, by time: Nanoseconds) {
    // A move leaves its old place as it is, since a sample there may be from before it.
    guard let (range, verdict) = effects(of: change).last else { return }
    let replaced = occupants.entries(in: range, limit: Self.mostReplaced)
    guard replaced.count < Self.mostReplaced else {
      return occupants.insert(Occupant(verdict: verdict, certainFrom: time), at: range)
    }
    occupants.insert(Occupant(verdict: verdict), at: range)
    for (part, old) in replaced {
      var certainFrom = time
      if case .code(let before) = old.verdict, case .code(let after) = verdict, before.name == after.name {
        certainFrom = old.certainFrom
      }
      guard certainFrom > .zero else { continue }
      occupants.insert(Occupant(verdict: verdict, certainFrom: certainFrom), at: part)
    }
  }
}
