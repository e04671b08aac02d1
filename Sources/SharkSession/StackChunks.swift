import SharkModel
import SharkSystem

/// A `FRAM` chunk: the segment's next frames.
enum FrameChunk {
  static func encode(_ frames: ArraySlice<Frame>) -> [UInt8] {
    var message = MessageWriter()
    let code = frames.filter { $0.kind == .code }
    message.putPacked(1, frames) { UInt64($0.kind.rawValue) }
    message.putPacked(2, code) { UInt64($0.image.rawValue) }
    message.putPacked(3, code) { $0.address.value }
    message.putPacked(4, frames.filter { $0.kind == .cut }) { UInt64($0.cause.rawValue) }
    message.putPacked(5, frames.filter { $0.kind == .generated }) { $0.address.value }
    if code.contains(where: { $0.role != .plain }) { message.putPacked(6, code) { UInt64($0.role.rawValue) } }
    return message.bytes
  }

  static func decode(_ payload: ByteReader, into session: inout Session, _ segment: inout Segment) throws(MalformedData)
  {
    let columns = try Columns(payload)
    var roles = columns[6]
    var (kinds, images, addresses) = (columns[1], columns[2], columns[3])
    var causes = columns[4]
    var generatedAddresses = columns[5]
    guard session.frames.count + kinds.remaining <= Limits.tableEntries else { throw .tooManyEntries }
    while !kinds.isAtEnd {
      // A kind from a later release has its name in a `NAME` chunk, like any other.
      var frame = Frame(Frame.Kind(rawValue: UInt8(clamping: try kinds.varint())) ?? .name)
      if frame.kind == .code {
        frame.image = ImageID(try images.index(below: session.images.count))
        frame.address = FileAddress(try addresses.varint())
        if !roles.isAtEnd { frame.role = Frame.Role(rawValue: UInt8(clamping: try roles.varint())) ?? .plain }
      } else if frame.kind == .generated {
        frame.address = FileAddress(try generatedAddresses.varint())
      } else if frame.kind == .cut && !causes.isAtEnd {
        frame = Frame(cutBy: Frame.Cause(rawValue: UInt8(clamping: try causes.varint())) ?? .unknown)
      }
      session.frames.append(frame)
      segment.frameCount += 1
    }
  }
}

/// A `STAK` chunk: the segment's next stack nodes. Most follow their parent, and many bring the next unused frame,
/// so both cases have the shortest code.
enum StackChunk {
  static func encode(_ nodes: ArraySlice<StackNode<Frame>>, firstID: Int, framesUsed: inout Int) -> [UInt8] {
    var message = MessageWriter()
    message.put(1, unsigned: nodes.count)
    message.putPacked(2, Array(zip(firstID..., nodes))) { id, node in
      node.parent.exists ? UInt64(id - node.parent.index) : 0
    }
    message.putPacked(3, nodes) { node in
      defer { framesUsed = max(framesUsed, node.label.index + 1) }
      return node.label.index == framesUsed ? 0 : UInt64(node.label.index + 1)
    }
    return message.bytes
  }

  static func decode(_ payload: ByteReader, into nodes: inout [StackNode<Frame>], _ segment: inout Segment)
    throws(MalformedData)
  {
    let columns = try Columns(payload)
    guard let count = Int(exactly: columns.number(1)), count <= columns[2].remaining else { throw .endsEarly }
    guard nodes.count + count <= Limits.tableEntries else { throw .tooManyEntries }
    var added = [StackNode<Frame>](repeating: StackNode(parent: .absent, label: .absent), count: count)
    var (parents, frames, framesUsed) = (columns[2], columns[3], segment.framesUsed)
    let (firstID, known, firstFrame, frameCount) = (
      nodes.count, segment.stackCount, segment.firstFrame, segment.frameCount
    )
    for row in 0..<count {
      let distance = try parents.index(below: known + row + 1)
      let code = try frames.index(below: frameCount + 1)
      let frame = code == 0 ? framesUsed : code - 1
      guard frame < frameCount else { throw .danglingID }
      framesUsed = max(framesUsed, frame + 1)
      added[row] = StackNode(
        parent: distance == 0 ? .absent : StackID(firstID + row - distance), label: FrameID(firstFrame + frame))
    }
    nodes += added
    segment.framesUsed = framesUsed
    segment.stackCount += count
  }
}

/// A `JOIN` chunk: parents for cut nodes.
enum JoinChunk {
  static func encode(_ joins: [Join]) -> [UInt8] {
    var message = MessageWriter()
    message.putPacked(1, joins) { UInt64($0.cut.rawValue) }
    message.putPacked(2, joins) { UInt64($0.parent.rawValue) }
    return message.bytes
  }

  static func decode(_ payload: ByteReader, _ session: Session, _ segment: Segment) throws(MalformedData) -> [Join] {
    let columns = try Columns(payload)
    var (cuts, parents) = (columns[1], columns[2])
    var joins: [Join] = []
    while !cuts.isAtEnd {
      let cut = StackID(segment.firstStack + (try cuts.index(below: segment.stackCount)))
      let parent = StackID(segment.firstStack + (try parents.index(below: segment.stackCount)))
      guard session.frames[session.stacks[cut].label].kind == .cut else {
        throw MalformedData("a join is not at a cut")
      }
      joins.append(Join(cut: cut, parent: parent))
    }
    return joins
  }
}
