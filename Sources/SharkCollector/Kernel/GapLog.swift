import SharkModel

/// The stretches in which rings were full, and what the kernel says that it dropped in them. It says so only with the
/// next record that fits, so until then a gap is open: it may be a loss.
struct GapLog {
  private struct Gap {
    let kind: RingKind
    let cpu: Int32
    let times: Range<Nanoseconds>
    /// Nil while it is open.
    var count: Int64?
  }

  private var gaps: [Gap] = []
  private(set) var ledger = Ledger()

  /// The ledger has the counts of older ones.
  private static let keptCount = 1000

  func hasOpenGap(in kind: RingKind, cpu: Int32) -> Bool { firstOpenGap(in: kind, cpu: cpu) != nil }

  /// The CPUs whose ring of this kind has an open gap.
  func openCPUs(of kind: RingKind) -> Set<Int32> { Set(gaps.filter { $0.kind == kind && $0.count == nil }.map(\.cpu)) }

  mutating func noteFull(_ kind: RingKind, cpu: Int32, during times: Range<Nanoseconds>) {
    guard kind.loss?.harm == .events else { return }
    if gaps.count == Self.keptCount { gaps.removeFirst() }
    gaps.append(Gap(kind: kind, cpu: cpu, times: times))
  }

  mutating func noteLoss(of count: Int64, in kind: RingKind, cpu: Int32) {
    guard let loss = kind.loss else { return }
    ledger.add(count, of: loss)
    guard let index = firstOpenGap(in: kind, cpu: cpu) else { return }
    if count > 0 { gaps[index].count = count } else { gaps.remove(at: index) }
  }

  /// The ring has had a record at `time`, so the kernel has told of any loss before that.
  mutating func noteRecord(in kind: RingKind, cpu: Int32, at time: Nanoseconds) {
    gaps.removeAll { $0.kind == kind && $0.cpu == cpu && $0.count == nil && $0.times.upperBound < time }
  }

  /// Takes the kernel's own count of one kind of loss that no record told of. The open gaps were no more than that.
  /// Where a timer's ring has had room ever since its last such record, the samples were never taken.
  mutating func settle(_ loss: Anomaly, unannounced count: Int64, isOfTimer: Bool = false) {
    ledger.add(count, of: isOfTimer && openCPUs(of: .samples).isEmpty ? .skippedPeriods : loss)
    if count <= 0 { gaps.removeAll { $0.kind.loss == loss && $0.count == nil } }
  }

  func marks(since origin: Nanoseconds) -> [Mark] {
    gaps.map { gap in
      let noun = gap.kind.loss == .lostSamples ? "sample" : gap.kind == .tasks ? "task record" : "event"
      let detail = gap.count.map { "dropped \($0.counting(noun))" } ?? "had a full ring, and may have dropped \(noun)s"
      let mark = Mark(
        name: Mark.gapName, detail: "CPU \(gap.cpu) \(detail)", start: gap.times.lowerBound, end: gap.times.upperBound)
      return mark.shifted(by: .zero - origin)
    }
  }

  private func firstOpenGap(in kind: RingKind, cpu: Int32) -> Int? {
    gaps.firstIndex { $0.count == nil && $0.cpu == cpu && $0.kind == kind }
  }
}
