// Starts tasks until there is a file `stop`, and prints how many. In each, `serve` awaits `work`.
import Glibc

@inline(never) func work(_ seed: UInt64) async -> UInt64 {
  await Task.yield()
  var value = seed
  for _ in 0..<1_000_000 { value = (value ^ (value >> 7)) &* 6_364_136_223_846_793_005 &+ 1 }
  return value
}

@inline(never) func serve(_ seed: UInt64) async -> UInt64 { await work(seed) &+ 1 }

@main struct Churn {
  static func main() async throws {
    var rounds = 0
    var value: UInt64 = 1
    while access("stop", F_OK) != 0 {
      value = await Task { [value] in await serve(value) }.value
      try await Task.sleep(for: .milliseconds(25))
      rounds += 1
    }
    print(rounds)
  }
}
