/// Turns the running counts in the samples of a group into what each sample adds.
struct GroupCounts {
  /// By thread, or nil for an event that is not inherited; and then by the event's ID.
  private var last: [Int32?: [UInt64: UInt64]] = [:]

  /// More than this is taken for damage.
  private static let largestStep: UInt64 = 1 << 60

  /// Nil where nothing has been counted since the sample before.
  mutating func advance(to count: UInt64, of id: UInt64, in thread: Int32?) -> Int64? {
    let added = count &- (last[thread, default: [:]].updateValue(count, forKey: id) ?? 0)
    return (1..<Self.largestStep).contains(added) ? Int64(added) : nil
  }

  /// A new thread counts from zero, also where it has the ID of an earlier one.
  mutating func start(thread: Int32) { last[thread] = nil }
}
