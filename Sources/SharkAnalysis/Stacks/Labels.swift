import SharkModel

/// What a row of a report stands for.
package enum Granularity: String, CaseIterable, Sendable {
  case function, line, address, file, library
}

/// A row's subject: a function, or by another granularity a line, an address, a file or a library.
package struct Label: Hashable, Sendable {
  package var name: String
  /// What tells it from others of the same name, ready to follow the name.
  package var distinction = ""
  package var parameters = ""
  package var library: Library?
  /// The function that a line or an address is in.
  package var function: String?
  package var file = ""
  package var line: UInt32 = 0
  package var address: FileAddress?

  package init(name: String, library: Library? = nil) {
    self.name = name
    self.library = library
  }

  package var title: String { function.map { $0 + distinction + name.dropFirst($0.count) } ?? name + distinction }
}

package typealias LabelID = ID<Label>

/// Gives each site its label.
package struct Labels: Sendable {
  package private(set) var all: [Label]
  private var ofSite: [LabelID]
  /// Whether a run of frames with one label is one level. A file that calls itself is no recursion.
  package let mergesRuns: Bool

  package init(_ table: SiteTable, of session: Session, by granularity: Granularity) {
    mergesRuns = granularity == .file || granularity == .library
    let functions = table.catalog.functions
    func label(of id: FunctionID) -> Label {
      var label = Label(name: functions[id].name, library: functions[id].library)
      (label.parameters, label.file, label.line) = (functions[id].parameters, functions[id].file, functions[id].line)
      if !table.catalog.distinctions.isEmpty { label.distinction = table.catalog.distinctions[id] ?? "" }
      return label
    }
    if granularity == .function {
      (all, ofSite) = (functions.ids.map(label), table.sites.map { LabelID(rawValue: $0.function.rawValue) })
      return
    }
    var labels = Interner<Label>()
    ofSite = table.sites.map { site in
      let whole = label(of: site.function)
      return labels.intern(
        functions[site.function].kind == .marker ? whole : Self.narrow(whole, to: granularity, at: site, in: session))
    }
    all = labels.values
  }

  package subscript(site site: FrameID) -> LabelID { ofSite[site.index] }
  package subscript(id: LabelID) -> Label { all[id] }

  /// One label for all that have the same `name`, for formats that show nothing else.
  package func merged(by name: (Label) -> String) -> Labels {
    var (names, result) = (Interner<String>(), self)
    let ids = all.map { LabelID(rawValue: names.intern(name($0)).rawValue) }
    (result.all, result.ofSite) = (names.values.map { Label(name: $0) }, ofSite.map { ids[$0.index] })
    return result
  }

  private static func narrow(_ function: Label, to granularity: Granularity, at site: Site, in session: Session)
    -> Label
  {
    let file = site.file.exists ? session.names.files[site.file] : ""
    // One library has a different path in each build and on each machine.
    let library = function.library.map { Library(name: $0.name, kind: $0.kind) }
    var label = function
    (label.function, label.file, label.line) = (function.name, file, site.line)
    switch granularity {
    case .function: break
    case .line:
      label.name += file.isEmpty || site.line == 0 ? " (no line)" : " (\(file.baseName):\(site.line))"
      if label.name.hasSuffix(label.distinction) { label.distinction = "" }
    case .address:
      label.address =
        site.frame.exists && session.frames[site.frame].hasAddress ? session.frames[site.frame].address : nil
      label.name += " (\(label.address?.value.hexadecimal ?? "no address"))"
    case .file:
      let path = file.isEmpty ? function.file : file
      label = Label(name: path.isEmpty ? "[unknown file]" : path, library: library)
      label.file = path
    case .library: label = Label(name: library?.name ?? "[unknown library]", library: library)
    }
    return label
  }
}
