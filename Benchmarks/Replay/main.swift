// replay ROUNDS COMMAND…: records the command's samples, and replays them through the recorder as if 64 CPUs had each
// taken them. It prints a line for each trial: the cores, the samples, the seconds, and a digest of the stacks.
import CLinux
import Glibc
import SharkModel
import SharkSystem

do throws(Failure) {
  let arguments = CommandLine.arguments.dropFirst()
  guard let rounds = arguments.first.flatMap({ Int($0) }), arguments.count > 1 else {
    throw Failure("usage: replay ROUNDS COMMAND…")
  }
  let tape = try attempt("record the command") { () throws(SystemError) in try Tape(of: Array(arguments.dropFirst())) }
  let cpus = Placement.allowedCPUs.filter { $0 < UInt64.bitWidth }
  for _ in 0..<rounds {
    for cores in 1...2 {
      // The threads of a trial inherit this.
      var mask = cpus.prefix(cores).reduce(UInt64(0)) { $0 | 1 << UInt64($1) }
      _ = shark_set_affinity(0, &mask, MemoryLayout.size(ofValue: mask))
      let trial = try attempt("replay") { () throws(SystemError) in try Trial(of: tape) }
      print(cores, trial.sampleCount, Double(trial.time.count) / 1e9, trial.digest)
    }
  }
} catch {
  print(error)
  exit(1)
}
