import SharkAnalysis
import SharkCode
import SharkModel
import SharkSymbols

package struct AnnotateOptions: Sendable {
  package var showsAssembly = false
  package var syntax = Syntax.intel
  package var opensInlined = false
  package var foldsCold = true
  package var search = SymbolSearch()

  package init() {}
}

/// One function of one session, as lines of source or as instructions.
struct AnnotatedCode {
  struct Row {
    var file: String?
    var line: UInt32?
    /// The source line, or the instruction; nil where the file cannot be had.
    var text: String?
    var weights: Annotation.Weights = (0, 0)
    /// How many inlined calls deep it is, and in which function.
    var depth = 0
    var function: String?
    var instruction: Instruction?
  }

  struct Instruction {
    let address: UInt64
    let bytes: [UInt8]
    let callee: String?
    let jump: UInt64?
    let loopDepth: Int
    let architecture: Architecture
    /// Its line of source.
    var source: String?
  }

  let profile: Profile
  let annotation: Annotation
  private(set) var rows: [Row] = []
  private(set) var isAssembly: Bool
  var warnings: [String] = []
  private let options: AnnotateOptions
  private var files: [String: [String]?] = [:]

  init(_ name: String, in profile: Profile, options: AnnotateOptions) throws(Failure) {
    (self.profile, annotation, self.options, isAssembly) = (
      profile, try Annotation(of: name, in: profile), options, options.showsAssembly
    )
    var main =
      annotation.sites.compactMap(profile.file).first {
        $0 == annotation.function.file || annotation.function.file.isEmpty
      }
      ?? annotation.sites.compactMap(profile.file).first
    if !isAssembly, let main, lines(of: main) != nil {
      rows = sourceRows(of: main, known: [])
      if let image, !profile.session.sources.contains(where: { $0.path == main }),
        CodeFinder(profile.session, search: options.search, withLines: false).hasChanged(image)
      {
        warnings.append(
          "\(image.path) has changed since the recording, so its code cannot be shown. These lines are those of the recorded build."
        )
      }
      return
    }
    let bodies: Bodies
    do { bodies = try self.bodies() } catch {
      if !isAssembly && main == nil && isOnlyNamed && profile.session.runs.allSatisfy(\.isImported) {
        throw lacksLines
      }
      guard !isAssembly, let main else {
        throw Failure("cannot annotate \(annotation.title): \(error.message)", advice: error.advice)
      }
      warnings += [Self.missing(main)] + (image == nil ? [] : [error.message])
      rows = sourceRows(of: main, known: [])
      return
    }
    // A static analysis has lines only for its findings.
    let known = bodies.all.flatMap(\.code.places).compactMap { own(in: $0.chain) }.filter { !$0.file.isEmpty }
    main = main ?? known.first?.file
    if !isAssembly, let main, lines(of: main) != nil {
      rows = sourceRows(of: main, known: known.filter { $0.file == main }.map(\.line))
      return
    }
    if !isAssembly {
      warnings.append(
        main.map(Self.missing)
          ?? "It has no line information, so this is its assembly."
          + (image == nil ? "" : " Build with -g to see the source."))
    }
    (isAssembly, rows) = (true, assemblyRows(of: bodies))
  }

  /// Whether the function's frames have no addresses, and so no machine code.
  var isOnlyNamed: Bool {
    annotation.sites.allSatisfy { $0.frame.exists && profile.session.frames[$0.frame].kind == .name }
  }

  private var lacksLines: Failure {
    let remedy =
      "A function with several callers has its lines where valgrind ran with --separate-callers=100, on a program built with -g."
    return Failure(
      "cannot annotate \(annotation.title): the import has neither its lines nor its machine code.",
      advice: profile.session.runs.contains(where: \.isFromCallgrind) ? [remedy] : [])
  }

  private var image: Image? {
    annotation.sites.lazy.filter(\.frame.exists).map { [profile] in profile.session.frames[$0.frame] }.first {
      $0.kind == .code
    }.map { profile.session.images[$0.image] }
  }

