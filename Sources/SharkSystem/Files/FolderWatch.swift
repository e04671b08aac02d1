import CLinux
import Glibc
import SharkModel

/// Tells of the files that are written in a folder.
package final class FolderWatch {
  package let descriptor: FileDescriptor
  /// Whether the kernel's queue of events ran over, so that some files went untold.
  package private(set) var hasMissedSome = false

  package init(_ folder: String) throws(SystemError) {
    let descriptor = FileDescriptor(try systemCall("inotify_init1") { inotify_init1(O_CLOEXEC) })
    // The kernel merges two equal events in a row. With the openings between them, two closings stay two.
    try systemCall("inotify_add_watch") {
      inotify_add_watch(descriptor.number, folder.systemText, UInt32(IN_OPEN | IN_CLOSE_WRITE))
    }
    self.descriptor = descriptor
  }

  /// The names of the files that have been closed after writing since the last call, in order.
  package func takeWritten() -> [String] {
    var names: [String] = []
    while let bytes = descriptor.readWaiting(), !bytes.isEmpty {
      var rest = bytes[...]
      while rest.count >= MemoryLayout<inotify_event>.size {
        let event = rest.withUnsafeBytes { $0.loadUnaligned(as: inotify_event.self) }
        rest = rest.dropFirst(MemoryLayout<inotify_event>.size)
        if event.mask & UInt32(IN_Q_OVERFLOW) != 0 { hasMissedSome = true }
        if event.mask & UInt32(IN_CLOSE_WRITE) != 0 {
          names.append(String(decoding: rest.prefix(Int(event.len)).prefix { $0 != 0 }, as: UTF8.self))
        }
        rest = rest.dropFirst(Int(event.len))
      }
    }
    return names
  }
}
