import SharkModel

/// One setting. Its flag, its config key and its line of help all come from here.
package struct Option<Settings>: Sendable {
  package typealias Apply = @Sendable (inout Settings, String) throws(Failure) -> Void

  package let name: String
  package var letter: Character?
  /// What stands for its value in the help; nil for a switch, which is given `true` or `false`.
  package let placeholder: String?
  package let help: String
  package let apply: Apply

  package init(_ name: String, letter: Character? = nil, _ placeholder: String?, _ help: String, apply: @escaping Apply)
  {
    self.name = name
    self.letter = letter
    self.placeholder = placeholder
    self.help = help
    self.apply = apply
  }

  package init(switch name: String, _ help: String, set: @escaping @Sendable (inout Settings, Bool) -> Void) {
    self.init(name, nil, help) { settings, text throws(Failure) in
      set(&settings, try Parse.choice(text, among: ["true", "false"]) == "true")
    }
  }

  /// The same option, for settings that hold these as a part.
  package func within<Whole>(_ part: any WritableKeyPath<Whole, Settings> & Sendable) -> Option<Whole> {
    Option<Whole>(name, letter: letter, placeholder, help) { [apply] whole, text throws(Failure) in
      try apply(&whole[keyPath: part], text)
    }
  }
}

extension Failure {
  /// The same failure, said of the flag, key or file that it came from.
  package func about(_ place: String) -> Failure { Failure("\(place): \(message)", advice: advice) }
}
