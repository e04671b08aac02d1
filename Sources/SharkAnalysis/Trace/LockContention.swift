import SharkModel

/// The locks that threads slept on, from the `futex` calls of a system trace.
package struct LockContention {
  /// A futex. `process` is absent for one that processes may share.
  package struct Place: Hashable {
    package let run: RunID
    package let process: ProcessID
    package fileprivate(set) var address: Int64
  }

  /// A function, with the stack under which it has the most.
  package struct Share {
    /// Nil where the calls have no stack.
    package let name: String?
    package let time: Int64
    package let stack: StackID
  }

  package struct Lock {
    package let place: Place
    package let use: FutexUse
    package fileprivate(set) var symbol: String?
    package fileprivate(set) var waits = Extremes()
    package fileprivate(set) var threads: Set<ThreadID> = []
    /// The heaviest first. Their stacks are those of the profile, and of `releases`.
    package fileprivate(set) var waiters: [Share] = []
    package fileprivate(set) var holders: [Share] = []
    package fileprivate(set) var blame: LockBlame
    fileprivate var timeByStack: [StackID: Int64] = [:]
  }

  private typealias Release = (time: Int64, stack: StackID)

  /// The longest wait first.
  package private(set) var locks: [Lock] = []
  /// The time in waits on futexes that are no locks, or not known to be.
  package private(set) var otherWaits: [FutexUse: Int64] = [:]
  package let waits: Profile
  /// Whatever the scope, since a holder need not be in it.
  package let releases: Profile
  private var uses: [Place: FutexUse] = [:]

  package static let needs = Needs(by: [.detail(.name)])
  private static let (address, operation, expected) = (
    DetailColumn.arguments[0], DetailColumn.arguments[1], DetailColumn.arguments[2]
  )
  /// The two futexes of a reader-writer lock are side by side, in glibc and in Rust.
  private static let wordSize: Int64 = 4
  /// The value of a mutex that has waiters.
  private static let contended: Int64 = 2

  /// `profile` is of system calls, summed as `needs` says.
  package init(_ profile: Profile) throws(Failure) {
    let texts = profile.session.texts
    let futex = Set(texts.indices.filter { texts[$0] == FutexOperation.call }.map(Int64.init))
    func calls(after steps: [MiningStep]) throws(Failure) -> Profile {
      var query = profile.query
      query.scope = Scope()
      query.steps = steps
      return try profile.answering(query, needs: Self.needs).restricted(to: futex, of: .detail(.name))
    }
    waits = profile.restricted(to: futex, of: .detail(.name))
    releases = try calls(after: profile.query.steps.filter { !$0.mayDropStacks })
    try findUses(in: profile.query.steps.isEmpty ? releases : try calls(after: []))
    let releasesByLock = try findReleases()
    let (waiters, holders) = (try OwnFunctions(of: waits), try OwnFunctions(of: releases))
    locks = try findWaits(releases: releasesByLock).map { found in
      var lock = found
      var held: [StackID: Int64] = [:]
      for (release, time) in zip(releasesByLock[lock.place] ?? [], lock.blame.byRelease) where time > 0 {
        held[release.stack, default: 0] &+= time
      }
      lock.holders = holders.shares(of: held)
      lock.waiters = waiters.shares(of: lock.timeByStack)
      return lock
    }.sorted { ($1.waits.sum, $0.place.address) < ($0.waits.sum, $1.place.address) }
  }

  /// Visits each call whose arguments are known.
  private func forEachCall(
    in profile: Profile, reading others: ColumnChoice,
    _ visitor: (_ batch: Profile) -> (Profile.Event, Place, FutexOperation) -> Void
  ) throws(Failure) {
    let session = profile.session
    try profile.stream().forEachBatch(of: others + ColumnChoice(details: [Self.address, Self.operation])) { batch in
      let (address, operation, visit) = (batch.detail(Self.address), batch.detail(Self.operation), visitor(batch))
      for event in batch.events {
        guard let address = address(event), let operation = operation(event).map(FutexOperation.init) else { continue }
        let process = session.threads[batch.thread(of: event)].process
        let place = Place(
          run: session.processes[process].run, process: operation.isPrivate ? process : .absent, address: address)
        visit(event, place, operation)
      }
    }
  }

  /// One wait that is known to be for a lock settles what its futex is.
  private mutating func findUses(in calls: Profile) throws(Failure) {
    var byStack: [StackID: FutexUse] = [:]
    var found: [Place: FutexUse] = [:]
    try forEachCall(in: calls, reading: ColumnChoice(details: [Self.expected])) { batch in
      let expected = batch.detail(Self.expected)
      return { event, place, operation in
        guard operation.waits, found[place]?.isLock != true else { return }
        var use =
          byStack[event.stack]
          ?? FutexUse(names: calls.tree.path(to: event.stack).reversed().lazy.map { calls.sites.function(at: $0).name })
        byStack[event.stack] = use
        // A C library with no symbols does not show that a condition variable is taking its mutex back.
        let retakesMutex = use == .condition && operation.isPlainWait && expected(event) == Self.contended
        if operation.takesLock || (retakesMutex && calls.isInUnnamedCode(event.stack)) { use = .mutex }
        if use != .unknown { found[place] = use }
      }
    }
    uses = found
  }

  /// Nil for a futex that is no lock.
  private func lock(at place: Place) -> Place? {
    guard let use = uses[place], use.isLock else { return nil }
    var before = place
    before.address &-= Self.wordSize
    return use == .readWriteLock && uses[before] == .readWriteLock ? before : place
  }

  private func findReleases() throws(Failure) -> [Place: [Release]] {
    var found: [Place: [Release]] = [:]
    try forEachCall(in: releases, reading: ColumnChoice(times: true)) { batch in
      { event, place, operation in
        guard operation.wakes, let lock = lock(at: place), let time = batch.time(of: event) else { return }
        found[lock, default: []].append((time.count, event.stack))
      }
    }
    return found.mapValues { $0.sorted { $0.time < $1.time } }
  }

  private mutating func findWaits(releases: [Place: [Release]]) throws(Failure) -> [Lock] {
    let symbol = DetailColumn.texts[0]
    var found: [Place: Lock] = [:]
    var others: [FutexUse: Int64] = [:]
    let columns = ColumnChoice.extents + ColumnChoice(weights: [.waitTime], details: [.result, .cut, symbol])
    try forEachCall(in: waits, reading: columns) { [self] batch in
      let (slept, result, isCut, name) = (
        batch.weight(.waitTime), batch.detail(.result), batch.detail(.cut), batch.text(symbol)
      )
      return { event, place, operation in
        guard operation.waits, slept(event) > 0, let times = batch.extent(of: event) else { return }
        let (start, end) = (times.lowerBound.count, times.upperBound.count)
        guard let key = lock(at: place) else {
          others[uses[place] ?? .unknown, default: 0] &+= end - start
          return
        }
        var own =
          found.removeValue(forKey: key)
          ?? Lock(place: key, use: uses[key] ?? .mutex, blame: LockBlame(releases: (releases[key] ?? []).map(\.time)))
        own.symbol = own.symbol ?? name(event)
        own.waits.add(end - start)
        own.threads.insert(batch.thread(of: event))
        own.timeByStack[event.stack, default: 0] &+= end - start
        own.blame.add(wait: start..<end, wasWoken: result(event) == 0 && isCut(event) != 1)
        found[key] = own
      }
    }
    otherWaits = others
    return Array(found.values)
  }
}

extension OwnFunctions {
  fileprivate func shares(of times: [StackID: Int64]) -> [LockContention.Share] {
    Dictionary(grouping: times.sorted { ($1.value, $0.key) < ($0.value, $1.key) }) { name(in: $0.key) }.map {
      LockContention.Share(name: $0, time: $1.reduce(0) { $0 &+ $1.value }, stack: $1[0].key)
    }.sorted { ($1.time, $0.stack) < ($0.time, $1.stack) }
  }
}

extension Profile {
  fileprivate func isInUnnamedCode(_ stack: StackID) -> Bool { sites.function(at: tree[stack].label).kind == .unnamed }
}
