import SharkModel
import SharkPerf
import SharkUnwind
import Testing

@testable import SharkConvert

@Suite struct PreciseLeafTests {
  /// A function has a hundred addresses, and only the one at 200 has a direct call: at 210, to that at 400.
  private struct Code: CallGraph {
    func isInOneFunction(_ first: RuntimeAddress, _ second: RuntimeAddress) -> Bool {
      first.value / 100 == second.value / 100
    }

    func recentCall(before address: RuntimeAddress, to callee: RuntimeAddress) -> RuntimeAddress? {
      (211..<300).contains(address.value) && callee.value / 100 == 4 ? RuntimeAddress(210) : nil
    }
  }

  @Test(
    arguments: [
      (301, [301, 250, 150]), (240, [240, 150]), (420, [420, 210, 150]), (520, [520]),
    ] as [(UInt64, [UInt64])])
  func anEventGetsTheCallersOfItsOwnMoment(precise: UInt64, expected: [UInt64]) {
    let frames = [305, 250, 150].map { UnwoundFrame(address: RuntimeAddress($0), stackPointer: 8) }
    let stack = UnwoundStack(frames: frames, isWhole: true, spaceVersion: 0).ending(
      at: RuntimeAddress(precise), in: Code())
    #expect(stack.frames.map(\.address.value) == expected && stack.isWhole == (expected.last == 150))
  }

  @Test(arguments: [(305, false), (420, false), (420, true)] as [(UInt64, Bool)])
  func unwindingStartsAtTheInterrupt(counter: UInt64, isInKernel: Bool) {
    let format = SampleFormat(.amd64)
    let values = [UInt64](repeating: counter, count: format.registerMask.nonzeroBitCount)
    let chain: [UInt64] = [305, 251]
    values.withUnsafeBytes { registers in
      chain.withUnsafeBufferPointer { chain in
        var sample = PerfSample()
        sample.registers = registers
        sample.registerMask = format.registerMask
        sample.userChain = chain
        sample.isInKernel = isInKernel
        let raw = format.sample(from: sample)
        #expect(raw.programCounter == (isInKernel ? counter : 305))
        #expect(raw.preciseAddress?.value == (counter == 305 || isInKernel ? nil : counter))
      }
    }
  }
}
