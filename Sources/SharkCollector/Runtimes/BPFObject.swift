import CBPF
import FoundationEssentials
import Glibc
import SharkModel
import SharkSystem

/// The programs and maps of one BPF object file, loaded into the kernel through libbpf.
final class BPFObject {
  private typealias Handle = OpaquePointer
  private typealias Find = @convention(c) (Handle, UnsafePointer<CChar>) -> Handle?
  private typealias Release = @convention(c) (Handle) -> Void
  private typealias Act = @convention(c) (Handle) -> Int32
  private typealias Open = @convention(c) (UnsafeRawPointer, Int, UnsafeRawPointer?) -> Handle?
  private typealias Resize = @convention(c) (Handle, UInt32) -> Int32
  private typealias SetPrinter = @convention(c) (UnsafeRawPointer?) -> UnsafeRawPointer?
  private typealias Update = @convention(c) (Int32, UnsafeRawPointer?, UnsafeRawPointer?, UInt64) -> Int32
  private typealias Attach = @convention(c) (UnsafePointer<CChar>, Int32) -> Int32
  private typealias OpenRing =
    @convention(c) (Int32, ring_buffer_sample_fn, UnsafeMutableRawPointer, UnsafeRawPointer?) -> Handle?

  private let library: SharedLibrary
  private let object: Handle
  private var ring: Handle?
  private let consumeRing: Act
  private let updateMap: Update
  private var visit: (UnsafeRawBufferPointer) -> Void = { _ in }

  /// `wanted` is the object's ring buffer, if it has one. Its size must be a power of two.
  init(base64: String, ring wanted: (name: String, size: Int)? = nil) throws(Failure) {
    let bytes = Data(base64Encoded: base64).map(Array.init) ?? []
    library = try SharedLibrary("libbpf.so.1", fromPackage: "libbpf1")
    consumeRing = try library.function("ring_buffer__consume")
    updateMap = try library.function("bpf_map_update_elem")
    let open: Open = try library.function("bpf_object__open_mem")
    let findMap: Find = try library.function("bpf_object__find_map_by_name")
    let resize: Resize = try library.function("bpf_map__set_max_entries")
    let load: Act = try library.function("bpf_object__load")
    let openRing: OpenRing = try library.function("ring_buffer__new")
    // libbpf would explain each refusal at length, on standard error.
    if Machine.environment("SHARK_BPF_LOG") == nil { _ = (try library.function("libbpf_set_print") as SetPrinter)(nil) }

    func refusal() -> Failure { Failure("the kernel did not load it: \(String(cString: strerror(errno))).") }
    // libbpf reads the bytes until the object is loaded.
    let copy = UnsafeMutableRawPointer.allocate(byteCount: bytes.count, alignment: 8)
    defer { copy.deallocate() }
    copy.copyMemory(from: bytes, byteCount: bytes.count)
    guard let object = open(copy, bytes.count, nil) else { throw refusal() }
    self.object = object
    if let wanted, findMap(object, wanted.name).map({ resize($0, UInt32(wanted.size)) }) != 0 { throw refusal() }
    guard load(object) == 0 else { throw refusal() }
    guard let ringName = wanted?.name else { return }
    let take: ring_buffer_sample_fn = { context, record, size in
      guard let context else { return 0 }
      Unmanaged<BPFObject>.fromOpaque(context).takeUnretainedValue().visit(
        UnsafeRawBufferPointer(start: record, count: size))
      return 0
    }
    ring = openRing(try self.map(ringName).number, take, Unmanaged.passUnretained(self).toOpaque(), nil)
    if ring == nil { throw refusal() }
  }

  deinit {
    if let ring { (try? library.function("ring_buffer__free") as Release)?(ring) }
    (try? library.function("bpf_object__close") as Release)?(object)
  }

  /// These two are open for as long as the object is.
  func map(_ name: String) throws(Failure) -> FileDescriptor { try descriptor(of: "map", named: name) }
  func program(_ name: String) throws(Failure) -> FileDescriptor { try descriptor(of: "program", named: name) }

  private func descriptor(of kind: String, named name: String) throws(Failure) -> FileDescriptor {
    let find: Find = try library.function("bpf_object__find_\(kind)_by_name")
    let number: Act = try library.function("bpf_\(kind)__fd")
    guard let found = find(object, name) else { throw Failure("the BPF object has no \(kind) \(name).") }
    return FileDescriptor(number(found), isOwned: false)
  }

  /// Returns whether the map took it.
  @discardableResult
  func set(_ value: some BitwiseCopyable, for key: some BitwiseCopyable, in map: FileDescriptor) -> Bool {
    withUnsafeBytes(of: key) { key in
      withUnsafeBytes(of: value) { updateMap(map.number, key.baseAddress, $0.baseAddress, 0) == 0 }
    }
  }

  /// The program runs until the result is closed. Nil where the kernel has no such tracepoint.
  func attach(_ program: FileDescriptor, toRawTracepoint name: String) -> FileDescriptor? {
    guard let attach: Attach = try? library.function("bpf_raw_tracepoint_open") as Attach else { return nil }
    let link = attach(name, program.number)
    return link < 0 ? nil : FileDescriptor(link)
  }

  /// Visits each record that waits in the ring.
  func consume(_ visit: @escaping (UnsafeRawBufferPointer) -> Void) {
    self.visit = visit
    if let ring { _ = consumeRing(ring) }
    self.visit = { _ in }
  }
}
