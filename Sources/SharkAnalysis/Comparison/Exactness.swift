import SharkModel

extension Profile {
  /// The weight of one sample; zero where every occurrence was counted, so that there is no sampling noise.
  package var quantum: Double {
    if series.isAllocations {
      guard session.runs.contains(where: \.samplesAllocations) else { return 0 }
      // Samples differ in weight, and the heavy ones make the noise.
      return events.reduce(0) { $0 + Double($1.weight) * Double($1.weight) } / Double(max(1, total))
    }
    let isCounted =
      (series.isCalls || series.traceKind != nil && series.traceKind != .threadStates) && column.unit != .nanoseconds
    if isCounted || series.kind == .instructions || series.isStatic || series.isCounters || series.period == .everyEvent
    {
      return 0
    }
    return column == .count ? 1 : Double(sessionWeight) / Double(max(1, series.sampleCount))
  }

  var shareWithoutStack: Double {
    share(events.reduce(0) { $0 + (series.events.stacks[Int($1.row)].exists ? 0 : $1.weight) }, of: total)
  }
}

extension Session {
  /// The session in which each event of a trace's series has its own name in place of its stack.
  func namingEvents(of name: String) -> Session {
    guard let index = series.firstIndex(where: { $0.name == name }), let column = series[index][.name] else {
      return self
    }
    var (result, stackOfText) = (self, [Int64: StackID]())
    for value in Set(column).sorted() {
      guard let text = text(value) else { continue }
      let frame = result.frames.add(Frame(.name))
      result.names.assign([FrameName(frame: frame, locations: [SourceLocation(Function(name: text))])])
      stackOfText[value] = result.stacks.add(frame, under: .absent)
    }
    result.series[index].events.stacks = column.map { stackOfText[$0] ?? .absent }
    return result
  }
}
