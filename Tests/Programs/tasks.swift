// Swift's kinds of async call, one after another. Each leaf has only one chain of callers.
import Glibc

nonisolated(unsafe) var sink = 0
nonisolated(unsafe) var block: UnsafeMutableRawPointer?
/// An emulated recorder takes a second to find the runtime.
let slowness = getenv("SHARK_TEST_EMULATED") == nil ? 1 : 8
let milliseconds = Int(CommandLine.arguments.dropFirst().first ?? "") ?? 100 * slowness

func cpuTime() -> Int {
  var time = timespec()
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time)
  return time.tv_sec * 1_000_000_000 + time.tv_nsec
}

@inline(never) func allocate() {
  block = malloc(1000)
}

/// `mark` keeps the leaves' code apart, and is the number of blocks that one allocates.
@inline(__always) func spin(_ mark: Int, times: Int = 1) {
  for _ in 0..<mark { allocate() }
  let end = cpuTime() + times * milliseconds * 1_000_000
  while cpuTime() < end {
    var value = sink
    for round in 0..<50_000 { value = value &* 6_364_136_223_846_793_005 &+ (round ^ mark) }
    sink = value
  }
}

@inline(never) func leafOfLet() { spin(11) }
@inline(never) func leafOfBusyLet() { spin(12) }
@inline(never) func leafOfBusyParent() { spin(13, times: 2) }
@inline(never) func leafOfSmall() { spin(14) }
@inline(never) func leafOfLarge() { spin(15, times: 3) }
@inline(never) func leafOfGrandchild() { spin(16) }
@inline(never) func leafOfActor() { spin(17) }
@inline(never) func leafOfRecursion() { spin(18) }
@inline(never) func leafOfGeneric() { spin(19) }
@inline(never) func leafOfDetached() { spin(20) }
@inline(never) func leafOfMainActor() { spin(21) }
@inline(never) func leafOfAbyss() { spin(22) }
@inline(never) func leafOfSleeper() { sink += Int(usleep(UInt32(milliseconds) * 1000)) + 1 }

/// After an `await`, so that it is no tail call.
@inline(__always) func keepFrame() { sink &+= 1 }

@inline(never) func pause() async {
  await Task.yield()
  keepFrame()
}

@inline(never) func letChild() async { leafOfLet() }

@inline(never) func letParent() async {
  async let child: Void = letChild()
  await pause()
  await child
  keepFrame()
}

@inline(never) func busyChild() async { leafOfBusyLet() }

@inline(never) func busyParent() async {
  async let child: Void = busyChild()
  leafOfBusyParent()
  await child
  keepFrame()
}

@inline(never) func grandchild() async { leafOfGrandchild() }

@inline(never) func small() async {
  leafOfSmall()
  async let child: Void = grandchild()
  await child
  keepFrame()
}

@inline(never) func large() async throws {
  try await Task.sleep(nanoseconds: 1000)
  leafOfLarge()
}

@inline(never) func groupParent() async throws {
  try await withThrowingTaskGroup(of: Void.self) { group in
    group.addTask(name: "small one") { await small() }
    group.addTask(name: "large <1>") { try await large() }
    try await group.waitForAll()
  }
  keepFrame()
}

actor Store {
  @inline(never) func update() async {
    await pause()
    leafOfActor()
  }
}

@inline(never) func client(of store: Store) async {
  await store.update()
  keepFrame()
}

/// Its contexts fill several slabs.
@inline(never) func recurse(_ depth: Int) async {
  if depth > 1 { await recurse(depth - 1) } else { leafOfRecursion() }
  keepFrame()
}

@inline(never) func plunge(_ depth: Int) async {
  if depth > 1 { await plunge(depth - 1) } else { leafOfAbyss() }
  keepFrame()
}

@inline(never) func makeSlowly<Value>(_ value: Value) -> Value {
  leafOfGeneric()
  return value
}

/// Its temporary is not written while the leaf runs, so that still holds what was there before.
@inline(never) @_semantics("optimize.sil.specialize.generic.never")
func generic<Value>(_ value: Value) async -> Value {
  let made = makeSlowly(value)
  await pause()
  return made
}

@inline(never) func genericCaller() async {
  sink &+= await generic((1, 2, 3, 4)).1
}

@inline(never) func ping() async { keepFrame() }
@inline(never) func pong() async { sink &+= 2 }

@inline(never) func viaPing() async {
  await ping()
  sink &+= 3
}

@inline(never) func viaPong() async {
  await pong()
  sink &+= 4
}

/// All its time goes to calls and returns, much of it in the runtime.
@inline(never) func rally() async {
  let end = clock() + 3 * milliseconds * 1000
  while clock() < end {
    for _ in 0..<2000 {
      await viaPing()
      await viaPong()
    }
  }
}

@inline(never) func sleeper() async { leafOfSleeper() }
@inline(never) func detached() async { leafOfDetached() }
@inline(never) @MainActor func onMain() async { leafOfMainActor() }

enum Scope {
  @TaskLocal static var request = 0
}

@inline(never) func everything() async throws {
  await letParent()
  await busyParent()
  try await groupParent()
  await Scope.$request.withValue(1) { await client(of: Store()) }
  await recurse(100)
  await plunge(2000)
  await genericCaller()
  await rally()
  await sleeper()
  await Task.detached(name: "loner") { await detached() }.value
  await onMain()
  keepFrame()
}

@main struct Main {
  static func main() async throws {
    try await everything()
    keepFrame()
  }
}
