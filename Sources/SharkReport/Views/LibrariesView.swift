import SharkAnalysis
import SharkModel

extension View {
  static let libraries = View(
    name: "libraries", summary: "Each library with its weight, and how much of that has names"
  ) { profile, _, context in
    let labels = Labels(profile.sites, of: profile.session, by: .library)
    let tree = HeavyTree(profile, labels: labels)
    var named = labels.all.map { _ in Int64(0) }
    for event in profile.events where profile.sites.function(at: profile.tree[event.stack].label).isNamed {
      named[labels[site: profile.tree[event.stack].label].index] += event.weight
    }
    let images = Dictionary(grouping: profile.session.images.map(\.path), by: \.baseName)
    let paths = labels.all.map { Set($0.library.flatMap { images[$0.name] } ?? []) }
    let ids = labels.all.indices.filter { tree.totals[$0] > 0 }.sorted {
      (tree.selfWeights[$1], tree.totals[$1], $0) < (tree.selfWeights[$0], tree.totals[$0], $1)
    }
    let unit = profile.column.unit
    let columns = [
      Column("name", nil, .text) { .text(labels.all[ids[$0]].name) },
      Column("self", profile.weightTitle, .quantity(unit)) { .integer(tree.selfWeights[ids[$0]]) },
      Column("total", nil, .quantity(unit)) { .integer(tree.totals[ids[$0]]) },
      Column("named", nil, .quantity(unit)) { [named] in .integer(named[ids[$0]]) },
      Column(nil, "Self", .share) { .number(share(tree.selfWeights[ids[$0]], of: context.base)) },
      Column(nil, "Total", .share) { .number(share(tree.totals[ids[$0]], of: context.base)) },
      Column(nil, "Named", .share) { [named] in
        tree.selfWeights[ids[$0]] == 0 ? .null : .number(share(named[ids[$0]], of: tree.selfWeights[ids[$0]]))
      },
      Column(nil, "Library", .text) { .text(labels.all[ids[$0]].name) },
      Column("path", "Path", .name) { Value(paths[ids[$0]].sorted().joined(separator: ", ")) },
    ]
    return ViewResult { () throws(Failure) in
      try Table(rowCount: ids.count, columns: columns).arranged(for: context, noun: "library")
    }
  }
}
