import SharkModel

extension Function {
  /// How the demangler starts the names of the functions that Swift's compiler writes.
  private static let generatedPrefixes =
    [
      "outlined ", "partial apply for", "thunk for ", "reabstraction thunk", "protocol witness for ",
      "dispatch thunk of ", "vtable thunk for ", "curry thunk of ", "back deployment thunk for ",
      "type metadata accessor for ", "lazy protocol witness table accessor for ", "objectdestroy",
    ] + valueWitnesses.map { $0 + " for " }
  private static let valueWitnesses = [
    "destroy", "initializeWithCopy", "initializeWithTake", "assignWithCopy", "assignWithTake",
    "initializeBufferWithCopyOfBuffer", "getEnumTag", "getEnumTagSinglePayload", "storeEnumTagSinglePayload",
    "destructiveProjectEnumData", "destructiveInjectEnumTag",
  ]

  /// Whether it is Swift's runtime or standard library, or code that the compiler adds to copy values and forward calls.
  package var isSwiftPlumbing: Bool {
    SystemCode.isSwiftRuntime(self) || Self.generatedPrefixes.contains { name.utf8.starts(with: $0.utf8) }
  }
}
