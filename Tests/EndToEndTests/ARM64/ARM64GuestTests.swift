import Foundation
import Testing

/// Shark for arm64 records in the guest, and this machine's reads the sessions.
@Suite(
  .enabled(
    if: ProcessInfo.processInfo.environment["SHARK_TEST_ARM64"] != nil,
    "needs a build for arm64 and its guest, which 'make test-arm64' sets up"))
struct ARM64GuestTests {
  private let work: Workspace

  init() throws { work = try Workspace() }

  private func runInGuest(_ script: String, programs: [String], settings: String = "") throws {
    try work.run(settings + " " + guestCommand(script, programs: programs), timeout: 900)
  }

  /// Builds the programs, and returns the command that runs the script beside them.
  private func guestCommand(_ script: String, programs: [String]) throws -> String {
    for name in programs {
      // The heap agent needs the frame record of a function that signs its return address.
      let frames = name == "allocates_on_cue" ? " -fno-omit-frame-pointer" : ""
      try work.build(name, with: "aarch64-linux-gnu-gcc", "-mbranch-protection=standard" + frames)
    }
    try work.run(
      """
      mkdir sys; cp /usr/include/*/sys/sdt*.h sys; aarch64-linux-gnu-g++ -O2 -g -pthread -I. $P/probed.cpp -o probed
      aarch64-linux-gnu-strip "$SHARK_TEST_ARM64" -o shark
      """)
    let files =
      "shark probed \"${SHARK_TEST_ARM64%/*}\"/libshark-heap*.so $P/{frame_shapes.c,allocates_on_cue.c,spin.h}"
    return "'\(projectRoot)/Scripts/run-in-arm64-guest' $P/\(script) \(files) " + programs.joined(separator: " ")
  }

  private func view(_ file: String, _ flags: String) throws -> JSON {
    try work.json("report \(file).shk --view \(flags)")
  }

  @Test func profilesTracesAndProbes() throws {
    try runInGuest(
      "guest_arm64.sh", programs: ["shares", "frame_shapes", "manual", "calls", "pages", "allocates_on_cue"])
    try checkProfiles()
    try checkTraces()
    for file in ["attached", "static", "launched"] {
      #expect(try view(file, "heavy --weight count --focus main").row("churn")["self"].number == 500, "\(file)")
      #expect(try view(file, "heavy --weight live-bytes --focus main").total.number == 77_000, "\(file)")
    }
  }

  private func checkShares(of file: String) throws {
    let shares = try work.stacks("--focus main", of: file)
    for (name, share) in ["sixty": 0.6, "thirty": 0.3, "ten": 0.1] {
      #expect(isNear(shares.share(name), share, within: 0.03), "\(file): \(name)")
    }
  }

  private func checkProfiles() throws {
    try checkShares(of: "shares.shk")
    try checkShares(of: "ptrace.shk")
    let shapes = try work.stacks(of: "shapes.shk")
    for name in ["calls_leaf", "large_frame", "dynamic_frame"] { #expect(shapes.count("main", name, "leaf") > 0) }
    #expect(shapes.count("main", "awaits_signal", "interrupted_leaf", "__kernel_rt_sigreturn", "handler", "leaf") > 0)
    #expect(shapes.count("main", "through_vdso") > 0 && shapes.count("in_fiber", "leaf") > 0)
    for file in ["shapes", "gcc", "python", "python-user"] {
      #expect(try work.json("info \(file).shk").quality.complete.number >= 0.99, "\(file)")
    }
    #expect(try work.stacks("--charge-interpreter", of: "python.shk").count("<module>", "spin", "dumps") > 20)
  }

  private func checkTraces() throws {
    for file in ["states", "states-user"] {
      #expect(try view(file, "signposts").row("request").count.number == 50, "\(file)")
      #expect(try work.stacks("--state blocked", of: file + ".shk").count("main") > 0, "\(file)")
    }
    #expect(try view("calls", "syscalls").row("getppid").count.number == 12_345)
    #expect(try view("calls", "files").row("/nonexistent/file").errors.number == 77)
    #expect(try view("pages", "faults --only touch").row("anonymous").count.number == 3000)
    let counts: [String: Double] = [
      "handle": 200, "fibonacci": 177, "hands_over": 10, "hands_to_library": 10, "hands_to_pointer": 10, "throws": 10,
      "jumps": 3, "in_thread": 40, "begin": 10,
    ]
    let probed = try view("probed", "signposts").rows.items
    #expect(Dictionary(uniqueKeysWithValues: probed.map { ($0.name.text, $0.count.number) }) == counts)
    #expect(probed.allSatisfy { $0.unfinished.number == 0 })
  }

  @Test func hardwareCounters() throws {
    try runInGuest("guest_arm64_counters.sh", programs: ["known_instructions"], settings: "GUEST_CPUS=1 GUEST_STEADY=1")
    let counted = try view("counted", "totals").rows[0].total.number
    let line = try #require(try work.read("perf.txt").split(separator: "\n").last)
    let byPerf = try #require(Double(line.prefix { $0 != "," }))
    #expect(isNear(counted / 400e6, 1, within: 0.001) && isNear(counted / byPerf, 1, within: 0.001))
    #expect(try work.stacks(of: "cycles.shk").share("main") > 0.9)
    #expect(try work.run("shark report capped.shk").output.contains("longer --period"))
    #expect(try isNear(view("ipc", "totals").row("ipc").total.number, 1, within: 0.05))
    let multiplexed = try view("multiplexed", "totals").rows.items
    #expect(multiplexed.count == 5 && multiplexed.contains { $0.ran.number < 0.9 })
    let estimates = multiplexed.map(\.total.number)
    #expect(estimates.allSatisfy { isNear($0 / 4000e6, 1, within: 0.01) }, "\(estimates)")
  }

  @Test func thePtraceSamplerDisturbsNothingAndSeesWaits() throws {
    try runInGuest(
      "guest_arm64_ptrace.sh", programs: ["undisturbed", "waits"], settings: "GUEST_CPUS=1 GUEST_STEADY=1")
    for job in ["transfers", "signals", "wakes"] {
      #expect(try work.read(job + ".txt") == "0\n", "\(job)")
      #expect(try work.stacks(of: job + ".shk").total > 100, "\(job)")
    }
    let rested = Double(try work.stacks("--state blocked", of: "states.shk").count("main", "serve", "rest"))
    #expect(try isNear(rested / JSON(work.read("wall.json")).rested.number, 1, within: 0.05))
  }

  @Test func aHostOfTheOtherArchitecture() throws {
    let guest = try guestCommand("guest_arm64_sshd.sh", programs: ["shares"])
    try work.run(
      """
      . $P/ssh_client.sh
      echo 'User root' >>ssh_config
      GUEST_PORT=$port \(guest) host_key user_key.pub &
      await "$SHARK_SSH one true"
      shark record --host one -o a.shk -- shares
      $SHARK_SSH one touch /work/done
      wait
      """, timeout: 600)
    try checkShares(of: "a.shk")
    #expect(try work.run("shark annotate a.shk sixty --asm --symbols .").output.contains("b.ne"))
  }
}
