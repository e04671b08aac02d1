extension Series {
  /// A row for each stack and millisecond: how often it was entered, and the wall time in its last method.
  package static let calls = Series(name: "calls", kind: .calls, columns: [.count, .time])
  /// The sampled objects, each with the name of its class.
  package static let objects = Series(
    name: allocations.name, kind: .objects, columns: allocations.columns, details: [.size, .name, .serial])
}

extension Run {
  package var java: JavaMeasure { settings["java"].flatMap(JavaMeasure.init) ?? .none }
}

extension Library {
  package static func java(package: String?) -> Library { Library(name: package ?? "[default package]", kind: .java) }

  /// The JVM's own generated code, such as its routines for copying arrays.
  package static let javaStubs = Library(name: "[jvm]", kind: .java)
}
