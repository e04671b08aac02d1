import SharkModel
import SharkSystem

extension SymbolSearch {
  package static let table: [Option<Self>] = [
    Option("symbols", "DIR", "Look here for binaries and debug files, by build ID; may repeat") {
      search, path throws(Failure) in
      guard FileStatus(path: path) != nil else {
        throw Failure("there is no folder or file \(path).", "Check the path.")
      }
      search.places.append(path)
    },
    Option("source-map", "OLD=NEW", "Sources that were under OLD at the build are under NEW now; may repeat") {
      search, text throws(Failure) in
      let pair = text.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false).map(String.init)
      guard pair.count == 2, FileStatus(path: pair[1]) != nil else {
        throw Failure(
          pair.count == 2 ? "there is no folder \(pair[1])." : "'\(text)' is not OLD=NEW.",
          "For example: --source-map /build/src=.")
      }
      search.sourceMap.append(pair)
    },
    Option("sysroot", "DIR", "A copy of the target's file system") { search, path throws(Failure) in
      guard FileStatus(path: path)?.isDirectory == true else {
        throw Failure("there is no folder \(path).", "Check the path.")
      }
      search.sysroot = path
    },
  ]
}
