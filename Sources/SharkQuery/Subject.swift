import SharkAnalysis
import SharkModel

/// A session under a query, with what its tables share. Its stacks are mined when they are first asked for.
final class Subject {
  let session: Session
  let query: Query
  let selector: Selector
  private(set) var warnings: [Failure] = []
  private var catalog: StackCatalog?
  private var allocations: Series?

  private static let mostWarnings = 10

  init(_ session: Session, _ query: Query) throws(Failure) {
    self.session = session
    self.query = query
    selector = try Selector(query.scope, in: session)
  }

  func stacks() throws(Failure) -> StackCatalog {
    if let catalog { return catalog }
    let stacks = try StackCatalog(session, query)
    catalog = stacks
    warnings += stacks.warnings
    return stacks
  }

  /// The series with the query's weight, where that is worked out from the others.
  func weighted(_ series: Series) throws(Failure) -> Series {
    guard series.isAllocations else { return series }
    let weighted = if let allocations { allocations } else { try series.addingHeapWeight(of: query, in: session) }
    allocations = weighted
    return weighted
  }

  func warn(_ message: String) {
    if warnings.count < Self.mostWarnings && !warnings.contains(Failure(message)) { warnings.append(Failure(message)) }
  }
}
