import Testing

/// What a target, or another user of a shared folder, can do to a recorder.
struct UntrustedTests {
  let work: Workspace

  init() throws { work = try Workspace() }

  @Test func sessionsArePrivateAndNothingIsWritableByOthers() throws {
    let modes = try work.run(
      """
      umask 0; shark record -o a.shk -- true; shark merge a.shk -o b.shk; shark report a.shk -o a.txt
      shark record --batch -o folder -- true; stat -c %a a.shk b.shk folder/* a.txt folder
      """)
    #expect(modes.output == "600\n600\n600\n644\n755\n")
  }

  @Test(.enabled(if: isRoot, "it takes two users")) func nothingPlantedInASharedFolderIsUsed() throws {
    let outcome = try work.run(
      """
      mkdir private; echo precious >private/file
      \(asOrdinaryUser) sh -c 'ln -s private/file link.shk; ln -s private folder; mkfifo fifo.shk; umask 0; touch open.shk'
      for place in link.shk folder/file fifo.shk; do shark record -o $place -- true && exit 1; done
      shark record -o open.shk -- true; SUDO_UID=65534 shark record -o mine.shk -- true
      ln -s private/own own.shk; touch private/own; shark merge open.shk -o own.shk; test -s private/own
      cat private/file; stat -c '%a %u' open.shk mine.shk
      """)
    #expect(outcome.output == "precious\n600 0\n600 65534\n" && outcome.errors.ranges(of: "shared folder").count == 3)
  }

  @Test func hugeAndMalformedFilesCostOnlyTheirNames() throws {
    try work.build("shares", with: "gcc", "-Wl,--build-id=none")
    try work.build("jit")
    try work.run(
      """
      objcopy --only-keep-debug shares shares.debug; objcopy --strip-all --add-gnu-debuglink=shares.debug shares linked
      cp shares huge; cp shares broken; truncate -s 1T shares.debug huge
      printf '\\377%.0s' $(seq 24) | dd of=broken bs=1 seek=40 count=8 conv=notrunc status=none
      rm $(shark record -o a.shk -- sh -c './linked & ./huge & ./broken; wait; ./jit huge; ./shares')
      """, timeout: 60)
    #expect(try work.stacks("--process shares").share("main", "sixty") > 0.5)
    #expect(try ["linked", "huge", "broken", "jit"].allSatisfy { try work.stacks("--process \($0)").total > 100 })
    #expect(try work.run("shark info a.shk").output.contains("holes"))
  }

  @Test(.enabled(if: isRoot, "it takes two users")) func aTargetCannotHaveAnothersFileEmbedded() throws {
    try work.run(
      """
      cp $P/shares.c $P/spin.h .; \(asOrdinaryUser) gcc -O2 -g shares.c -o shares
      yes secret | head -100 >shares.c; chmod 600 shares.c
      shark record --embed source -o a.shk -- ./shares; rm shares.c
      """)
    #expect(try !work.run("shark annotate a.shk main").output.contains("secret"))
  }

  @Test func aTargetCannotFillTheDiskOrEndARecordingWithSnapshots() throws {
    let outcome = try work.run(
      """
      echo 'int main(void) { for (int i = 0; i < 150; i++) shark_snapshot("x"); }' >flood.c
      gcc -include $P/../../Sources/CShark/include/shark.h flood.c -o flood
      shark record -o a.shk -- ./flood; ls a_x* | wc -l
      shark record -o - -- ./flood | cat >piped.shk; test ${PIPESTATUS[0]} = 0
      """)
    #expect(outcome.output == "100\n" && outcome.errors.contains("over 100 snapshots"))
  }

  @Test(arguments: [
    ("yes 'a;b 1' | head -c 300M | gzip >x", "report x", "expands over"),
    ("truncate -s 5G y; (yes 'a;b 1' | head -c 100k) 1<>y", "report y", "over 4 GiB"),
    ("echo 'a;b 1' >x", "report x --focus '/(a{30000}){30000}/'", "too large"),
    ("echo 'a;b 1' >x", "report x --focus '/a++++++++++++++++++++++++++++++/'", "too large"),
    ("echo 'a;b 1' >x", #"report x --focus '/(a*)*\1/'"#, "back-reference"),
  ])
  func inputPastALimitIsRefusedInLittleMemory(preparation: String, command: String, cause: String) throws {
    let outcome = try work.attempt("\(preparation); ulimit -v 600000 -t 10; shark \(command)")
    #expect(outcome.status == 2 && outcome.errors.contains(cause))
  }
}
