import SharkConvert
import SharkModel
import SharkSymbols
import SharkSystem

/// The code behind the mappings of a perf.data file.
extension StoredBinaries {
  func source(of region: MappedRegion, in pid: Int32, of file: PerfFile) -> CodeSource {
    let (path, isVDSO) = (region.path.withoutDeletedMark, region.path == MappedRegion.vdsoPath)
    let anonymous = ["//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/tmp/perf-\(pid).map"]
    guard isVDSO || (path.hasPrefix("/") && !anonymous.contains(where: path.hasPrefix)) else {
      return .jit(jitProcess(pid, isHere: file.isFromHere), nil)
    }
    let isSameFile = isVDSO || region.inode == 0 ? file.isFromHere : FileStatus(path: path)?.inode == region.inode
    let id = region.buildID.isEmpty ? file.buildIDs[region.path] ?? [] : region.buildID
    return .image(binary(path, buildID: id, mayBeLocal: path == region.path && isSameFile))
  }

  func kernel(_ region: MappedRegion?, of file: PerfFile) -> FrameNamer.StoredKernel {
    let id = region.flatMap { $0.buildID.isEmpty ? nil : $0.buildID } ?? file.buildIDs["[kernel.kallsyms]"] ?? []
    return kernel(region, buildID: id, isHere: file.isFromHere)
  }
}

extension PerfFile {
  fileprivate var isFromHere: Bool { host.name == Machine.host.name && host.kernel == Machine.host.kernel }
}
