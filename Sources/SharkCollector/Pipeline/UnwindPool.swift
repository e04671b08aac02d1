import SharkConvert
import SharkModel
import SharkSystem
import Synchronization

/// Holds raw samples, which any thread may read.
package protocol SampleStore: AnyObject, Sendable {
  /// It points into the store.
  func sample(at index: Int) -> RawSample?
}

/// Unwinds samples on several threads, ahead of their turn, and gives the results back in the order of the samples. The
/// thread that takes them also unwinds whenever it would otherwise wait.
package final class UnwindPool {
  private struct Job {
    let store: any SampleStore
    let index: Int
    let space: AddressSpace
  }

  /// One thread at a time has it: the owner, then whoever takes it from the queue, and once it is done the owner again.
  private final class Batch: @unchecked Sendable {
    var jobs: [Job] = []
    var results: [UnwoundStack?] = []
    let isDone = Atomic(false)

    func run(with unwinder: SampleUnwinder) {
      results = jobs.map { job in job.store.sample(at: job.index).map { unwinder.unwind($0, in: job.space) } }
      jobs = []
      isDone.store(true, ordering: .releasing)
    }
  }

  private final class Queue: Sendable {
    let waiting = Mutex<ArraySlice<Batch>>([])
    let added = Semaphore()
    let finished = Semaphore()
    let isClosed = Atomic(false)

    func take() -> Batch? { waiting.withLock { $0.popFirst() } }
  }

  package let workerCount: Int
  private let queue = Queue()
  private let ownUnwinder = SampleUnwinder()
  private var filling = Batch()
  private var submitted: ArraySlice<Batch> = []
  /// How many results of the first of those have been taken.
  private var takenCount = 0

  private static let batchSize = 32
  /// Past this many, the one thread that interns is what limits the rate.
  private static let mostWorkers = 8

  /// One for each CPU that Shark may use, beside the caller's own.
  package static var usefulWorkerCount: Int { min(mostWorkers, Placement.allowedCPUs.count - 1) }

  package init(workerCount: Int) throws(SystemError) {
    self.workerCount = workerCount
    for _ in 0..<max(0, workerCount) {
      _ = try WorkerThread(name: "shark-unwind") { [queue] in
        let unwinder = SampleUnwinder()
        while !queue.isClosed.load(ordering: .acquiring) {
          queue.added.wait()
          guard let batch = queue.take() else { continue }
          batch.run(with: unwinder)
          queue.finished.signal()
        }
      }
    }
  }

  deinit {
    queue.isClosed.store(true, ordering: .releasing)
    for _ in 0..<max(0, workerCount) { queue.added.signal() }
  }

  func add(sampleAt index: Int, of store: any SampleStore, in space: AddressSpace) {
    filling.jobs.append(Job(store: store, index: index, space: space))
    if filling.jobs.count == Self.batchSize { submit() }
  }

  /// Starts on all that has been added.
  func submit() {
    guard !filling.jobs.isEmpty else { return }
    let batch = exchange(&filling, with: Batch())
    submitted.append(batch)
    queue.waiting.withLock { $0.append(batch) }
    queue.added.signal()
  }

  /// The result of the earliest sample that was submitted and has not been taken.
  func takeNext() -> UnwoundStack? {
    guard let batch = submitted.first else { return nil }
    while !batch.isDone.load(ordering: .acquiring) {
      if let other = queue.take() { other.run(with: ownUnwinder) } else { queue.finished.wait() }
    }
    let result = batch.results[takenCount].take()
    takenCount += 1
    if takenCount == batch.results.count {
      submitted = submitted.count == 1 ? [] : submitted.dropFirst()
      takenCount = 0
    }
    return result
  }
}
