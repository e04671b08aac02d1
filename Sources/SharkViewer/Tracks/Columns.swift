/// A stretch of time, cut into equal columns.
struct Columns {
  let times: Range<Int64>
  let count: Int

  var length: Double { Double(times.count) / Double(count) }
  func position(of time: Int64) -> Double { Double(time - times.lowerBound) / length }
  func index(of time: Int64) -> Int { Int(min(max(position(of: time), 0), Double(count - 1))) }
  func start(of index: Int) -> Int64 { times.lowerBound + Int64(Double(index) * length) }
}
