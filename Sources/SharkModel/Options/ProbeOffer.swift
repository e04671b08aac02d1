/// Something that `--probe` takes, as `shark list probes` shows it.
package struct ProbeOffer: Hashable, Sendable {
  package enum Kind: String, Sendable { case usdt, function, tracepoint }

  package let name: String
  package let kind: Kind
  /// Empty for a tracepoint.
  package let library: String
  /// Its arguments or fields, or why it cannot be probed.
  package let note: String

  package init(name: String, kind: Kind, library: String, note: String) {
    self.name = name
    self.kind = kind
    self.library = library
    self.note = note
  }
}
