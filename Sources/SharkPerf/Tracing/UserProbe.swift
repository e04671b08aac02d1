import CLinux
import Glibc
import SharkSystem

/// A breakpoint that the kernel puts on a function's entry, or on its return.
package struct UserProbe {
  private let attributes: EventAttributes
  private let file: FileDescriptor

  /// Nil where the kernel has no uprobes. Each hit is a sample, with `registers` and that much of the stack.
  package init?(in file: FileDescriptor, offset: UInt64, onReturn: Bool, registers: UInt64, stackBytes: Int) {
    guard let source = MonitoringUnit("uprobe", in: "/sys/bus/event_source/devices"),
      var encoding = try? source.event("retprobe=\(onReturn ? 1 : 0)").encodings[0]
    else { return nil }
    encoding.configs[2] = offset
    var attributes = EventAttributes(encoding, level: .both).copying(stackBytes: stackBytes)
    attributes.raw.sample_type = Self.layout(registers: registers).fields.rawValue
    (attributes.raw.sample_period, attributes.raw.sample_regs_user) = (1, registers)
    (self.attributes, self.file) = (attributes, file)
  }

  package static func layout(registers: UInt64) -> RecordLayout {
    RecordLayout(
      fields: SampleFields.identity.union([.userRegisters, .userStack]), readFormat: 0, registerMask: registers)
  }

  /// Opens it, disabled, for one thread. It is never inherited: a copy would read its path from the target's memory,
  /// which makes the target's `pthread_create` fail with EFAULT.
  package func open(on thread: Int32, untilExec: Bool) throws(SystemError) -> PerfEvent {
    let path = strdup("/proc/self/fd/\(file.number)")
    defer { free(path) }
    var attributes = attributes.disabled(inherited: false, untilExec: untilExec)
    attributes.raw.config1 = UInt64(UInt(bitPattern: path))
    return try PerfEvent(attributes, on: .thread(thread), cpu: nil)
  }
}
