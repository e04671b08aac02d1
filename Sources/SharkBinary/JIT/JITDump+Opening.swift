import SharkModel
import SharkSystem

extension JITDump {
  /// The very file that a live process has mapped. It may still be empty, or be deleted already.
  package static func file(announcedBy region: MappedRegion, of process: LiveProcess) -> FileDescriptor? {
    func open(_ path: String, root: FileDescriptor? = nil) -> (file: FileDescriptor, status: FileStatus)? {
      guard let file = try? FileDescriptor(growingFile: path, root: root), let status = try? file.status(),
        status.inode == region.inode
      else { return nil }
      return (file, status)
    }
    let path = region.path.withoutDeletedMark
    if let root = process.root, let found = open(path, root: root) { return found.file }
    // The process may be gone. Outside its own view, an equal inode number alone could be chance.
    if let found = open(path), found.status.device == region.device || found.status.hasVirtualDevice {
      return found.file
    }
    let folder = process.path + "/fd/"
    let descriptors = Files.entries(in: folder).prefix(mostDescriptors).lazy.map { folder + $0 }
    return descriptors.first { Files.linkTarget(of: $0)?.withoutDeletedMark == path }.flatMap { open($0)?.file }
  }

  /// A runtime opens its dump early, so the descriptor has a low number.
  private static let mostDescriptors = 1024
}
