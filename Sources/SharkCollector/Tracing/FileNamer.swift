import CRuntimeRecords
import Glibc
import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// Has the kernel name the descriptors and paths of a system trace's calls; see `Runtimes/kernel/names.c`.
final class FileNamer {
  private let object: BPFObject
  private let settingsMap: FileDescriptor
  private let outputs: FileDescriptor
  private var settings = shark_name_settings()
  private var attachments: [FileDescriptor] = []

  private static let tracepoints = ["on_entry": "sys_enter", "on_exit": "sys_exit", "on_exec": "sched_process_exec"]

  /// Make it only once perf's own events are open on these tracepoints, so that the program runs after them.
  init() throws(Failure) {
    object = try BPFObject(base64: namesProgramBase64)
    settingsMap = try object.map("settings")
    outputs = try object.map("outputs")
    let plans = try object.map("plans")
    for (number, call) in Machine.architecture.systemCalls?.calls ?? [:] where number < SHARK_MOST_CALLS {
      try require(object.set(Self.plan(for: call.shape), for: UInt32(number), in: plans), "take a table")
    }
    for (program, tracepoint) in Self.tracepoints {
      let attachment = object.attach(try object.program(program), toRawTracepoint: tracepoint)
      try require(attachment != nil, "attach it to " + tracepoint)
      if let attachment { attachments.append(attachment) }
    }
  }

  private func require(_ isDone: Bool, _ action: String) throws(Failure) {
    if !isDone { throw Failure("the kernel did not \(action): \(SystemError("bpf")).") }
  }

  /// `seesAllTasks` says that the trace's events are CPU-wide.
  func write(to output: PerfEvent, onCPU cpu: Int, seesAllTasks: Bool) throws(SystemError) {
    settings.sees_all_tasks = seesAllTasks ? 1 : 0
    guard object.set(output.file.number, for: UInt32(cpu), in: outputs) else { throw SystemError("bpf") }
  }

  /// The recorder knows no descriptors at this point, so each is to be described anew.
  func begin() throws(SystemError) {
    settings.generation += 1
    guard object.set(settings, for: UInt32(0), in: settingsMap) else { throw SystemError("bpf") }
  }

  func detach() { attachments = [] }

  private static func plan(for shape: CallShape) -> shark_call_plan {
    let codes: [CallShape.Role: Int32] = [
      .descriptor: SHARK_DESCRIPTOR_ARGUMENT, .folder: SHARK_FOLDER_ARGUMENT, .path: SHARK_PATH_ARGUMENT,
      .address: SHARK_ADDRESS_ARGUMENT,
    ]
    var plan = shark_call_plan()
    for (argument, role) in shape.named {
      guard let code = codes[role] else { continue }
      withUnsafeMutableBytes(of: &plan.roles) { $0[argument] = UInt8(code) }
      plan.has_roles = 1
      if role == .path || role == .address { plan.has_memory_roles = 1 }
    }
    plan.gives_descriptor = shape.givesDescriptor ? 1 : 0
    return plan
  }

  /// Nil for a record that is cut short.
  static func decode(_ record: UnsafeRawBufferPointer) -> CallName? {
    let headerSize = MemoryLayout<shark_name>.size
    guard record.count >= headerSize else { return nil }
    let name = record.loadUnaligned(as: shark_name.self)
    let bytes = record.dropFirst(headerSize).prefix(Int(name.length))
    var text: String { String(decoding: bytes, as: UTF8.self) }
    let argument = Int(name.argument)
    let file: String?
    switch Int32(name.kind) {
    case SHARK_NAME_PATH: return argument == SHARK_NAME_OF_PROGRAM ? .program(text) : .argument(argument, text)
    case SHARK_NAME_ADDRESS: return SocketName.address(Array(bytes)).map { .argument(argument, $0) }
    case SHARK_NAME_FILE:
      let parts = bytes.split(separator: 0).reversed().joined(separator: "/".utf8)
      file = "/" + String(decoding: Array(parts), as: UTF8.self)
    case SHARK_NAME_PIPE: file = "pipe:[\(name.inode)]"
    case SHARK_NAME_ANONYMOUS: file = "anon_inode:" + text
    case SHARK_NAME_SOCKET: file = describe(name.socket, inode: name.inode, path: Array(bytes))
    default: file = nil
    }
    return .descriptor(Int64(name.descriptor), file, isResult: argument == SHARK_NAME_OF_RESULT)
  }

  private static func describe(_ socket: shark_socket, inode: UInt64, path: [UInt8]) -> String {
    let family = Int32(socket.family)
    if family == AF_UNIX {
      return SocketName.unix(type: Int32(socket.type), inode: inode, peerInode: socket.peer_inode, path: path)
    }
    guard let size = [AF_INET: 4, AF_INET6: 16][family] else { return SocketName.other(inode: inode) }
    let own = withUnsafeBytes(of: socket.own_address) { Array($0.prefix(size)) }
    let peer = withUnsafeBytes(of: socket.peer_address) { Array($0.prefix(size)) }
    return SocketName.internet(
      Int32(socket.protocol), own: (own, socket.own_port), peer: (peer, UInt16(bigEndian: socket.peer_port)),
      inode: inode)
  }
}
