import SharkConfig
import SharkModel
import SharkReport
import SharkSystem

/// Where a report goes, and in which format.
struct Destination {
  private var paths: [String] = []
  private var chosenFormat: Format?
  private var width: Int?
  private let content: Format.Content?

  /// `content` is nil where it depends on the view.
  init(for content: Format.Content? = .table) { self.content = content }

  /// How the help of a flag ends where it may be given several times.
  static let mayRepeat = "May repeat"

  var path: String { paths.last ?? "-" }

  /// One for each `-o`. Among several, `--format` is for those whose names say nothing.
  var each: [Destination] {
    guard paths.count > 1 else { return [self] }
    return paths.map { path in
      var one = self
      one.paths = [path]
      if Format.forFile(path) != nil { one.chosenFormat = nil }
      return one
    }
  }

  private static func formats(for content: Format.Content?) -> [Format] {
    Format.all.filter { content.map($0.contents.contains) ?? !$0.isOnlyForComparisons }
  }

  static func format(named text: String, among formats: [Format]) throws(Failure) -> Format {
    let name = try Parse.choice(text.lowercased() == "md" ? "markdown" : text, among: formats.map(\.name))
    return formats.first { $0.name == name } ?? .text
  }

  static func table(for content: Format.Content? = .table) -> [Option<Self>] {
    let formats = formats(for: content)
    let format = Option<Self>("format", "FORMAT", formats.map(\.name).joined(separator: ", ")) {
      destination, text throws(Failure) in
      destination.chosenFormat = try Self.format(named: text, among: formats)
    }
    return [format] + others
  }

  private static let others: [Option<Self>] = [
    Option("output", letter: "o", "FILE", "Write to FILE; its extension picks the format. " + mayRepeat) {
      destination, text throws(Failure) in destination.paths.append(try Parse.name(text))
    },
    Option("width", "N", "Shorten text to N columns; 0 never shortens it (the terminal's width, else 120)") {
      destination, text throws(Failure) in
      let width = try Parse.integer(text, in: 0...100_000)
      destination.width = width == 0 ? 100_000 : max(40, width)
    },
  ]

  func format() throws(Failure) -> Format {
    if let format = chosenFormat ?? Format.forFile(path) {
      guard case let names = Self.formats(for: content).map(\.name), !names.contains(format.name) else { return format }
      throw Failure(
        "\(path) is named like \(format.name), which this command does not write.",
        "It writes: " + names.joined(separator: ", "))
    }
    guard !path.baseName.dropFirst().contains(".") else {
      throw Failure(
        "cannot tell a format from the name \(path).",
        "End it in the format's extension, such as .txt, .json or .md, or give --format.")
    }
    return .text
  }

  /// `inputs` are the files that the report was made from, which it must not replace.
  func write(inputs: [String], _ make: (Display) throws(Failure) -> Report) throws(Failure) {
    for one in each {
      let file = try OutputFile(one.path, sparing: inputs, isPrivate: false)
      var display = Display(terminal: file.terminal)
      if let width { display.width = width }
      try one.format().render(try make(display), display: display, to: file.write)
      try file.commit()
    }
  }

  /// Finds what would keep any of the files from being written.
  func check() throws(Failure) {
    for one in each {
      _ = try one.format()
      // Opening a FIFO would wait for its reader, and closing it would end the reader's input.
      if FileStatus(path: one.path).map({ $0.isRegular || $0.isDirectory }) != false { _ = try OutputFile(one.path) }
    }
  }
}

extension Display {
  init(terminal: Terminal?) {
    self.init()
    if let terminal {
      (width, height, showsColor, isTerminal) = (terminal.columns, terminal.rows, terminal.showsColor, true)
    }
    if terminal == nil, let columns = Machine.environment("COLUMNS").flatMap({ UInt16($0) }) { width = Int(columns) }
    width = max(40, width)
  }
}

extension OutputFile {
  /// A file for a result that is made from `inputs`, and so must not be one of them.
  convenience init(_ path: String, sparing inputs: [String], isPrivate: Bool = true) throws(Failure) {
    if let target = FileStatus(path: path), target.isRegular,
      inputs.contains(where: { FileStatus(path: $0)?.isSameFile(as: target) == true })
    {
      throw Failure("cannot write \(path): it is the file that is being read.", "Choose another name with -o.")
    }
    try self.init(path, isPrivate: isPrivate)
  }
}