  private static func missing(_ path: String) -> String {
    "The source \(path) cannot be found. If it is elsewhere, give --source-map \(path.hasPrefix("/") ? "OLD=NEW" : "=DIR, where DIR is what that path starts from")."
  }

  private mutating func lines(of path: String) -> [String]? {
    if let known = files[path] { return known }
    let source = SourceFinder(profile.session, search: options.search).source(at: path, of: image)
    if source?.isStale == true {
      warnings.append(
        "\(path) has changed since the build, going by its date, so the weights may be on the wrong lines. Recording with --embed source keeps the text."
      )
    }
    files[path] = .some(source?.lines)
    return source?.lines
  }

  private mutating func text(at line: UInt32?, of path: String?) -> String? {
    guard let line, let path, let lines = lines(of: path), lines.indices.contains(Int(line) - 1) else { return nil }
    return lines[Int(line) - 1]
  }

  /// A line, after the lines of the inlined calls that lead to it.
  private struct Place: Hashable, Comparable {
    let file: String
    let line: UInt32
    let function: String

    static func < (left: Place, right: Place) -> Bool {
      (left.function, left.file, left.line) < (right.function, right.file, right.line)
    }
  }

  private mutating func sourceRows(of main: String, known: [UInt32]) -> [Row] {
    let (profile, opens, title) = (profile, options.opensInlined, annotation.function.name)
    var weights = annotation.weights { chain -> [[Place]] in
      let places = (opens ? chain : [chain[0]]).map {
        Place(
          file: profile.file(of: $0) ?? main, line: $0.line, function: profile.sites.catalog.functions[$0.function].name
        )
      }
      return places.indices.map { Array(places[...$0]) }
    }
    let seen = known + annotation.sites.filter { profile.file(of: $0) == main }.map(\.line)
    for line in extent(in: main, seen: seen.filter { $0 > 0 })
    where weights[[Place(file: main, line: line, function: title)]] == nil {
      weights[[Place(file: main, line: line, function: title)]] = (0, 0)
    }
    func rank(_ places: [Place]) -> Int { places[0].line == 0 ? 2 : places[0].file == main ? 0 : 1 }
    return weights.sorted {
      rank($0.key) != rank($1.key) ? rank($0.key) < rank($1.key) : $0.key.lexicographicallyPrecedes($1.key)
    }.map { places, weights in
      let place = places[places.count - 1]
      return Row(
        file: place.file, line: place.line == 0 ? nil : place.line, text: text(at: place.line, of: place.file),
        weights: weights,
        depth: places.count - 1, function: place.function)
    }
  }

  /// DWARF says where a function starts and not where it ends, so that is taken from its indentation.
  private mutating func extent(in path: String, seen: [UInt32]) -> [UInt32] {
    let declared = annotation.function.file == path && annotation.function.line > 0 ? annotation.function.line : nil
    guard let lines = lines(of: path), var first = declared ?? seen.min(), first <= lines.count else { return [] }
    func indent(_ line: String) -> Int { line.prefix(while: \.isWhitespace).count }
    // A class file has only the lines of a method's statements.
    if annotation.function.library?.kind == .java, let name = annotation.function.name.split(separator: ".").last,
      !lines[Int(first) - 1].has(" \(name)("),
      let head = lines[..<(Int(first) - 1)].suffix(20).lastIndex(where: {
        !$0.trimmed.isEmpty && indent($0) < indent(lines[Int(first) - 1])
      }), !name.hasPrefix("lambda$"), !lines[head].has("class ")
    {
      first = UInt32(head + 1)
    }
    let (head, least) = (lines[Int(first) - 1], Int(min(UInt32(lines.count), max(first, seen.max() ?? 0))))
    let isClosed = least == first && head.contains("{") && head.count { $0 == "{" } == head.count { $0 == "}" }
    // What comes next at its own level is its closing brace, or else the next function.
    let next = lines[(least - 1)...].prefix(2000).indices.first { index in
      let text = lines[index].trimmed
      return indent(lines[index]) <= indent(head) && !text.isEmpty
        && (text.hasPrefix("}") || (index >= least && !"#{)/".contains(text.prefix(1)) && !text.hasSuffix(":")))
    }
    return Array(
      first...UInt32(isClosed ? least : next.flatMap { lines[$0].trimmed.hasPrefix("}") ? $0 + 1 : nil } ?? least))
  }

