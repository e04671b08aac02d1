import SharkAnalysis
import SharkModel
import SharkReport

/// A profile, with what the page's views of it share. Each part is made when it is first asked for.
final class Analysis {
  let side: Int
  let settings: Settings
  let profile: Profile
  let labels: Labels
  let pageLabels: PageLabels
  private(set) lazy var tree = LazyTree(profile, labels: labels)
  private var ownTracks: TrackSource?
  var timeline: TraceTiers?
  private var searches = RecentResults<String, (labels: [Bool], stacks: [Bool])>(capacity: 1)
  private var highlights = RecentResults<[String?], [Bool]>(capacity: 1)

  init(of session: Session, side: Int, _ settings: Settings, after earlier: Analysis?) throws(Failure) {
    (self.side, self.settings) = (side, settings)
    profile =
      if let earlier { try earlier.profile.answering(settings.query) } else { try Profile(session, settings.query) }
    let isAlike =
      earlier?.settings.query.showsInlined == settings.query.showsInlined
      && earlier?.settings.layout.granularity == settings.layout.granularity
    labels =
      if let earlier, isAlike { earlier.labels } else {
        Labels(profile.sites, of: session, by: settings.layout.granularity)
      }
    pageLabels = if let earlier, isAlike { earlier.pageLabels } else { PageLabels(labels) }
  }

  func tracks() throws(Failure) -> TrackSource {
    let tracks = if let ownTracks { ownTracks } else { try TrackSource(profile) }
    ownTracks = tracks
    return tracks
  }

  /// Which labels have the text, in any letter case, and which stacks lead to one.
  func matches(of text: String) -> (labels: [Bool], stacks: [Bool]) {
    if let known = searches[text] { return known }
    let wanted = text.lowercased()
    let isMatch = labels.all.map { $0.title.lowercased().has(wanted) }
    let found = (isMatch, tree.stacksLeading(to: isMatch))
    searches[text] = found
    return found
  }

  /// For each stack, whether it has the function, or with no function the library.
  func stacks(through symbol: String?, of library: String?) -> [Bool] {
    if let known = highlights[[symbol, library]] { return known }
    let catalog = profile.sites.catalog
    let isIt = catalog.functions.ids.map { id in
      (library == nil || catalog.functions[id].library?.name == library)
        && symbol.map { catalog.functions[id].name + (catalog.distinctions[id] ?? "") == $0 } != false
    }
    let isSite = profile.sites.sites.map { isIt[$0.function.index] }
    let found = profile.tree.scan(false) { $0 || isSite[$1.index] }
    highlights[[symbol, library]] = found
    return found
  }

  /// A stack's labels, from its root.
  func path(to stack: StackID) -> [LabelID] {
    profile.tree.path(to: stack).map { labels[site: $0] }.reduce(into: []) {
      if !labels.mergesRuns || $0.last != $1 { $0.append($1) }
    }
  }
}
