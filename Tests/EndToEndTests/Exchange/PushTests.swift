import Testing

@Suite struct PushTests {
  let work: Workspace

  init() throws {
    work = try Workspace()
    try work.build("shares")
  }

  private func server(_ replies: String) -> String {
    "unset {http,https,all,no}_proxy {HTTP,HTTPS,ALL,NO}_PROXY; rm -f port; python3 $P/pyroscope.py \(replies) 2>>server.log & await '[ -s port ]'\n"
  }

  private let push = "shark record --every 400ms --spool spool --label service=api --push"

  private func requests() throws -> [JSON] {
    try work.read("requests").split(separator: "\n").map { try JSON(String($0)) }
  }

  /// The samples that the server accepted, or that are in the files of the periods.
  private func samples(in files: String) throws -> Int {
    Int(
      try work.run("for file in \(files); do samples $file; done | paste -sd+ | xargs -I@ sh -c 'printf $((@))'").output
    ) ?? -1
  }

  @Test func everyPeriodArrivesOnceThroughErrors() throws {
    let outcome = try work.run(
      server("503 hang 429 200") + """
        printf '\\xef\\xbb\\xbf# ours\\r\\nshark_push_tenant = "team"\\r\\n' >secrets
        SHARK_PUSH_TOKEN=secret \(push) http://127.0.0.1:$(cat port)/ --push-credentials secrets --push-timeout 1s -o kept -- \\
          sh -c './shares; env >environment; until [ -e pushed-0.pb.gz ]; do sleep 0.2; done'
        """)
    let requests = try requests()
    #expect(
      requests.prefix(4).map(\.reply.text) == ["503", "hang", "429", "200"]
        && requests[3].time.number - requests[2].time.number >= 2)
    #expect(requests[0].labels.service_name.text == "api" && requests[0].labels.__name__.text == "process_cpu")
    #expect(
      try requests[0].Authorization.text == "Bearer secret" && requests[0]["X-Scope-OrgID"].text == "team"
        && !work.read("environment").contains("secret"))
    #expect(try samples(in: "pushed-*") == samples(in: "kept/*") && outcome.errors.contains("and dropped 0.\n"))
    let read = try work.run("GOCACHE=$P/../../.build/go HOME=$PWD go tool pprof -top pushed-*.pb.gz").output
    #expect(read.contains("Type: cpu") && read.contains("sixty"))
  }

  @Test func aLargePeriodArrivesWholeInParts() throws {
    try work.build("many_stacks")
    let outcome = try work.run(
      server("200") + "\(push) http://127.0.0.1:$(cat port) --every 100s --event page-faults -o kept -- ./many_stacks")
    let replies = try requests().map(\.reply.text)
    #expect(replies.count { $0 == "200" } > 2 && !replies.contains("invalid"))
    #expect(
      try samples(in: "pushed-*") == samples(in: "kept/*")
        && outcome.errors.contains("pushed 1 period, and dropped 0.\n"))
  }

  @Test func allocationsAreNotTakenForRunningTotals() throws {
    try work.build("allocates_on_cue")
    try work.run(
      server("200") + "\(push) http://127.0.0.1:$(cat port) --every 100s --config malloc-trace -- ./allocates_on_cue")
    #expect(try work.json("report pushed-0.pb.gz --weight alloc_objects").row("churn").total.number == 500)
  }

  @Test func aPeriodThatAlwaysFailsHoldsUpNoOther() throws {
    let outcome = try work.run(server("poison 200") + "\(push) http://127.0.0.1:$(cat port) -o kept -- ./shares 20")
    #expect(
      try samples(in: "pushed-*") == samples(in: "$(ls kept/* | tail -n +2)") && outcome.errors.contains(" 1 wait in"))
  }

  @Test func theSpoolIsBounded() throws {
    let outcome = try work.run(
      server("503") + """
        \(push) http://127.0.0.1:$(cat port) --spool-size 10 -- ./shares 2>&1
        [ -z "$(echo *.shk | grep -v '*')" ]
        """)
    #expect(
      outcome.output.contains("the spool is full") && outcome.output.contains(/pushed 0 periods, and dropped [2-9]/))
  }

  @Test func whatWaitsIsSentByTheNextRunAndARefusalIsCounted() throws {
    let outcome = try work.run(
      server("503") + """
        export http_proxy=http://127.0.0.1:$(cat port); url=http://127.0.0.1:$(cat port)
        \(push) $url -- ./shares 2>&1; ls spool/*/* | wc -l >waiting

        """ + server("400 200") + "http_proxy=http://127.0.0.1:$(cat port) \(push) $url --interval 1s -- true 2>&1")
    let waiting = Int(try work.read("waiting").dropLast()) ?? 0
    #expect(
      waiting >= 3 && outcome.output.contains("\(waiting) wait in")
        && outcome.output.contains("pushed \(waiting - 1) periods, and dropped 1.\n"))
    #expect(try requests().last?.path.text.hasPrefix("http://") == true)
  }

  @Test func aCertificateIsChecked() throws {
    let outcome = try work.run(
      """
      openssl req -x509 -newkey ed25519 -nodes -keyout server.key -out server.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1 2>/dev/null
      \(server("tls 200"))
      \(push) https://127.0.0.1:$(cat port) -- ./shares; [ ! -e requests ]
      CURL_CA_BUNDLE=server.pem SHARK_PUSH_USER=me SHARK_PUSH_PASSWORD=pw \(push) https://127.0.0.1:$(cat port) -- true
      """)
    #expect(try outcome.errors.contains("certificate") && requests()[0].Authorization.text == "Basic bWU6cHc=")
  }
}
