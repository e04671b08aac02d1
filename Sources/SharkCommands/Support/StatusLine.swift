import SharkModel
import SharkReport
import SharkSystem

/// A line of progress on the terminal's last row. The rows above it scroll by themselves, so a launched command's output
/// and the line never overwrite each other. Where standard error is no terminal, it shows nothing.
struct StatusLine {
  private var lastDrawn = Nanoseconds.now
  private var reservedRow: Int?

  mutating func show(_ text: @autoclosure () -> String) {
    guard .now - lastDrawn >= .milliseconds(200) else { return }
    lastDrawn = .now
    guard let terminal = Terminal(.standardError), terminal.rows > 2, Terminal.isForeground(.standardError) else {
      return
    }
    // Going down and up again makes room. ESC 7 and ESC 8 save and restore the cursor.
    let reserve = reservedRow == terminal.rows ? "" : "\u{1B}D\u{1B}7\u{1B}[1;\(terminal.rows - 1)r\u{1B}8\u{1B}[A"
    reservedRow = terminal.rows
    Console.write(
      reserve + "\u{1B}7\u{1B}[\(terminal.rows);1H\u{1B}[2K"
        + TextLayout.cut("shark: " + text().printable, to: terminal.columns - 1) + "\u{1B}8")
  }

  mutating func clear() {
    guard let row = reservedRow.take() else { return }
    Console.write("\u{1B}7\u{1B}[r\u{1B}[\(row);1H\u{1B}[2K\u{1B}8")
  }
}
