import CPythonWalker

/// A Python frame, or the place where the native evaluator was entered. `shark_python.h` describes it.
package typealias PythonLink = shark_python_link

extension shark_python_link {
  package var isFrame: Bool { kind != SHARK_PYTHON_ENTRY }
  package var isEntry: Bool { kind != SHARK_PYTHON_FRAME }
}

/// What a walk found.
package struct PythonChain: Sendable {
  /// From the innermost.
  package var links: [PythonLink] = []
  /// The code objects that were new to the walker, by their identities.
  package var newCode: [UInt64: PythonCode] = [:]

  package init() {}
}

/// Runs the walker of `Runtimes/python` on memory that stands still.
package final class PythonWalker {
  private let memory: any TargetMemory
  private var described: Set<UInt64> = []
  private var chain = PythonChain()
  private var hasMalformedCode = false

  /// Past this many, it forgets them, and describes those in use again.
  private static let mostDescribed = 1 << 16

  package init(_ memory: any TargetMemory) { self.memory = memory }

  /// Nil where the chain is broken. `tid` is the thread's ID in its own namespace, and `salt` goes into each identity.
  /// `state` is where the thread's state was last found, or zero.
  package func walk(_ interpreter: shark_python_interpreter, tid: Int32, salt: UInt64, state: inout UInt64)
    -> PythonChain?
  {
    chain = PythonChain()
    hasMalformedCode = false
    var interpreter = interpreter
    var feed = Self.feed
    feed.context = Unmanaged.passUnretained(self).toOpaque()
    let isWhole = shark_python_walk(&feed, &interpreter, UInt32(bitPattern: tid), salt, &state)
    return isWhole && !hasMalformedCode ? chain : nil
  }

  /// Says that the chain was true, and that its code has been passed on.
  package func noteUse(of chain: PythonChain) {
    if described.count > Self.mostDescribed { described = [] }
    described.formUnion(chain.newCode.keys)
  }

  private static func walker(_ context: UnsafeMutableRawPointer?) -> PythonWalker? {
    context.map { Unmanaged<PythonWalker>.fromOpaque($0).takeUnretainedValue() }
  }

  private static var feed: shark_python_feed {
    var feed = shark_python_feed()
    feed.fetch = { context, buffer, address, size in
      let room = UnsafeMutableRawBufferPointer(start: buffer, count: Int(size))
      return PythonWalker.walker(context)?.memory.copy(from: address, into: room) == true
    }
    feed.is_described = { context, identity in
      guard let walker = PythonWalker.walker(context) else { return false }
      return walker.described.contains(identity) || walker.chain.newCode[identity] != nil
    }
    feed.take_code = { context, record, size in
      let bytes = UnsafeRawBufferPointer(start: record, count: Int(size))
      if let (identity, code) = PythonCode.decode(bytes) {
        PythonWalker.walker(context)?.chain.newCode[identity] = code
      } else {
        PythonWalker.walker(context)?.hasMalformedCode = true
      }
    }
    feed.take_links = { context, links, count in
      PythonWalker.walker(context)?.chain.links = Array(UnsafeBufferPointer(start: links, count: Int(count)))
    }
    return feed
  }
}
