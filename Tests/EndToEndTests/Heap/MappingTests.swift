import Glibc
import Testing

@Suite struct MappingTests {
  @Test func aLeakOfMappedMemoryIsFound() throws {
    let work = try Workspace()
    try work.build("mappings")
    let recording = try work.run("shark record -o a.shk --config malloc-trace -- ./mappings")
    #expect(recording.errors.contains("--series mappings --weight live-bytes"))
    let megabyte = 1 << 20
    let expected = [
      "leaks": 40 * megabyte, "churns": 0, "trims": 3 * megabyte, "starts_small": 0, "grows": 5 * megabyte,
      "fails_to_grow": 2 * megabyte, "maps_file": Int(getpagesize()), "allocates": 0,
    ]
    try work.run(
      "shark merge a.shk -o merged.shk; shark record -o window.shk --config malloc-trace --window 30s -- ./mappings")
    for file in ["a.shk", "merged.shk", "window.shk"] {
      let live = try work.stacks("--series mappings --weight live-bytes", of: file)
      #expect(expected.filter { live.count($0.key) != $0.value } == [:], "\(file)")
    }
    #expect(try work.stacks("--series mappings --weight bytes").count("churns") == 160 * megabyte)
    #expect(try work.stacks("--weight bytes").total == 8 * megabyte)
    #expect(try work.json("report a.shk --series mappings --by backing").groups.items.map(\.name.text).contains("file"))
  }
}
