import SharkModel

/// Fits the one-line stacks of a table, such as `wait ← Queue::pop ← main`, so that their first frames stay readable and
/// those that differ look different.
struct ShortStacks {
  static let arrow = " ← "

  private var shown: [String: String] = [:]

  init() {}

  init(_ lines: some Sequence<(text: String, width: Int)>) {
    var byLook: [String: [String: Int]] = [:]
    for (text, width) in lines where text.columns > width && text.contains(Self.arrow) {
      let fitted = Self.fit(text.split(separator: Self.arrow).map(String.init), to: width)
      shown[text] = fitted
      byLook[fitted, default: [:]][text] = width
    }
    for group in byLook.values where group.count > 1 {
      let stacks = group.keys.map { $0.split(separator: Self.arrow).map(String.init) }
      let shared = stacks.map { zip($0, stacks[0]).prefix(while: ==).count }.min() ?? 0
      guard shared > 2 else { continue }
      for (stack, (text, width)) in zip(stacks, group) {
        shown[text] = Self.fit([stack[0], "…"] + stack.dropFirst(shared), to: width)
      }
    }
  }

  func callAsFunction(_ text: String, width: Int) -> String { TextLayout.cut(shown[text] ?? text, to: width) }

  /// The first frame is the system's, and gives way to the second, which is the program's own.
  private static func fit(_ frames: [String], to width: Int) -> String {
    var frames = frames
    for index in frames.indices.prefix(2) where frames.prefix(2).joined(separator: arrow).columns >= width - arrow.count
    {
      let indent = frames[index].prefix { $0 == " " }
      frames[index] = indent + TextLayout.ownName(of: String(frames[index].dropFirst(indent.count)))
    }
    return TextLayout.cut(frames.joined(separator: arrow), to: width)
  }
}
