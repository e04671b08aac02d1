import SharkModel

/// Finds the function of the program's own that a call came from.
package struct OwnFunctions {
  private let profile: Profile
  private let isSystem: [Bool]

  package init(of profile: Profile) throws(Failure) {
    self.profile = profile
    isSystem = try profile.systemFunctions()
  }

  /// Whether it is named like a program's own guard or wrapper of a lock, which all of the lock's users would share.
  private static func isWrapper(_ name: String) -> Bool {
    let parts = name.withoutTemplateArguments(leaving: "").prefix { $0 != "(" }.lowercased().split { ":.".contains($0) }
    guard let own = parts.last else { return false }
    let isOfGuard = parts.dropLast().last.map { type in
      (own == type || own == "~" + type) && ["lock", "guard", "mutex"].contains { type.contains($0) }
    }
    return isOfGuard == true || ["lock", "unlock", "acquire", "release", "drop"].contains(own)
      || ["mutex_lock", "mutex_unlock", "mutexlock", "mutexunlock"].contains { own.hasSuffix($0) }
  }

  /// Nil where the stack has only the system's functions.
  package func ownName(in stack: StackID) -> String? {
    let own = functions(in: stack, where: { !isSystem[$0.index] }).filter { $0.kind != .marker && $0.name != "_start" }
    return (own.last { !Self.isWrapper($0.name) } ?? own.last)?.name
  }

  func name(in stack: StackID) -> String? {
    ownName(in: stack) ?? functions(in: stack, where: { _ in true }).last?.name
  }

  private func functions(in stack: StackID, where isWanted: (FunctionID) -> Bool) -> [Function] {
    profile.tree.path(to: stack).filter { isWanted(profile.sites[$0].function) }.map(profile.sites.function(at:))
      .filter { !FutexUse.isPlumbing($0) }
  }
}
