import Testing

@testable import SharkBinary

@Suite struct PackageIndexTests {
  @Test func aDamagedPackageIndexIsRefusedOrRead() throws {
    let header: [UInt32] = [5, 2, 1, 2]
    let rows: [[UInt32]] = [header, [0, 0, 7, 0], [0, 1], [1, 3], [100, 200], [10, 20]]
    let whole = Array(rows.joined())
    let parts = try whole.withUnsafeBytes { try PackageIndex($0) }.units[7]
    #expect(parts?.map(\.section) == ["info", "abbrev"] && parts?.map(\.range) == [100..<110, 200..<220])
    var generator = SeededGenerator(state: 19)
    for _ in 0..<2000 {
      var damaged = whole
      damaged[Int.random(in: whole.indices, using: &generator)] =
        UInt32.max >> UInt32.random(in: 0...32, using: &generator)
      #expect(damaged.withUnsafeBytes { try? PackageIndex($0) }?.units.count ?? 0 <= 2)
    }
  }
}
