import SharkModel
import Testing

@testable import SharkAgents

@Suite struct LaunchBookTests {
  let book = LaunchBook()

  private func launch(_ path: String, in pid: Int32, after time: Int64 = 0) {
    book.expect(LaunchBook.Launch(pid: pid, path: path, obstacle: nil, earliest: Nanoseconds(time)))
  }

  @Test func anEarlierGreetingDoesNotAnswerAnExec() {
    book.noteGreeting(ownPID: 7, pid: 7, at: Nanoseconds(10))
    launch("static", in: 7, after: 20)
    book.settle(7)
    #expect(book.unanswered.map(\.path) == ["static"])
  }

  @Test func aGreetingAnswersTheLastLaunchBeforeIt() {
    launch("shell", in: 7)
    launch("static", in: 7, after: 20)
    launch("dynamic", in: 7, after: 30)
    book.noteGreeting(ownPID: 7, pid: 7, at: Nanoseconds(10))
    book.noteGreeting(ownPID: 7, pid: 7, at: Nanoseconds(40))
    #expect(book.unanswered.map(\.path) == ["static"])
  }

  @Test func eachShellWithNoIDNeedsAGreetingThatNobodyAnnounced() {
    launch("announced", in: 7)
    launch("/bin/sh", in: 0)
    launch("/bin/sh", in: 0)
    book.noteGreeting(ownPID: 7, pid: 7, at: Nanoseconds(10))
    book.noteGreeting(ownPID: 8, pid: 8, at: Nanoseconds(20))
    #expect(book.unanswered.map(\.path) == ["/bin/sh"])
  }

  @Test func aChildSpawnedIntoAPIDNamespaceAnswersUnderEitherID() {
    launch("inside", in: 7)
    launch("missing", in: 8)
    book.noteGreeting(ownPID: 1, pid: 7, at: Nanoseconds(10))
    #expect(book.unanswered.map(\.path) == ["missing"])
  }
}
