import Glibc

/// Makes numbered products on several threads, and hands them out in order. It runs only a few ahead of its reader, so
/// the memory in use does not grow with their number.
package final class Prefetcher<Product: Sendable> {
  package typealias Producer = @Sendable (Int) throws(Failure) -> Product

  private let line: ProductionLine<Product>
  private var threads: [pthread_t] = []

  /// With under two `workers`, or where no thread can be started, the reader's own thread does the work.
  package init(count: Int, workers: Int, produce: @escaping Producer) {
    let workers = min(workers, count, sysconf(Int32(_SC_NPROCESSORS_ONLN)))
    line = ProductionLine(count: count, lead: workers + 1, produce: produce)
    guard workers > 1 else { return }
    threads = (0..<workers).compactMap { _ in Job(line.work).start() }
  }

  deinit {
    line.stop()
    for thread in threads { pthread_join(thread, nil) }
  }

  /// Nil after the last.
  package func next() throws(Failure) -> Product? { try line.take(isAlone: threads.isEmpty)?.get() }
}

private final class ProductionLine<Product: Sendable>: @unchecked Sendable {
  private let produce: Prefetcher<Product>.Producer
  /// How many products may be begun and not yet taken.
  private let lead: Int
  private let lock = UnsafeMutablePointer<pthread_mutex_t>.allocate(capacity: 1)
  private let changed = UnsafeMutablePointer<pthread_cond_t>.allocate(capacity: 1)
  private var count: Int
  private var begun = 0
  private var taken = 0
  private var finished: [Int: Result<Product, Failure>] = [:]

  init(count: Int, lead: Int, produce: @escaping Prefetcher<Product>.Producer) {
    self.count = count
    self.lead = lead
    self.produce = produce
    pthread_mutex_init(lock, nil)
    pthread_cond_init(changed, nil)
  }

  deinit {
    lock.deallocate()
    changed.deallocate()
  }

  func work() {
    pthread_mutex_lock(lock)
    defer { pthread_mutex_unlock(lock) }
    while begun < count {
      guard begun < taken + lead else {
        pthread_cond_wait(changed, lock)
        continue
      }
      let index = begun
      begun += 1
      pthread_mutex_unlock(lock)
      let product = make(index)
      pthread_mutex_lock(lock)
      finished[index] = product
      pthread_cond_broadcast(changed)
    }
  }

  func take(isAlone: Bool) -> Result<Product, Failure>? {
    pthread_mutex_lock(lock)
    defer { pthread_mutex_unlock(lock) }
    guard taken < count else { return nil }
    while !isAlone && finished[taken] == nil { pthread_cond_wait(changed, lock) }
    let product = isAlone ? make(taken) : finished.removeValue(forKey: taken)
    taken += 1
    pthread_cond_broadcast(changed)
    return product
  }

  func stop() {
    pthread_mutex_lock(lock)
    count = 0
    pthread_cond_broadcast(changed)
    pthread_mutex_unlock(lock)
  }

  private func make(_ index: Int) -> Result<Product, Failure> {
    Result { () throws(Failure) in try produce(index) }
  }
}

private final class Job {
  private let run: () -> Void

  private static let stackBytes = 1 << 20

  init(_ run: @escaping () -> Void) { self.run = run }

  func start() -> pthread_t? {
    var attributes = pthread_attr_t()
    pthread_attr_init(&attributes)
    defer { pthread_attr_destroy(&attributes) }
    pthread_attr_setstacksize(&attributes, Self.stackBytes)
    let job = Unmanaged.passRetained(self)
    var thread = pthread_t()
    let code = pthread_create(
      &thread, &attributes,
      { argument in
        if let argument { Unmanaged<Job>.fromOpaque(argument).takeRetainedValue().run() }
        return nil
      }, job.toOpaque())
    if code != 0 { job.release() }
    return code == 0 ? thread : nil
  }
}
