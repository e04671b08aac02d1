import SharkAnalysis
import SharkConfig
import SharkExchange
import SharkModel
import SharkRemote

extension PushOptions {
  static let table: [Option<Self>] = [
    Option("push", "URL", "Send each period of --every (10s) to this Pyroscope; with -o DIR, keep them too") {
      options, text throws(Failure) in options.url = try Parse.name(text)
    },
    Option("label", "NAME=VALUE", "A label for what is pushed, such as service=api; may repeat") {
      options, text throws(Failure) in try options.add(label: text)
    },
    Option(
      "push-credentials", "FILE", "Lines that set SHARK_PUSH_USER, _PASSWORD, _TOKEN or _TENANT, as the environment can"
    ) { $0.credentialsFile = $1 },
    Option("push-timeout", "TIME", "The most time for one request (10s)") { options, text throws(Failure) in
      options.timeout = try Parse.positiveDuration(text)
    },
    Option("spool", "DIR", "Where periods wait to be sent (~/.cache/shark/spool)") { options, text throws(Failure) in
      options.spool = try Parse.name(text)
    },
    Option("spool-size", "SIZE", "Past this, the oldest are dropped (64M)") { options, text throws(Failure) in
      options.spoolBytes = try Parse.size(text)
    },
  ]

  /// Nil where nothing is to be pushed.
  func pusher() throws(Failure) -> Pusher? {
    try url.map { url throws(Failure) in
      try Pusher(self, to: url) { session, series throws(Failure) in
        var query = Query()
        query.series = series
        return try PprofExport.encodeForPyroscope(try Profile(session, query).summedSession())
      } tell: {
        Console.say($0)
      }
    }
  }
}
