import Glibc

/// Reads single keys from the terminal on standard input, without echo, for as long as it exists.
package final class Keyboard {
  private var original = termios()

  /// Nil where standard input is no terminal. With `takesSignalKeys`, Ctrl-C and Ctrl-Z arrive as keys too.
  package init?(takesSignalKeys: Bool) {
    guard tcgetattr(0, &original) == 0, Terminal.isForeground(.standardInput) else { return nil }
    var settings = original
    settings.c_lflag &= ~tcflag_t(ICANON | ECHO | (takesSignalKeys ? ISIG : 0))
    tcsetattr(0, TCSANOW, &settings)
  }

  deinit { if original.c_cflag != 0 { tcsetattr(0, TCSAFLUSH, &original) } }

  /// The next key that is waiting, if one is.
  package func next() -> Character? {
    var (request, byte) = (pollfd(fd: 0, events: Int16(POLLIN), revents: 0), UInt8(0))
    return poll(&request, 1, 0) == 1 && read(0, &byte, 1) == 1 ? Character(Unicode.Scalar(byte)) : nil
  }
}
