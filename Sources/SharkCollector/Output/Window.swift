import SharkModel
import SharkSession
import SharkSystem
import Synchronization

/// A sink that keeps the last stretch of a recording in memory, as a few segments of which the oldest is dropped. Their
/// events are compressed. Each update must bring the run, with its duration so far.
package final class Window: SessionSink {
  private struct State {
    var contents: WindowContents
    /// Of the segments that are not complete, also those that have been dropped: a snapshot may still hold them.
    var awaitedNames: [Int: WindowContents.Names] = [:]
    var segmentCount = 0
    var version = 0
    let zstd = Zstandard()
  }

  private let state: Mutex<State>

  /// With no `length`, it keeps everything until it is cleared.
  package init(length: WindowLength?) { state = Mutex(State(contents: WindowContents(length: length))) }

  /// Grows whenever there is something new to show.
  package var version: Int { state.withLock { $0.version } }

  package func beginSegment() -> Int {
    state.withLock { state in
      let segment = WindowContents.Segment(number: state.segmentCount)
      state.contents.segments.append(segment)
      state.awaitedNames[segment.number] = segment.names
      state.segmentCount += 1
      return segment.number
    }
  }

  package func write(_ update: SessionUpdate) {
    state.withLock { state in state.contents.add(update, zstd: state.zstd) }
  }

  package func write(_ names: [FrameName], segment: Int) {
    state.withLock { $0.awaitedNames[segment] }?.list.withLock { $0 += names }
  }

  package func complete(segment: Int) {
    state.withLock { state in
      state.awaitedNames[segment] = nil
      state.contents.dropSpentSegments(before: segment)
      state.version += 1
    }
  }

  /// Drops all that has been written. The segment must have ended.
  func clear() { state.withLock { $0.contents.dropSegments($0.contents.segments.count) } }

  /// All that has been written. It gets the names that are still to come.
  var contents: WindowContents { state.withLock { $0.contents } }

  /// The segments that are complete, with times that count from the window's start.
  package var session: Session {
    let contents = state.withLock { state in
      var contents = state.contents
      contents.segments.removeAll { state.awaitedNames[$0.number] != nil }
      return contents
    }
    return contents.session()
  }
}
