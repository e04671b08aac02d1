// Works on a Dispatch queue, in a resumed async function, and in two functions that the linker can fold into one.
import Dispatch
import Glibc

@inline(__always) func spin() {
  var now = timespec()
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now)
  let end = now.tv_sec * 1_000_000_000 + now.tv_nsec + 200_000_000
  while now.tv_sec * 1_000_000_000 + now.tv_nsec < end {
    var value = now.tv_nsec
    for round in 0..<100_000 { value = value &* 6_364_136_223_846_793_005 &+ round }
    clock_gettime(value == 1 ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID, &now)
  }
}

struct Parser {
  @inline(never) func calculate(_ count: Int) { for _ in 0..<count { spin() } }
}

@inline(never) func twinOne() { spin() }
@inline(never) func twinTwo() { spin() }

@inline(never) func resumed() async {
  await Task.yield()
  spin()
}

func onQueue() {
  let done = DispatchSemaphore(value: 0)
  DispatchQueue.global().async {
    Parser().calculate(Int(CommandLine.argc))
    done.signal()
  }
  done.wait()
}

onQueue()
twinOne()
twinTwo()
await resumed()
