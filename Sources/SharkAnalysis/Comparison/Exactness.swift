import SharkModel

extension Profile {
  /// The weight of one sample; zero where every occurrence was counted, so that there is no sampling noise.
  package func quantum() throws(Failure) -> Double {
    if series.isAllocations {
      guard session.runs.contains(where: \.samplesAllocations) else { return 0 }
      // Samples differ in weight, and the heavy ones make the noise.
      var squares = 0.0
      try stream().forEachBatch(of: .none) { batch in
        for event in batch.events { squares += Double(event.weight) * Double(event.weight) }
      }
      return squares / Double(max(1, total))
    }
    let isCounted =
      (series.isCalls || series.traceKind != nil && series.traceKind != .threadStates) && column.unit != .nanoseconds
    if isCounted || series.kind == .instructions || series.isStatic || series.isCounters || series.period == .everyEvent
    {
      return 0
    }
    return column == .count ? 1 : Double(sessionWeight) / Double(max(1, whole.sampleCount))
  }

  var shareWithoutStack: Double {
    share(events.reduce(0) { $0 + (hasStack($1) ? 0 : $1.weight) }, of: total)
  }
}

extension Session {
  /// The session in which each event of a trace's series has its own name in place of its stack.
  func namingEvents(of name: String) throws(Failure) -> Session {
    guard let index = series.firstIndex(where: { $0.name == name }),
      let nameDetail = series[index].details.firstIndex(of: .name)
    else { return self }
    var result = self
    var stackOfText = texts.map { _ in StackID.absent }
    for text in series[index].census.names.sorted().map(Int.init) {
      let frame = result.frames.add(Frame(.name))
      result.names.assign([FrameName(frame: frame, locations: [SourceLocation(Function(name: texts[text]))])])
      stackOfText[text] = result.stacks.add(frame, under: .absent)
    }
    let blocks = series[index].blocks.map { [stackOfText] block in
      block.changing(needs: ColumnChoice(details: [.name])) { table in
        table.stacks = table.details[nameDetail].map { $0 == .unknown ? .absent : stackOfText[Int($0)] }
      }
    }
    result.series[index] = try series[index].counting(blocks)
    return result
  }
}
