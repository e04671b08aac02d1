import Testing

@Suite struct RemoteTests {
  let work: Workspace

  init() throws {
    work = try Workspace()
    try work.build("shares")
  }

  @discardableResult private func withHost(_ script: String) throws -> Outcome {
    try work.run(". $P/ssh_host.sh\n" + script)
  }

  @Test func argumentsOutputAndStatusPassUnchanged() throws {
    let outcome = try withHost(
      #"""
      words=('a b' '' "it's" '$HOME' '`id`' $'two\nlines' '*' '\' '"' ';' --host é $'a\xffb')
      printf '<%s>' "${words[@]}" >expected
      shark record --host one -o a.shk -- sh -c 'printf "<%s>" "$@"; exit 7' sh "${words[@]}" >got || echo $?
      cmp expected got
      """#)
    #expect(
      try outcome.output == "7\n" && work.json("info a.shk").runs[0].exit_status.number == 7)
  }

  @Test func twoHostsAConfigFileAndLocalSymbols() throws {
    try withHost(
      """
      strip shares -o stripped; mkdir symbols; mv shares symbols
      echo '{ interval: "2ms", view: "tree" }' >own.json5
      shark record --host one --host two --config own.json5 --symbols symbols -o a.shk -- $PWD/stripped
      rm -r symbols; [ "$(echo a.shk*)" = a.shk ]
      """)
    let (info, report) = (try work.json("info a.shk"), try work.json("report a.shk"))
    #expect(info.runs.items.map { $0.subject.text.prefix(4) } == ["one:", "two:"] && info.processes.number == 2)
    #expect(info.runs[1].settings.interval.text == "2.00 ms" && report.view.text == "tree")
    #expect(try isNear(work.stacks().share("main", "sixty"), 0.6, within: 0.1))
  }

  @Test func batchesAndOtherConfigsComeBack() throws {
    try work.build("heap")
    try withHost(
      """
      shark record --host one --config malloc-trace --embed source -o a.shk -- $PWD/heap leak
      shark record --host one --every 300ms -o periods -- $PWD/shares
      [ $(ls periods | wc -l) -ge 3 ]
      """)
    #expect(
      try work.heap("live-bytes", "leak") == [1_234_000] && work.json("info periods/session_001.shk").samples.number > 0
    )
  }

  @Test(arguments: [true, false]) func anEarlyEndKeepsTheSessionAndLeavesNoRecorder(isDropped: Bool) throws {
    let outcome = try withHost(
      """
      sh -c 'while :; do :; done' & target=$!
      set -m; shark record --host one --pid $target --duration 100s -o a.shk & recorder=$!; set +m
      await '[ "$(samples a.shk)" -gt 50 ]'
      \(isDropped ? "kill -KILL $(cat /proc/$recorder/task/*/children)" : "kill -INT -- -$recorder")
      wait $recorder && echo 0 || echo $?
      await '[ -z "$(ls remote_tmp)" ] && ! grep -qs "remote_tm[p]/shark-.*--pid=$target" -a <(cat /proc/[0-9]*/cmdline 2>/dev/null | tr "\\0" " ")'
      kill -0 $target
      """)
    #expect(outcome.output == (isDropped ? "125\n" : "0\n") && outcome.errors.contains("was lost") == isDropped)
    #expect(try work.run("shark report a.shk").errors.contains("unfinished") == isDropped)
  }

  @Test func aMissingOrOldSharkIsNamed() throws {
    let outcome = try withHost(
      """
      printf '#!/bin/sh\necho "record has no flag $2" >&2; exit 125\n' >old; chmod +x old
      for program in /no/such/shark $PWD/old; do shark record --host one --remote-shark $program -o a.shk -- true || echo $?; done
      [ ! -e a.shk ]
      """)
    #expect(
      outcome.output == "125\n125\n" && outcome.errors.contains("one has no Shark")
        && outcome.errors.contains("is too old"))
  }
}
