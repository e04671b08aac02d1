/// A thread, by the kernel's numbers.
package struct TaskID: Hashable, Sendable {
  package let pid: Int32
  package let tid: Int32

  package init(pid: Int32, tid: Int32) {
    self.pid = pid
    self.tid = tid
  }
}
