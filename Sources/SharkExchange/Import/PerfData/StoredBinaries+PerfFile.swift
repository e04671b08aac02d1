import SharkBinary
import SharkConvert
import SharkModel
import SharkSymbols
import SharkSystem

/// The code behind the mappings of a perf.data file.
extension StoredBinaries {
  func source(of region: MappedRegion, in pid: Int32, of file: PerfFile, jit: JITCatalog) -> CodeSource {
    let (path, isVDSO) = (region.path.withoutDeletedMark, region.path == MappedRegion.vdsoPath)
    let anonymous = ["//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/tmp/perf-\(pid).map"]
    func process() -> JITProcess { jit.storedProcess(pid) { jitHome(of: pid, isHere: file.isFromHere) } }
    guard isVDSO || (path.hasPrefix("/") && !anonymous.contains(where: path.hasPrefix)) else {
      return .jit(process(), nil)
    }
    let isSameFile = isVDSO || region.inode == 0 ? file.isFromHere : FileStatus(path: path)?.inode == region.inode
    if JITDump.isAnnounced(by: region) {
      let (dump, warning) = dump(announcedBy: region, isSameFile: isSameFile, of: file)
      jit.add(dump, to: process(), warning: warning)
      return .jit(process(), nil)
    }
    // .NET maps its precompiled methods from files that are not ELF, and lists them in its jitdump.
    if path.hasSuffix(".dll") { return .jit(process(), nil) }
    let id = region.buildID.isEmpty ? file.buildIDs[region.path] ?? [] : region.buildID
    return .image(binary(path, buildID: id, mayBeLocal: path == region.path && isSameFile))
  }

  private func dump(announcedBy region: MappedRegion, isSameFile: Bool, of file: PerfFile) -> (JITDump?, String?) {
    let name = region.path.withoutDeletedMark.baseName
    guard let found = jitDump(announcedBy: region, isSameFile: isSameFile) else {
      return (nil, "\(name) was not found, so it was not used to name JIT code. Import again with --symbols DIR.")
    }
    let hasTimes = file.events.allSatisfy(\.isOnMonotonicClock)
    let warning =
      "The samples' times are not those of \(name), so code at a reused address has no name. Record with 'perf record -k mono'."
    return (JITDump(found, name: name, isOnOurClock: hasTimes), hasTimes ? nil : warning)
  }

  func kernel(_ region: MappedRegion?, of file: PerfFile) -> FrameNamer.StoredKernel {
    let id = region.flatMap { $0.buildID.isEmpty ? nil : $0.buildID } ?? file.buildIDs["[kernel.kallsyms]"] ?? []
    return kernel(region, buildID: id, isHere: file.isFromHere)
  }
}

extension PerfFile {
  fileprivate var isFromHere: Bool { host.name == Machine.host.name && host.kernel == Machine.host.kernel }
}
