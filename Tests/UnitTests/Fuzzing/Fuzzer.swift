#if FUZZING
  import Glibc
  import SharkSystem

  @_silgen_name("LLVMFuzzerRunDriver")
  private func runDriver(
    _ count: UnsafeMutablePointer<Int32>, _ arguments: UnsafeMutableRawPointer,
    _ test: @convention(c) (UnsafePointer<UInt8>, Int) -> Int32
  ) -> Int32

  private let target = FuzzTarget.all.first { $0.name == Machine.environment("TARGET") }

  /// libFuzzer on the target that `TARGET` names. With none, it writes each target's seeds into a folder of that name.
  @main enum Fuzzer {
    static func main() throws {
      guard target != nil else { return try writeSeeds() }
      var (count, arguments) = (CommandLine.argc, CommandLine.unsafeArgv)
      exit(
        withUnsafeMutablePointer(to: &arguments) {
          runDriver(&count, $0) { start, count in
            guard let uses = target?.uses, case let bytes = Array(UnsafeBufferPointer(start: start, count: count))
            else { return -1 }
            try? uses[Int(Compression.checksum(bytes)) % uses.count](FuzzInput(bytes))
            return 0
          }
        })
    }

    private static func writeSeeds() throws {
      for target in FuzzTarget.all {
        try Files.createFolder(target.name)
        for (index, seed) in try target.seeds().enumerated() {
          try FileDescriptor(path: "\(target.name)/seed-\(index)", flags: O_WRONLY | O_CREAT | O_TRUNC).write(seed)
        }
      }
    }
  }
#endif
