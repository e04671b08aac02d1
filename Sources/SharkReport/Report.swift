import SharkAnalysis
import SharkModel

/// The space that text may fill.
package struct Display: Sendable {
  package var width: Int
  package var height: Int
  package var showsColor: Bool
  package var isTerminal = false

  package init(width: Int = 120, height: Int = 40, showsColor: Bool = false) {
    (self.width, self.height, self.showsColor) = (width, height, showsColor)
  }
}

/// A view of a session, ready for a format to render.
package struct Report {
  /// The whole profile, or one group of it under `--by`.
  struct Section {
    let title: String?
    /// The title for a reader.
    var caption: String?
    let weight: Int64
    let result: ViewResult
  }

  let view: String
  var header: Header
  /// What its header warns of, and a script should hear too.
  package var warnings: [String] = []
  let column: WeightColumn
  let total: Int64
  /// The weight that percentages are of.
  let base: Int64
  var sections: [Section] = []
  /// The benchmarks of a comparison.
  var parts: [Part] = []
  /// What holds for all of them, such as the runs that were left out.
  var notices: [String] = []
  var footnotes: [String] = []
  /// The top finding, for the end of a default report.
  var advice: String?
  /// Whether its total is the number of its rows, which only writing them tells.
  var countsRows = false
  package var showsFootnotes = true
  /// Further members of the JSON object.
  var details: [(key: String, value: Value)] = []

  /// A screen holds this many groups of `--by`, with a few rows each.
  private static let groupsOnScreen = 4
  private static let mostStreamedSections = 16

  /// `notices` are warnings about the session's file, which belong with its quality.
  package init(_ given: Profile, _ options: ViewOptions, format: Format, display: Display, notices: [String] = [])
    throws(Failure)
  {
    let view = try View.named(options.view)
    if view.has(.refusesGrouping) && options.grouping != nil {
      throw Failure(
        "--by does not apply to the \(view.name) view.",
        "Use it with one of: " + View.all.filter { !$0.has(.refusesGrouping) }.map(\.name).joined(separator: ", "))
    }
    let splitter = view.has(.groupsByItself) ? nil : try options.grouping?.splitter(for: given.whole, in: given.session)
    let splitting = Needs(by: [splitter?.key].compactMap { $0 })
    var mined = try given.meeting(view.needs + splitting)
    // Reading the events again for each of many sections would take longer than holding them all.
    if view.has(.listsEvents), let splitter, mined.groups(by: splitter).count > Self.mostStreamedSections {
      mined = try mined.itemized()
    }
    let leadsWithOwnCode = format.name == Format.text.name && view.has(.isOutline) && !options.showsStandardLibrary
    let step = leadsWithOwnCode ? try mined.stepToOwnCode(subject: options.function) : nil
    let profile = try step.map(mined.charging) ?? mined
    (self.view, column, total) = (view.name, profile.column, profile.total)
    base = options.percentOf == .session ? profile.sessionWeight : total
    header = Header(profile, notices: notices, coversAll: view.has(.coversAllSeries))
    if let note = step?.noteOnOwnCode {
      let more = step == .chargeStandardLibrary ? "" : "; --charge-std charges the rest too"
      header.selection.append(note.sentenceCased + ". --show-std shows it\(more).")
    }
    details = Self.details(of: profile)

    let fitsScreen = format.medium == .reader && !options.hasLimits
    if fitsScreen && view.has(.endsWithAdvice) {
      advice = try mined.topAdvice(search: options.search)
    }
    let adviceHeight = advice.map { TextLayout.wrap($0, to: display.width - 2).count } ?? 0
    var groups = splitter.map(profile.groups)
    if fitsScreen, let all = groups, all.count > Self.groupsOnScreen {
      let rest = all.dropFirst(Self.groupsOnScreen)
      footnotes.append(
        "Not shown: \(rest.count.counting("more group")) with \(share(rest.reduce(0) { $0 + $1.weight }, of: base).percentage). --top N shows them all."
      )
      groups = Array(all.prefix(Self.groupsOnScreen))
    }
    // Besides its rows, a section has a gap, a title, headings and a footnote; the shell's prompt takes a line too.
    let room =
      (display.height - header.height(at: display.width) - footnotes.count - adviceHeight - 1)
      / max(1, groups?.count ?? 1)
      - (groups == nil ? 5 : 4)
    var context = ViewContext(
      options: options, medium: format.medium, base: base,
      minimumWeight: try options.minimumWeight?.weight(of: base, in: column.unit) ?? 0,
      lineBudget: fitsScreen ? max(groups == nil ? 8 : 3, room) : nil, width: display.width)
    if view.has(.showsCompanions) && format.contents.contains(.table) {
      context.companions = try mined.companions(needs: splitting).map { other throws(Failure) in
        try step.map(other.charging) ?? other
      }
    }

    context.spreads = try view.spreads.map { needs throws(Failure) in try mined.meeting(needs + splitting) }

    guard let splitter, let groups, !groups.isEmpty else {
      sections = [Section(title: nil, weight: total, result: try view.make(profile, nil, context))]
      details += sections[0].result.details
      return
    }
    let labels = Labels(profile.sites, of: profile.session, by: options.granularity)
    func parts(of whole: Profile) -> (EventGroup) -> Profile {
      let byValue = Dictionary(uniqueKeysWithValues: whole.groups(by: splitter).map { ($0.value, $0.events) })
      return { whole.keeping(byValue[$0.value] ?? []) }
    }
    let companions = context.companions.map(parts)
    let spreads = context.spreads.map(parts)
    for group in groups {
      context.companions = companions.map { $0(group) }
      context.spreads = spreads?(group)
      let part = profile.restricted(to: [group.value], of: splitter.key, events: group.events)
      sections.append(
        Section(
          title: group.title, caption: group.caption, weight: group.weight, result: try view.make(part, labels, context)
        ))
    }
    details.append(
      ("groups", .list(groups.map { .object([("name", .text($0.title)), ("total", .integer($0.weight))]) })))
  }

  init(view: String, header: Header, column: WeightColumn, total: Int64) {
    (self.view, self.header, self.column, self.total, base) = (view, header, column, total, total)
  }

  static func details(of profile: Profile) -> [(key: String, value: Value)] {
    let steps = profile.steps.map {
      Value.object([
        ("step", .text($0.step.flag)), ("argument", Value($0.step.argument)), ("dropped", .integer($0.droppedWeight)),
      ])
    }
    return [
      ("series", .text(profile.series.name)), ("weight", .text(profile.column.name)),
      ("session_total", .integer(profile.sessionWeight)),
      ("scope_total", .integer(profile.scopeWeight)), ("steps", .list(steps)),
    ] + (profile.column == .liveBytes ? [("set_aside", .integer(profile.blocksSetAside.bytes))] : [])
  }

  func heading(of section: Section) -> String? {
    (section.caption ?? section.title).map {
      "\($0) · \(share(section.weight, of: base).percentage) · \(column.describe(section.weight, noun: header.noun))"
    }
  }
}

extension MiningStep {
  var noteOnOwnCode: String? {
    switch self {
    case .chargeStandardLibrary: "standard library code counts for its caller"
    case .chargeInlinedStandardLibrary: "inlined standard library code counts for its caller"
    default: nil
    }
  }
}
