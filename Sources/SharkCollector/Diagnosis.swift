import Glibc
import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// What this machine and this user can record. It opens events as `record` would, and never enables them.
package struct Diagnosis {
  package let checks: [MachineCheck]

  package init() {
    Machine.raiseLimit(of: .openFiles)
    Machine.raiseLimit(of: .lockedMemory)
    var (timer, refusal): (Timer?, Failure?)
    do { timer = try Timer(period: .milliseconds(1)) } catch { refusal = error }
    let paranoia = Machine.setting("kernel/perf_event_paranoid").map(String.init) ?? "absent"
    let own =
      refusal.map(Self.withoutPerfEvents)
      ?? MachineCheck("Your own processes", .available, "kernel.perf_event_paranoid is \(paranoia).")
    checks = [
      Self.system, own, Self.ptraceSampler(isNeeded: timer == nil), Self.kernel(timer), Self.kernelNames,
      Self.allCPUs(timer), Self.capabilities,
      Self.lockedMemory(timer),
      Self.openFiles(timer), Self.sampleRate, Self.memoryAccess, Self.hardwareCounters(canSample: timer != nil),
      Self.tracefs(timer), Self.pythonFrames(timer),
      Self.container,
    ]
  }

  private static var system: MachineCheck {
    let host = Machine.host
    let version = host.kernel.split { !$0.isNumber }.prefix(2).compactMap { Int($0) }
    let isSupported = SampleFormat.native.canUnwind && !version.lexicographicallyPrecedes([5, 4])
    return MachineCheck(
      "System", isSupported ? .available : .missing,
      "Linux \(host.kernel) on \(host.architecture.name), \(host.cpuCount.counting("CPU")).",
      fix: "Recording needs Linux 5.4 or later on x86-64 or arm64.")
  }

  private static func withoutPerfEvents(_ refusal: Failure) -> MachineCheck {
    let name = "Your own processes"
    let fix = refusal.advice.joined(separator: " ")
    guard Refusal.ptraceOfCommand == nil, Refusal.harmOfPtrace == nil else {
      return MachineCheck(name, .missing, refusal.message, fix: fix)
    }
    return MachineCheck(
      name, .limited, "Time profiles and thread states work, by ptrace. Perf events do not: \(refusal.cause)", fix: fix)
  }

  private static func ptraceSampler(isNeeded: Bool) -> MachineCheck {
    let name = "--sampler ptrace"
    if let refusal = Refusal.ptraceOfCommand {
      return MachineCheck(name, .missing, refusal.message, fix: refusal.advice.joined(separator: " "))
    }
    if let harm = Refusal.harmOfPtrace {
      return MachineCheck(name, .limited, "It is used only when asked for. " + harm, fix: "Prefer perf events.")
    }
    let role = isNeeded ? "It is the default for a command." : "It stands in for perf events where they are denied."
    guard let scope = Machine.setting("kernel/yama/ptrace_scope"), scope > 0, !Refusal.mayTraceAny else {
      return MachineCheck(name, .available, "It can sample a command, and attach. " + role)
    }
    return MachineCheck(
      name, .limited, "It can sample a command, but not attach: kernel.yama.ptrace_scope is \(scope). " + role,
      fix: Refusal.yama(scope, start: "").advice[0])
  }

  private static func kernel(_ timer: Timer?) -> MachineCheck {
    guard let timer else {
      return MachineCheck(
        "Time in the kernel", .missing, "Without perf events, it goes to the calling function, with no kernel stacks.",
        fix: "Allow perf events, and run as root.")
    }
    return timer.includesKernel
      ? MachineCheck("Time in the kernel", .available, "It is sampled, with the kernel's stacks.")
      : MachineCheck(
        "Time in the kernel", .missing, "It is not sampled, and shows as unseen.",
        fix: "Run with sudo, or: sudo sysctl kernel.perf_event_paranoid=1")
  }

  private static var kernelNames: MachineCheck {
    let lines = Files.text(at: "/proc/kallsyms", limit: 1 << 16)?.split(separator: "\n") ?? []
    // Without CAP_SYSLOG, the kernel shows addresses only where both sysctls allow it.
    let fix =
      Machine.isRoot
      ? "sudo sysctl kernel.kptr_restrict=1"
      : "Run with sudo, or: sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1"
    return lines.contains { $0.hasPrefix("f") }
      ? MachineCheck("Kernel names", .available, "/proc/kallsyms shows addresses.")
      : MachineCheck("Kernel names", .missing, "/proc/kallsyms hides its addresses.", fix: fix)
  }

  private static func allCPUs(_ timer: Timer?) -> MachineCheck {
    let name = "--all, --cgroup, --per-cpu"
    do {
      _ = try PerfEvent(
        (timer?.attributes ?? .cpuTime).disabled(inherited: false), on: .everything, cpu: Machine.onlineCPUs[0])
      return MachineCheck(name, .available, "CPU-wide events are allowed.")
    } catch {
      let refusal = Refusal.explain(error, subject: timer == nil && Refusal.isFiltered ? .shark : .cpus)
      return MachineCheck(name, .missing, refusal.message, fix: refusal.advice.joined(separator: " "))
    }
  }

  private static var capabilities: MachineCheck {
    let mask = LiveProcess.current.status("CapEff").flatMap { UInt64($0, radix: 16) } ?? 0
    let known: [(bit: UInt64, name: String)] = [
      (38, "CAP_PERFMON"), (21, "CAP_SYS_ADMIN"), (19, "CAP_SYS_PTRACE"), (14, "CAP_IPC_LOCK"), (34, "CAP_SYSLOG"),
    ]
    let held = known.filter { mask >> $0.bit & 1 != 0 }.map(\.name)
    let fix =
      Machine.isRoot
      ? "Start the container with: --cap-add \(Refusal.capability) --cap-add SYS_PTRACE" : "Run with sudo."
    return MachineCheck(
      "Other users' processes", held.contains("CAP_SYS_PTRACE") ? .available : .missing,
      "Capabilities: \(held.isEmpty ? "none that matter" : held.joined(separator: ", ")).", fix: fix)
  }

  private static func circumstances(_ timer: Timer?) -> EventLayout.Circumstances {
    EventLayout.Circumstances(cpuCount: Machine.onlineCPUs.count, mayWatchCPUs: timer?.mayWatchCPUs == true)
  }

  private static func lockedMemory(_ timer: Timer?) -> MachineCheck {
    guard let timer else {
      return MachineCheck("Locked memory", .unknown, "It cannot be tried until perf events are allowed.")
    }
    do {
      let plan = KernelPlan(.samples(events: [], rate: nil), SamplingOptions())
      let given = circumstances(timer)
      let layout = EventLayout(for: given)
      let rings = try RingSet(plan, timer: timer, layout: layout, keepsAccounts: layout.keepsAccounts(given))
      let detail =
        "Rings of \(WeightUnit.bytes.describe(Int64(rings[.samples, rings.cpus[0]]?.size ?? 0))) a CPU; a sample copies \(rings.stackBytes.grouped) bytes of stack."
      let fix = "Run with sudo, or: sudo sysctl kernel.perf_event_mlock_kb=5120"
      return MachineCheck(
        "Locked memory", rings.stackBytes == SamplingOptions.largestStackCopy ? .available : .limited, detail, fix: fix
      )
    } catch {
      return MachineCheck("Locked memory", .missing, error.message, fix: error.advice.joined(separator: " "))
    }
  }

  private static func openFiles(_ timer: Timer?) -> MachineCheck {
    let limit = Machine.limit(of: .openFiles)
    let given = circumstances(timer)
    let layout = given.mayWatchCPUs ? .timersPerCPU : EventLayout(for: given)
    let threads =
      max(0, limit - EventLayout.otherDescriptors) / (layout.descriptorCount(given) - EventLayout.otherDescriptors)
    let detail = "The limit of \(limit.grouped) allows attaching to about \(threads.counting("thread"))."
    return MachineCheck(
      "Open files", threads >= 500 ? .available : .limited, detail, fix: "sudo prlimit --pid $$ --nofile=1048576")
  }

  private static var sampleRate: MachineCheck {
    let shortest = Machine.shortestInterval
    let fix = "sudo sysctl kernel.perf_event_max_sample_rate=100000"
    return MachineCheck(
      "Sampling rate", shortest <= .milliseconds(1) ? .available : .limited, "The shortest interval is \(shortest).",
      fix: fix)
  }

  private static var memoryAccess: MachineCheck {
    let scope = Machine.setting("kernel/yama/ptrace_scope") ?? 0
    guard scope == 0 || (Machine.isRoot && scope < 3) else {
      let detail =
        "kernel.yama.ptrace_scope is \(scope), so joins cannot be checked, nor blocked stacks read, in the memory of \(scope == 1 ? "an attached" : "any") process."
      return MachineCheck(
        "Checking joins", .limited, detail,
        fix: scope == 3
          ? "Only a reboot lowers it from 3." : "Run with sudo, or: sudo sysctl kernel.yama.ptrace_scope=0")
    }
    return MachineCheck("Checking joins", .available, "A target's memory can be read.")
  }

  private static func hardwareCounters(canSample: Bool) -> MachineCheck {
    guard canSample else {
      return MachineCheck("Hardware counters", .unknown, "They cannot be tried until perf events are allowed.")
    }
    guard Machine.hasHardwareCounters else {
      return MachineCheck(
        "Hardware counters", .missing, "This machine has none. A time profile does not need them.",
        fix: "In a virtual machine, turn on the PMU, as with: qemu -cpu host,pmu=on")
    }
    return MachineCheck("Hardware counters", .available, "Cycles can be counted.")
  }

  private static func tracefs(_ timer: Timer?) -> MachineCheck {
    guard let timer else {
      return MachineCheck("tracefs", .unknown, "It cannot be tried until perf events are allowed.")
    }
    guard case .failure(let error) = ProbeSet.tracefs(timer: timer) else {
      return MachineCheck("tracefs", .available, "Tracepoints can be recorded, so system-trace works.")
    }
    let refusal = Refusal.systemTrace(error)
    return MachineCheck("tracefs", .missing, refusal.message, fix: refusal.advice[0])
  }

  private static func pythonFrames(_ timer: Timer?) -> MachineCheck {
    let name = "Python frames"
    guard let timer else {
      return Refusal.ptraceOfCommand == nil
        ? MachineCheck(
          name, .available, "The ptrace sampler reads them, and Swift's tasks, while the thread is stopped.")
        : MachineCheck(name, .unknown, "They cannot be tried until sampling is allowed.")
    }
    guard case .failure(let failure) = KernelWalker.load(for: timer, isFlooded: false) else {
      return MachineCheck(
        name, .available,
        "A BPF program reads them, and Swift's tasks, as each sample is taken."
      )
    }
    return MachineCheck(
      name, .limited,
      "They and Swift's tasks are read by preempting the thread, and not by a BPF program: \(failure.message)",
      fix: failure.advice.first ?? "Run with sudo, on Linux 5.17 or later with BTF.")
  }

  private static var container: MachineCheck {
    let process = LiveProcess.current
    let cgroup = try? Cgroup(of: .current)
    var limits: [(what: String, fix: String)] = []
    if !process.isInFirstPIDNamespace {
      limits.append(("processes outside this PID namespace cannot be named or attached to", "--pid=host"))
    }
    if let quota = cgroup?.setting("cpu.max")?.split(separator: " ").compactMap({ Double($0) }), quota.count == 2 {
      limits.append(("a quota of \((quota[0] / quota[1]).fixed(2)) CPUs can stall the recorder", "--cpus=0"))
    }
    if let bytes = cgroup?.setting("memory.max").flatMap({ Int64($0) }) {
      limits.append(("memory is limited to \(WeightUnit.bytes.describe(bytes))", "--memory=0"))
    }
    let filter = process.status("Seccomp") == "2" ? " A seccomp filter is in force." : ""
    guard !limits.isEmpty else {
      return MachineCheck("Container limits", .available, "No PID namespace, CPU quota or memory limit." + filter)
    }
    return MachineCheck(
      "Container limits", .limited, limits.map(\.what).joined(separator: "; ") + "." + filter,
      fix: "Start the container with: " + limits.map(\.fix).joined(separator: " "))
  }
}

extension Machine {
  /// Whether cycles can be counted here. Many virtual machines have no counters.
  package static var hasHardwareCounters: Bool {
    (try? PerfEvent(EventAttributes.cycles.disabled(inherited: false), on: .thread(0), cpu: nil)) != nil
  }
}
