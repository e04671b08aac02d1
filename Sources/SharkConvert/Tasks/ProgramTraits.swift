import SharkBinary
import SharkSystem

/// What the ptrace sampler must know of a program, which the symbols that it imports tell.
package struct ProgramTraits {
  /// Whether it calls ptrace, as a debugger does.
  package var isDebugger = false
  /// Whether it was built with a `shark.h` whose messages only perf events can see.
  package var hasOldHeader = false

  package init() {}

  /// Reads each file once.
  package struct Cache {
    private var known: [[UInt64]: ProgramTraits] = [:]
    private let shark = FileStatus(path: "/proc/self/exe")

    private static let mostKnown = 4096

    package init() {}

    package mutating func traits(ofProcess pid: Int32) -> ProgramTraits {
      let path = LiveProcess(pid).path + "/exe"
      // A script's `shark control` is no debugger.
      guard let status = FileStatus(path: path), shark?.isSameFile(as: status) != true else { return ProgramTraits() }
      let key = [status.device, status.inode, UInt64(bitPattern: status.modified.count)]
      if let traits = known[key] { return traits }
      if known.count > Self.mostKnown { known = [:] }
      var traits = ProgramTraits()
      if let file = try? FileDescriptor(regularFile: path), let elf = ElfFile(file) {
        let imports = elf.imports(among: ["ptrace", "shark_agent_message_", "shark_posts_messages_"])
        traits.isDebugger = imports.contains("ptrace")
        traits.hasOldHeader = imports.contains("shark_agent_message_") && !imports.contains("shark_posts_messages_")
      }
      known[key] = traits
      return traits
    }
  }
}
