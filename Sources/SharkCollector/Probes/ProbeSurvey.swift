import SharkModel
import SharkPerf
import SharkSymbols
import SharkSystem

/// Lists what `--probe` can take. Each list keeps the names that contain `text`.
package enum ProbeSurvey {
  /// `name` is a path, or a program on PATH.
  package static func probes(inFile name: String, matching text: String?, search: SymbolSearch) throws(Failure)
    -> [ProbeOffer]
  {
    let path = FileStatus(path: name) == nil ? Files.program(named: name) ?? name : name
    guard let image = ProbeImages(of: .command([]), search: search).image(at: path) else {
      throw Failure("\(name) is not a program or a library that can be read.", "Check its path, or give --pid N.")
    }
    return offers(in: [image], matching: text)
  }

  package static func probes(of target: Target, matching text: String?, search: SymbolSearch) throws(Failure)
    -> [ProbeOffer]
  {
    let images = ProbeImages(of: target, search: search).all
    guard !images.isEmpty else {
      throw Failure(
        "cannot read the code of that process: it has ended, or is another user's.", "Check its ID, or run with sudo.")
    }
    return offers(in: images, matching: text)
  }

  package static func tracepoints(matching text: String?) throws(Failure) -> [ProbeOffer] {
    let files: TraceFileSystem
    do { files = try TraceFileSystem() } catch { throw Refusal.probes(error) }
    return files.tracepoints.filter { contains($0, text) }.map { name in
      let fields = Tracepoint(name.replacing(":", with: "/"), in: files)?.usableFields ?? []
      return ProbeOffer(name: name, kind: .tracepoint, library: "", note: fields.map(\.name).joined(separator: ", "))
    }
  }

  private static func contains(_ name: String, _ text: String?) -> Bool {
    text.map { name.lowercased().has($0.lowercased()) } ?? true
  }

  private static func offers(in images: [ProbeImage], matching text: String?) -> [ProbeOffer] {
    func sorted(_ offers: [ProbeOffer]) -> [ProbeOffer] {
      Set(offers.filter { contains($0.name, text) }).sorted { ($0.name, $0.note) < ($1.name, $1.note) }
    }
    let marks = images.flatMap { image in
      sorted(
        image.staticProbes.map {
          ProbeOffer(
            name: "\($0.provider):\($0.name)", kind: .usdt, library: image.name,
            note: $0.arguments.count.counting("argument"))
        })
    }
    return marks
      + images.flatMap { image in
        sorted(
          image.entries.filter { !$0.isPart }.map {
            ProbeOffer(
              name: $0.function.name, kind: .function, library: image.name,
              note: $0.obstacle.map { "No: it " + $0 } ?? $0.function.parameters)
          })
      }
  }
}
