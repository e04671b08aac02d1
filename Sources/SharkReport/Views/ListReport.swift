import SharkModel

extension Report {
  package init(probes: [ProbeOffer], subject: String) {
    self.init(view: "probes", header: Header(subject: subject), column: .count, total: Int64(probes.count))
    var table = Table(
      rowCount: probes.count,
      columns: [
        Column("kind", "Kind", .text) { .text(probes[$0].kind.rawValue) },
        Column("name", "Name", .name) { .text(probes[$0].name) },
        Column("library", probes.first?.kind == .tracepoint ? nil : "Library", .text) { Value(probes[$0].library) },
        Column("description", "Arguments", .text) { Value(probes[$0].note) },
      ])
    table.whenEmpty =
      "Nothing matches. A stripped binary has only its exported functions, until its debug package is installed."
    table.footnotes.append("'shark record --probe NAME' makes signposts of one.")
    sections = [Section(title: nil, weight: total, result: ViewResult { [table] in table })]
  }

  /// What `shark list` says. `view` is `configs` or `events`.
  package init(offers: [Offer], view: String, subject: String, note: String) {
    self.init(view: view, header: Header(subject: subject), column: .count, total: Int64(offers.count))
    func status(_ offer: Offer) -> String { offer.obstacle != nil ? "no" : offer.samples == false ? "counts" : "yes" }
    func text(_ offer: Offer) -> [String] {
      let encodings = offer.encodings.map {
        $0.filter { $1 != 0 || $0 == "type" || $0 == "config" }.map { "\($0)=\($1.hexadecimal)" }.joined(separator: " ")
      }
      let isBrief = view == "events" && offers.count > 1
      return [offer.summary].filter { !$0.isEmpty }
        + (isBrief ? [] : encodings + (offer.obstacle.map { ["Not here: " + $0] } ?? []))
    }
    var columns = [
      Column("name", "Name", .name) { .text(offers[$0].name) },
      Column(view == "events" ? "kind" : "source", view == "events" ? "Kind" : nil, .text) { .text(offers[$0].kind) },
      Column("available", nil, .text) { .boolean(offers[$0].obstacle == nil) },
      Column("reason", nil, .text) { Value(offers[$0].obstacle) },
      Column("description", nil, .text) { Value(offers[$0].summary) },
    ]
    if view == "events" {
      columns += [
        Column("can_sample", nil, .text) { offers[$0].samples.map(Value.boolean) ?? .null },
        // A config can have all 64 bits, which JSON's numbers cannot.
        Column("encodings", nil, .text) {
          .list(offers[$0].encodings.map { .object($0.map { ($0, .text($1.hexadecimal)) }) })
        },
      ]
    }
    columns += [
      Column(nil, "Works", .text) { .text(status(offers[$0])) },
      Column(nil, "What it is", .paragraph) { Value(text(offers[$0])) },
    ]
    var table = Table(rowCount: offers.count, columns: columns)
    if view == "events" && offers.count > 1 {
      let reasons = Dictionary(grouping: offers.filter { $0.obstacle != nil }) { $0.obstacle ?? "" }
      table.footnotes = reasons.map {
        "\($1[0].name)\($1.count > 1 ? " and \(($1.count - 1).grouped) more" : ""): \($0)"
      }.sorted()
    }
    table.footnotes.append(note)
    sections = [Section(title: nil, weight: total, result: ViewResult { [table] in table })]
  }
}
