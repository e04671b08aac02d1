import SharkAnalysis
import SharkModel

extension View {
  static let files = View(
    name: "files", summary: "Of a system trace: each file's, pipe's and socket's calls, bytes, time and callers",
    subject: .series(.syscalls),
    needs: Needs(by: [.detail(.file), .error] + Transfers.keys, weights: Profile.summedWeights),
    spreads: Latencies.needs(by: .file)
  ) { all, labels, context throws(Failure) in
    guard all.session.runs.contains(where: { $0.settings[Run.fileNamesKey] != nil }) else {
      throw Failure(
        "the files view needs the names of files, and this trace has none.",
        "Record it again, without --no-arguments.")
    }
    let file = all.detail(.file)
    let profile = all.keeping(all.events.filter { file($0) != nil })
    let labels = labels ?? context.labels(for: profile)
    // Calls on no file, such as an idle thread's sleep, would dwarf every row.
    let isOfOwnTotal = context.options.grouping == nil && context.options.percentOf != .session
    var context = context
    if isOfOwnTotal { context.base = profile.total }
    let transfers = Transfers(in: profile)
    let error = profile.value(of: .error)
    let latencies = Latencies(context.spreads, by: .file)
    let breakdown = Breakdown(
      profile: profile, labels: labels, context: context, keys: [.file], title: "File", noun: "file"
    ) { rows in
      let own = [
        Column("errors", nil, .quantity(.count)) { row in
          Value(profile.count(of: rows[row].events.filter { error($0) != nil }))
        },
        Column("bytes_read", "Read", .quantity(.bytes)) { .integer(transfers.read[rows[$0].name] ?? 0) },
        Column("bytes_written", "Written", .quantity(.bytes)) { .integer(transfers.written[rows[$0].name] ?? 0) },
      ]
      // The names need the room.
      let times = (profile.sumColumns { rows[$0].events } + latencies.columns { rows[$0].name }).map {
        Column($0.key, ["cpu_time", "p50"].contains($0.key) ? nil : $0.title, $0.kind, cell: $0.cell)
      }
      return times.prefix(1) + own + times.dropFirst()
    }
    return ViewResult(.stacks(profile, labels)) { () throws(Failure) in
      var table = try breakdown.table()
      table.footnotes.append(
        "Shares are of \(isOfOwnTotal ? "the calls on files" : "all system calls"). Bytes that go through a mapping, io_uring, sendmmsg or recvmmsg are not counted."
      )
      return table
    }
  }
}

/// The bytes that calls moved, by the name of the file.
private struct Transfers {
  private(set) var read: [String: Int64] = [:]
  private(set) var written: [String: Int64] = [:]

  private static let secondFile = DetailColumn.texts[1]

  /// Each is unknown for a call that it does not apply to, so that those stay one sum.
  private static let bytes = key("bytes moved", of: .result) { _, _ in true }
  private static let other = key("other file", of: secondFile) { transfer, _ in transfer.hasSecond }
  /// The flags of `recvfrom` and of `recvmsg`.
  private static let flags = [3, 2].map { argument in
    key("flags \(argument)", of: DetailColumn.arguments[argument]) { _, call in
      call == (argument == 3 ? "recvfrom" : "recvmsg")
    }
  }
  static let keys = [.detail(.name), bytes, other] + flags
  /// With `MSG_PEEK`, the bytes stay to be read again.
  private static let peek: Int64 = 2

  private static func key(
    _ name: String, of detail: DetailColumn,
    where applies: @escaping @Sendable (CallShape.Transfer, _ call: String) -> Bool
  ) -> EventKey {
    EventKey(name, reading: ColumnChoice(details: [.name, detail])) { series, session in
      var isWanted: [Int64: Bool] = [:]
      var last = (name: Int64.unknown, isWanted: false)
      return zip(EventKey.detail(.name).values(series, session), EventKey.detail(detail).values(series, session)).map {
        if $0 != last.name {
          let call = session.text($0) ?? ""
          last = ($0, isWanted[$0] ?? CallShape.transfer(ofCall: call).map { applies($0, call) } ?? false)
          isWanted[$0] = last.isWanted
        }
        return last.isWanted && $1 >= 0 ? $1 : .unknown
      }
    }
  }

  init(in profile: Profile) {
    let (call, file) = (profile.text(.name), profile.text(.file))
    let (bytes, other) = (profile.value(of: Self.bytes), profile.value(of: Self.other))
    let flags = Self.flags.map { profile.value(of: $0) }
    for event in profile.events where flags.allSatisfy({ ($0(event) ?? 0) & Self.peek == 0 }) {
      guard let size = bytes(event), let transfer = call(event).flatMap(CallShape.transfer) else { continue }
      let total = size &* profile.count(of: [event])
      let (first, second) = (file(event), other(event).flatMap(profile.session.text))
      if let source = transfer.readsFirst ? first : second { read[source, default: 0] &+= total }
      if let sink = transfer.readsFirst ? second : first { written[sink, default: 0] &+= total }
    }
  }
}
