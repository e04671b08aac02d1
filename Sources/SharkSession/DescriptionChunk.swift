import SharkModel
import SharkSystem

/// A `DESC` chunk: new and changed hosts, runs, processes, threads, images, series and texts.
enum DescriptionChunk {
  /// The payloads for an update: none where nothing changed, and several where much did.
  static func encode(_ update: SessionUpdate) -> [[UInt8]] {
    var payloads: [[UInt8]] = []
    var message = MessageWriter()
    func put<Value: DescriptionEntry>(_ field: Int, _ entries: [(id: ID<Value>, value: Value)]) {
      for entry in entries {
        message.putMessage(field) {
          $0.put(1, unsigned: entry.id.rawValue)
          entry.value.encode(to: &$0)
        }
        guard message.bytes.count > 8 << 20 else { continue }
        payloads.append(message.bytes)
        message = MessageWriter()
      }
    }
    put(1, update.hosts)
    put(2, update.runs)
    put(3, update.processes)
    put(4, update.threads)
    put(5, update.images)
    put(6, update.series)
    put(7, update.texts)
    return message.bytes.isEmpty ? payloads : payloads + [message.bytes]
  }

  static func decode(_ payload: ByteReader, into session: inout Session) throws(MalformedData) {
    var reader = payload
    while let field = try reader.field() {
      switch field.number {
      case 1: try store(field, in: \.hosts, of: &session)
      case 2: try store(field, in: \.runs, of: &session)
      case 3: try store(field, in: \.processes, of: &session)
      case 4: try store(field, in: \.threads, of: &session)
      case 5: try store(field, in: \.images, of: &session)
      case 6: session.series.append(try StoredSeries(field).series(after: session.series))
      case 7: try store(field, in: \.texts, of: &session)
      default: break
      }
    }
  }

  private static func store<Value: Described>(
    _ entry: MessageField, in table: WritableKeyPath<Session, [Value]>, of session: inout Session
  )
    throws(MalformedData)
  {
    var (id, value) = (Int.max, Value.blank)
    var reader = entry.contents
    while let field = try reader.field() {
      if field.number == 1 { id = try field.integer() } else { try value.decode(field) }
    }
    let count = session[keyPath: table].count
    guard id <= count, value.fits(session, at: id) else { throw MalformedData("a description refers to nothing") }
    if id == count { session[keyPath: table].append(value) } else { session[keyPath: table][id] = value }
  }
}
