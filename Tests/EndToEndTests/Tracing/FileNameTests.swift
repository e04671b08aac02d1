import Testing

@Suite(.enabled(if: canTrace, "a system trace needs root and tracefs")) struct FileNameTests {
  private let work: Workspace

  init() throws {
    work = try Workspace()
    try work.build("files")
  }

  private func calls(of file: String = "a.shk") throws -> [String] {
    try work.json("report \(file) --view trace --series syscalls").rows.items.map(\.description.text)
  }

  /// Each call after the mark, with its descriptors' names, its paths and its flags. Inodes and ports differ between runs.
  private func essence(of lines: [String]) -> [String] {
    let compared =
      "openat|write|fsync|dup2|dup3|close|mkdir|mkdirat|sendfile|renameat|lseek|socket|listen|sendto|epoll_create1|execve"
    return lines.drop { !$0.hasPrefix("getppid") }.prefix { !$0.hasPrefix("execve") }.compactMap { line in
      guard let call = line.prefixMatch(of: /\w+/)?.0, compared.split(separator: "|").contains(call) else { return nil }
      let names = line.matches(of: /\w+<.*?[^-]>/).map { String($0.0) }
      let paths = ["write", "sendto"].contains(call) ? [] : line.matches(of: /"[^"]*"/).map { String($0.0) }
      let flags = line.matches(of: /\b(O|SEEK|SOCK|AF|MSG)_[A-Z]+/).map { String($0.0) }.sorted()
      return ([String(call)] + names + paths + flags).joined(separator: " ").replacing(/\d{4,}/, with: "N")
    }
  }

  @Test func namesAndFlagsAreThoseOfStrace() throws {
    try work.run(
      """
      mkdir run; (cd run; strace -yy -o ../strace.txt ../files); rm -r run
      mkdir run; (cd run; shark record -o ../a.shk --config system-trace -- ../files)
      """)
    let theirs = essence(of: try work.read("strace.txt").split(separator: "\n").map(String.init))
    #expect(theirs.count > 30)
    let differences = essence(of: try calls()).difference(from: theirs)
    #expect(differences.isEmpty, "\(Array(differences))")

    let files = try work.json("report a.shk --view files")
    let log = files.row(work.path + "/run/log.txt")
    // The last 11 are a child's, through a copy of the descriptor, after an `exec`.
    #expect(log.bytes_written.number == 1011 && log.bytes_read.number == 300 && log.maximum.number > 0)
    #expect(files.row(work.path + "/run/a folder/other").bytes_written.number == 307)
    #expect(files.row(work.path + "/run/missing").errors.number == 1)
    let callers = try work.json("report a.shk --view files --depth 1 --charge-system --no-inline").rows.items
    #expect(callers.contains { $0.name.text == "write_log" && $0.depth.number == 1 })
    #expect(try work.attempt("shark report a.shk --view trace --format json | grep -c secret").output == "0\n")
  }

  @Test func noArgumentsLeavesPathsOut() throws {
    try work.run("shark record -o a.shk --config system-trace --no-arguments -- ./files")
    #expect(try calls().filter { $0.contains("log.txt") || $0.contains("<") } == [])
    #expect(try work.attempt("shark report a.shk --view files").errors.contains("--no-arguments"))
  }

  @Test(arguments: [true, false]) func descriptorsFromBeforeAnAttachAreNamed(hasBPF: Bool) throws {
    try work.run(
      """
      : >libbpf.so.1
      ./files wait & await 'grep -q ^0 /proc/$(pgrep -P $!)/syscall'
      \(hasBPF ? "" : "LD_LIBRARY_PATH=.") shark record -o a.shk --config system-trace --pid $! --duration 500ms
      kill $(pgrep -P $!)
      """)
    let files = try work.json("report a.shk --view files")
    #expect(files.row(work.path + "/log.txt").bytes_written.number > 20)
    #expect(files.row("[unnamed]").count.number.isNaN == hasBPF)
    #expect(files.quality.warnings.items.contains { $0.text.contains("BPF") } != hasBPF)
    let wait = try #require(try work.json("report a.shk --view waits --event I/O").rows.items.first)
    #expect(wait.file.text.wholeMatch(of: /TCP:\[127.0.0.1:\d+->127.0.0.1:\d+\]/) != nil)
    #expect(wait.kernel_stack.items.contains { $0.text.hasPrefix("tcp_recvmsg") })
  }

  @Test func withoutBPFANameIsRightOrAbsent() throws {
    try work.run(
      """
      : >libbpf.so.1; echo 'import os, time
      for size in range(1, 30):
          file = os.open(f"f{size}", os.O_WRONLY | os.O_CREAT)
          for _ in range(size): os.write(file, b"x" * size); time.sleep(0.004)
          os.close(file)' >reuse.py
      LD_LIBRARY_PATH=. shark record -o a.shk --config system-trace -- /usr/bin/python3 reuse.py
      """)
    let writes = try work.json("report a.shk --view trace --event write").rows.items.filter {
      $0.file.text != "[unnamed]"
    }
    #expect(writes.count > 20 && writes.allSatisfy { $0.file.text == "\(work.path)/f\(Int($0.result.number))" })
  }

  @Test func aRelativePathGetsItsFolderAndAPeekReadsNothing() throws {
    try work.run(
      """
      echo 'import os, socket
      os.mkdir("inner"); os.chdir("inner"); os.mkdir("inner")
      one, other = socket.socketpair()
      one.send(b"x" * 77); other.recv(99, socket.MSG_PEEK); other.recvmsg(99, 0, socket.MSG_PEEK); other.recv(99)' >job.py
      shark record -o a.shk --config system-trace -- /usr/bin/python3 job.py
      """)
    let folders = try work.json("report a.shk --view trace --event mkdir").rows.items.map(\.file.text)
    #expect(folders == [work.path + "/inner", work.path + "/inner/inner"])
    let sockets = try work.json("report a.shk --view files").rows.items.filter { $0.name.text.hasPrefix("UNIX") }
    #expect(sockets.reduce(0) { $0 + $1.bytes_read.number } == 77)
  }

  @Test func aWaitHasItsFileAndItsKernelStack() throws {
    try work.run(
      "mkfifo fifo; shark record -o a.shk --config system-trace -- sh -c '(sleep 0.2; echo) >fifo & cat fifo'")
    let wait = try work.json("report a.shk --view waits --process cat --event I/O").rows.items.first {
      $0.call.text == "read"
    }
    #expect(wait?.file.text == work.path + "/fifo")
    #expect(wait?.kernel_stack.items.contains { $0.text.hasSuffix("pipe_read") } == true)
  }
}
