import Testing

@Suite struct SymbolicateTests {
  let work: Workspace

  /// Records a stripped build, and keeps its debug file in `symbols/`.
  init() throws {
    work = try Workspace()
    try work.build("inlined", "-Wl,--build-id")
    try work.run("mkdir -p symbols/deep; objcopy --only-keep-debug inlined symbols/deep/any.debug; strip inlined")
    try #require(try work.record("./inlined").count("outer") == 0)
    try work.run("cp a.shk before.shk")
  }

  func isNamed(_ flags: String = "") throws -> Bool {
    try work.stacks(flags).share("main", "outer", "middle", "inner") > 0.8
  }

  @Test func namesComeLaterByBuildID() throws {
    #expect(try isNamed("--symbols symbols") && !isNamed())
    try work.run("rm inlined; shark symbolicate a.shk --symbols symbols; rm -r symbols")
    #expect(try isNamed())
    #expect(try work.stacks().total == work.stacks(of: "before.shk").total)
  }

  @Test func debugInformationThatWasFoundIsNotAskedFor() throws {
    try work.run(
      #"""
      echo '__asm__(".text; bare: mov $500000000, %ecx; 1: dec %ecx; jnz 1b; ret"); void bare(void); int main(void) { bare(); }' >bare.c
      gcc -g -Wl,--build-id bare.c -o sizeless; objcopy --strip-symbol bare sizeless
      """#)
    try work.record("./sizeless")
    try #require(try work.json("report a.shk").rows[0].name.text.hasPrefix("sizeless+0x"))
    #expect(try !work.attempt("shark symbolicate a.shk").errors.contains("sizeless"))
    #expect(try work.attempt("rm sizeless; shark symbolicate a.shk").errors.contains("sizeless"))
  }

  @Test func recordTakesSymbolsToo() throws {
    try work.record("./inlined", "--symbols symbols")
    #expect(try isNamed())
  }

  @Test func aDifferentBuildIsRefusedWithBothIDs() throws {
    let ids = try work.run(
      "mkdir other; gcc -O1 -g -Wl,--build-id $P/inlined.c -o other/inlined; readelf -n inlined other/inlined | sed -n 's/.*Build ID: //p'"
    )
    let outcome = try work.attempt("shark symbolicate a.shk --symbols other")
    #expect(outcome.status == 2 && ids.output.split(separator: "\n").count { outcome.errors.contains($0) } == 2)
    try work.run("cmp a.shk before.shk")
  }

  static let client =
    "export DEBUGINFOD_CACHE_PATH=$PWD/cache DEBUGINFOD_URLS=http://127.0.0.1:$port no_proxy=127.0.0.1"

  /// debuginfod listens on every address, so it runs in a network namespace that has only loopback.
  @Test(.enabled(if: isRoot, "a network namespace needs root")) func onlySymbolicateDownloads() throws {
    try work.run(
      """
      inside() {
        set -e
        busybox ip link set lo up
        port=8002
        debuginfod -d :memory: -p $port -F symbols 2>log & server=$!
        trap "kill -KILL $server" EXIT
        \(Self.client)
        await "DEBUGINFOD_CACHE_PATH=\\$(mktemp -d -p .) debuginfod-find debuginfo ./inlined"
        shark record -o a.shk -- ./inlined; shark report a.shk >/dev/null
        [ ! -e cache ]
        shark symbolicate a.shk
      }
      export -f inside await
      unshare --net bash -c inside
      """)
    #expect(try isNamed())
  }

  @Test func aServerThatNeverAnswersMeetsTheTimeLimit() throws {
    let outcome = try work.attempt(
      """
      /usr/bin/python3 -c 'import socket, time; s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1], flush=True); time.sleep(600)' >port &
      await test -s port; port=$(cat port)
      \(Self.client)
      shark symbolicate a.shk --download-timeout 1s
      """, timeout: 60)
    #expect(outcome.status == 2 && outcome.errors.contains("time limit of 1.00 s"))
  }
}
