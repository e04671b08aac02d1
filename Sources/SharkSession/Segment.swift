import SharkModel
import SharkSystem

/// A segment as it is being read: where its own IDs start in the session's tables.
struct Segment {
  let firstFrame: Int
  let firstStack: Int
  var frameCount = 0
  var stackCount = 0
  /// One more than the highest frame that a stack has used so far.
  var framesUsed = 0
  var strings: [String] = []
  /// For each string that a location has used as a file, its place in the session.
  var files: [Int: FileID] = [:]
  var libraries: [Library] = []
  var functions: [FunctionID] = []
}

/// The packed columns of a message, by field number. One that is missing reads as empty.
struct Columns {
  private var fields: [MessageField] = []

  init(_ payload: ByteReader) throws(MalformedData) {
    try payload.forEachField { fields.append($0) }
  }

  subscript(number: Int) -> ByteReader {
    all(number).first?.contents ?? ByteReader(UnsafeRawBufferPointer(start: nil, count: 0))
  }

  func number(_ number: Int) -> UInt64 { all(number).first?.unsigned ?? 0 }
  func all(_ number: Int) -> [MessageField] { fields.filter { $0.number == number } }
}

extension ByteReader {
  /// A varint that must be below `count`.
  @inline(__always) mutating func index(below count: Int) throws(MalformedData) -> Int {
    let value = try varint()
    guard value < UInt64(count) else { throw .danglingID }
    return Int(value)
  }
}

extension MalformedData {
  static let danglingID = MalformedData("an ID refers to nothing")
  static let tooManyEntries = MalformedData("a table has over \(Limits.tableEntries.grouped) entries")
}