  private func own(in chain: [SourceLocation]) -> SourceLocation? {
    chain.first { $0.function.name == annotation.function.name }
  }

  /// Each compiled function that holds some of it, the heaviest first.
  private struct Bodies {
    var all: [FunctionBody] = []
    /// Places in `all`. Two pieces of JIT code can have had one address, so that alone does not tell.
    var ofJITFrame: [FrameID: Int] = [:]
  }

  private func bodies() throws(Failure) -> Bodies {
    let (finder, weights) = (
      CodeFinder(profile.session, search: options.search, withLines: true), annotation.weights { [$0[0].frame] }
    )
    let frames = annotation.sites.map(\.frame).filter(\.exists).sorted {
      weights[$0]?.total ?? 0 > weights[$1]?.total ?? 0
    }
    var (bodies, failure) = (
      Bodies(),
      Failure(
        profile.query.showsInlined ? "it has no machine code." : "it exists only inlined, so leave out --no-inline.")
    )
    for frame in frames where bodies.all.isEmpty || weights[frame] != nil {
      do {
        let body = try finder.function(around: frame)
        let known = bodies.all.firstIndex { $0.code.isSame(as: body.code) }
        if profile.session.frames[frame].kind == .generated { bodies.ofJITFrame[frame] = known ?? bodies.all.count }
        if known == nil { bodies.all.append(body) }
      } catch {
        guard frame != frames[0] || profile.session.frames[frame].kind == .generated else { throw error }
        failure = error
      }
    }
    guard !bodies.all.isEmpty else { throw failure }
    return bodies
  }

  private mutating func assemblyRows(of bodies: Bodies) -> [Row] {
    let session = profile.session
    let weights = annotation.weights { chain -> [[Int]] in
      guard chain[0].frame.exists, case let frame = session.frames[chain[0].frame], frame.hasAddress else {
        return []
      }
      return bodies.all.enumerated().compactMap { number, body in
        let isInBody =
          frame.kind == .code
          ? body.code.image.isSameBuild(as: session.images[frame.image]) : bodies.ofJITFrame[chain[0].frame] == number
        return isInBody ? body.listing.index(of: frame.address.value).map { [number, $0] } : nil
      }
    }
    if weights.values.reduce(0, { $0 + $1.own }) < annotation.weights.own {
      warnings.append("Some of its weight is in code that cannot be shown.")
    }
    var rows: [Row] = []
    for (number, body) in bodies.all.enumerated() {
      let shown = body.listing(in: options.syntax)
      let isInlined = body.code.places.contains {
        $0.chain.dropFirst().contains { $0.function.name == annotation.function.name }
          && $0.chain[0].function.name != annotation.function.name
      }
      for (index, line) in body.lines.enumerated() {
        let offset = Int(line.address &- body.code.start.value)
        let (chain, weight) = (body.code.chain(at: offset), weights[[number, index]])
        let location = own(in: chain) ?? (isInlined ? nil : chain.first)
        guard location != nil || !isInlined || weight != nil else { continue }
        let (file, sourceLine) = (
          location.flatMap { $0.file.isEmpty ? nil : $0.file }, location.flatMap { $0.line == 0 ? nil : $0.line }
        )
        let instruction = Instruction(
          address: line.address, bytes: Array(body.code.bytes[offset...].prefix(line.size)),
          callee: body.callee(of: index),
          jump: body.destination(of: index).map { body.lines[$0].address }, loopDepth: body.depths[index],
          architecture: body.code.image.architecture,
          source: text(at: sourceLine, of: file))
        rows.append(
          Row(
            file: file, line: sourceLine, text: shown.index(of: line.address).map { shown.lines[$0].text },
            weights: weight ?? (0, 0),
            function: chain.last?.function.name, instruction: instruction))
      }
    }
    return rows
  }
}
