import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem
import Synchronization

/// Switches the events that take a trace's stacks by a token bucket for each kind. A frequency would not do: after a
/// burst, the kernel's long period starves the slow events that follow.
final class StackLimiter: Sendable {
  private struct Bucket {
    var events: [PerfEvent] = []
    var tokens: Double
    var isOn = false
  }

  private struct State {
    var buckets: [Bucket]
    var kinds = IndexMap()
    var isRecording = false
    var refilled = Nanoseconds.now
  }

  private let rate: Double
  private let state: Mutex<State>
  /// A full bucket holds this many seconds' worth, so that a program's start, or one burst, has all its stacks.
  private static let depth = 10.0

  init(rate: Int) {
    self.rate = Double(rate)
    state = Mutex(State(buckets: StackKind.allCases.map { _ in Bucket(tokens: Double(rate) * Self.depth) }))
  }

  func add(_ event: PerfEvent, identifier: UInt64, kind: StackKind, isOn: Bool) {
    chargeStacks(with: identifier, to: kind)
    state.withLock {
      $0.buckets[kind.rawValue].events.append(event)
      ($0.buckets[kind.rawValue].isOn, $0.isRecording) = (isOn, isOn)
    }
  }

  func chargeStacks(with identifier: UInt64, to kind: StackKind) {
    state.withLock { _ = $0.kinds.insert(identifier, orUse: UInt32(kind.rawValue)) }
  }

  func setRecording(_ isOn: Bool) {
    state.withLock { $0.isRecording = isOn }
    charge([], backlog: 0)
  }

  /// Takes a token for each stack, by the ID of its event. `backlog` is the share of the recorder's queue that is in use.
  func charge(_ identifiers: [UInt64], backlog: Double) {
    state.withLock { state in
      for identifier in identifiers {
        if let kind = state.kinds[identifier] { state.buckets[Int(kind)].tokens -= 1 }
      }
      let now = Nanoseconds.now
      let earned = rate * Double((now - state.refilled).count) / 1e9
      state.refilled = now
      for (index, bucket) in state.buckets.enumerated() {
        // A debt of over a second would leave the events after a flood without stacks.
        let tokens = max(-rate, min(bucket.tokens + earned, rate * Self.depth))
        // The stacks of waits go last, since a call that blocks can borrow that of its switch.
        let isOfWait = index == StackKind.contextSwitch.rawValue || index == StackKind.wakeUp.rawValue
        let isOverloaded = backlog > (isOfWait ? 0.6 : 0.25)
        let isOn = state.isRecording && !isOverloaded && tokens > (bucket.isOn ? 0 : rate / 20)
        (state.buckets[index].tokens, state.buckets[index].isOn) = (tokens, isOn)
        // An event that cannot be switched costs only stacks, and the report counts those that are missing.
        if isOn != bucket.isOn { for event in bucket.events { try? isOn ? event.enable() : event.disable() } }
      }
    }
  }

  func close() { state.withLock { state in for index in state.buckets.indices { state.buckets[index].events = [] } } }
}
