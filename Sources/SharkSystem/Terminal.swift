import Glibc

/// A terminal on standard output or standard error.
package struct Terminal: Sendable {
  package let columns: Int
  package let rows: Int
  package let showsColor: Bool

  /// Nil where the descriptor is no terminal.
  package init?(_ file: FileDescriptor) {
    guard isatty(file.number) == 1, Machine.environment("TERM") != "dumb" else { return nil }
    var size = winsize()
    _ = ioctl(file.number, UInt(TIOCGWINSZ), &size)
    columns = size.ws_col > 0 ? Int(size.ws_col) : 80
    rows = size.ws_row > 0 ? Int(size.ws_row) : 24
    showsColor = Machine.environment("NO_COLOR") == nil
  }

  /// False for a background job, which should not draw over what the user is doing.
  package static func isForeground(_ file: FileDescriptor) -> Bool { [-1, getpgrp()].contains(tcgetpgrp(file.number)) }
}
