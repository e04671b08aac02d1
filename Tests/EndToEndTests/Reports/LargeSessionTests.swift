import Testing

/// Memory follows a session's distinct stacks, and not its events.
@Suite struct LargeSessionTests {
  @Test func tenTimesTheEventsTakeAboutTheSameMemory() throws {
    let work = try Workspace()
    try work.run(
      """
      gcc -O2 -g '\(projectRoot)/Benchmarks/Workloads/timed.c' -o timed
      echo '#include <stdlib.h>
      int main(int n, char **words) { for (n = atoi(words[1]); n--;) { void *volatile block = malloc(n % 99); free(block); } }' >many.c
      gcc -O2 -g many.c -o many
      for count in 400000 4000000; do shark record --config malloc-trace -o $count.shk -- ./many $count; done
      """)
    #expect(try work.json("query 4000000.shk 'SELECT count(*) AS n FROM allocations'").rows[0].n.number == 4_000_000)
    for command in [
      "info $F", "report $F", "diff $F $F", "merge $F $F -o out.shk", "report $F --view heap",
      "report $F --view samples --format csv", "export $F --format firefox -o out.json",
      "query $F 'SELECT size, count(*) FROM allocations GROUP BY 1'",
    ] {
      let kilobytes = try [400_000, 4_000_000].map { count in
        let outcome = try work.run("F=\(count).shk; ./timed used shark \(command) >/dev/null; cut -d ' ' -f 3 used")
        return try #require(Int(outcome.output.dropLast()))
      }
      // To hold the further events would take over 150 MB.
      #expect(kilobytes[1] - kilobytes[0] < 50_000, "\(command): \(kilobytes)")
    }
  }

  @Test func moreSessionsMergeThanFilesMayBeOpen() throws {
    let work = try Workspace()
    try work.run(
      """
      echo 'main;parse 3' >a.folded; shark import a.folded -o 0.shk
      for number in $(seq 199); do cp 0.shk $number.shk; done
      ulimit -n 64; shark merge [0-9]*.shk -o all.shk
      """)
    #expect(try work.stacks(of: "all.shk").count("main", "parse") == 600)
  }

  @Test func runningOutOfMemoryIsAnErrorWithARemedy() throws {
    let outcome = try Workspace().attempt(
      """
      echo 'main 1' >a.folded; mkdir out; ulimit -v 400000
      shark query a.folded -o out/a.csv 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT percentile(i, 50) FROM n'
      status=$?; ls -A out; exit $status
      """)
    #expect(outcome.status == 2 && outcome.output.isEmpty)
    #expect(outcome.errors.contains("out of memory") && outcome.errors.contains("ulimit -v"))
  }
}
