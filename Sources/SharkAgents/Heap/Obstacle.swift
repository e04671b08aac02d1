import CHeapProtocol
import Glibc
import SharkCollector
import SharkSystem

/// Why some allocations are missing from a malloc trace.
enum Obstacle: Hashable {
  // The agent meets or foresees these. `protocol.h` explains them.
  case noDescriptor, fileSizeLimit, noSharedMemory, otherNetwork, notPreloaded, agentUnreadable
  case ringUnmapped, noRingLeft, recorderSilent, cutOff, jumpedOut
  case deepBound, ownNamespace

  // The recorder finds these.
  case neverGreeted, endedBeforeGreeting, unannouncedExec
  case recorderHasNoDescriptor
  case recorderCannotMap(reason: String)
  case unfilledSlots, overwritten

  /// Nil for no obstacle.
  init?(code: Int32) {
    switch code {
    case SHARK_HEAP_NO_OBSTACLE: return nil
    case SHARK_HEAP_NO_DESCRIPTOR: self = .noDescriptor
    case SHARK_HEAP_FILE_SIZE_LIMIT: self = .fileSizeLimit
    case SHARK_HEAP_NO_SHARED_MEMORY: self = .noSharedMemory
    case SHARK_HEAP_OTHER_NETWORK: self = .otherNetwork
    case SHARK_HEAP_NOT_PRELOADED: self = .notPreloaded
    case SHARK_HEAP_AGENT_UNREADABLE: self = .agentUnreadable
    case SHARK_HEAP_RING_UNMAPPED: self = .ringUnmapped
    case SHARK_HEAP_NO_RING_LEFT: self = .noRingLeft
    case SHARK_HEAP_RECORDER_SILENT: self = .recorderSilent
    case SHARK_HEAP_CUT_OFF: self = .cutOff
    case SHARK_HEAP_JUMPED_OUT: self = .jumpedOut
    default: self = .overwritten
    }
  }

  /// `subject` is a program or a library. For what a family counts, it is the family's first program.
  func warning(about subject: String) -> String {
    let untraced = "\(subject) could not be traced:"
    let child = "A child of \(subject) could not be traced:"
    let unseen = "so its allocations are unseen, and what it frees shows as live."
    return switch self {
    case .noDescriptor: "\(untraced) it started with fewer than two free descriptors. Raise its limit: ulimit -n"
    case .fileSizeLimit: "\(untraced) its limit on a file's size leaves no room for a ring. Raise it: ulimit -f"
    case .noSharedMemory: "\(untraced) it could not create or map shared memory. Check its sandbox, and ulimit -v."
    case .otherNetwork: "\(untraced) it was started in another network namespace. Run Shark inside that namespace."
    case .notPreloaded: "\(untraced) LD_PRELOAD or \(SHARK_HEAP_VARIABLE) was taken from it. Launch it directly."
    case .agentUnreadable: "\(untraced) its user or its root folder has no access to the agent. Launch it directly."
    case .ringUnmapped: "\(child) it could not map its ring. Check its sandbox, and ulimit -v."
    case .noRingLeft:
      "\(child) the limit on a file's size left no ring for it, and Shark was out of its reach. Raise it: ulimit -f"
    case .recorderSilent:
      "\(subject) or a child of it ran on untraced, after it had waited 10 s for Shark. Record it again."
    case .cutOff: "\(subject) or a child of it ran on untraced, after Shark had stopped reading its ring."
    case .jumpedOut:
      "A thread of \(subject) or of a child ran on untraced, after a signal handler had taken it out of the allocator."
    case .deepBound: "\(subject) was loaded with RTLD_DEEPBIND, \(unseen) Attach with --pid to see them."
    case .ownNamespace: "\(subject) was loaded with dlmopen, and has a C library of its own, \(unseen)"
    case .neverGreeted:
      "\(untraced) it is static, 32-bit or set-user-ID, may not use sockets, or ended before it began. "
        + MemoryGrowth.advice
    case .endedBeforeGreeting: "\(child) it was killed or stopped as it set up its ring."
    case .unannouncedExec:
      "\(untraced) it was started by a direct system call, and did not load the agent. " + MemoryGrowth.advice
    case .recorderHasNoDescriptor:
      "\(untraced) Shark had reached its limit on open files. Raise it: ulimit -n 65536"
    case .recorderCannotMap(let reason): "\(untraced) Shark could not map its ring: \(reason)."
    case .unfilledSlots:
      "\(subject) lost events: a thread was killed or held in the middle of the allocator."
    case .overwritten: "\(subject) lost events: it wrote over the memory that it shares with Shark."
    }
  }

  /// The recorder failed to take on a ring.
  init(_ error: SystemError) {
    self =
      error.code == EMFILE || error.code == ENFILE ? .recorderHasNoDescriptor : .recorderCannotMap(reason: error.reason)
  }
}
