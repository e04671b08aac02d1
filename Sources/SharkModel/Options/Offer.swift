/// A config or an event, as `shark list` shows it.
package struct Offer: Sendable {
  package let name: String
  /// What kind of event it is, or where the config is from.
  package let kind: String
  package let summary: String
  /// Why it does not work here; nil where it does.
  package var obstacle: String?
  /// Whether an event can take stacks, as well as count.
  package var samples: Bool?
  /// The fields of `perf_event_attr` that name an event, once for each kind of core.
  package var encodings: [[(field: String, value: UInt64)]] = []

  package init(name: String, kind: String, summary: String, obstacle: String? = nil) {
    (self.name, self.kind, self.summary, self.obstacle) = (name, kind, summary, obstacle)
  }
}
