import SharkModel

// A query as JSON. A member that is missing has its default, so that a later release can add more.

extension Query: Codable {
  private enum CodingKeys: String, CodingKey {
    case series, weight, scope, steps
    case systemLibraries = "system_libraries"
    case showsInlined = "inlined"
    case isExact = "exact_stacks"
    case showsRuntimeBuffers = "runtime_buffers"
  }

  package init(from decoder: any Decoder) throws {
    self.init()
    let members = try decoder.container(keyedBy: CodingKeys.self)
    try members.update(&series, from: .series)
    try members.update(&weight, from: .weight)
    try members.update(&scope, from: .scope)
    try members.update(&steps, from: .steps)
    try members.update(&systemLibraries, from: .systemLibraries)
    try members.update(&showsInlined, from: .showsInlined)
    try members.update(&isExact, from: .isExact)
    try members.update(&showsRuntimeBuffers, from: .showsRuntimeBuffers)
  }

  package func encode(to encoder: any Encoder) throws {
    var members = encoder.container(keyedBy: CodingKeys.self)
    try members.encode(\.series, of: self, unlessAsIn: Query(), as: .series)
    try members.encode(\.weight, of: self, unlessAsIn: Query(), as: .weight)
    try members.encode(\.scope, of: self, unlessAsIn: Query(), as: .scope)
    try members.encode(\.steps, of: self, unlessAsIn: Query(), as: .steps)
    try members.encode(\.systemLibraries, of: self, unlessAsIn: Query(), as: .systemLibraries)
    try members.encode(\.showsInlined, of: self, unlessAsIn: Query(), as: .showsInlined)
    try members.encode(\.isExact, of: self, unlessAsIn: Query(), as: .isExact)
    try members.encode(\.showsRuntimeBuffers, of: self, unlessAsIn: Query(), as: .showsRuntimeBuffers)
  }
}

extension Scope: Codable {
  private enum CodingKeys: String, CodingKey {
    case processes, threads, cpus, from, to, during, states, events, conditions, equations
    case slowerThan = "slower_than"
    case onlyErrors = "errors"
    case minimumDuration = "min_duration"
  }

  package init(from decoder: any Decoder) throws {
    self.init()
    let members = try decoder.container(keyedBy: CodingKeys.self)
    try members.update(&processes, from: .processes)
    try members.update(&threads, from: .threads)
    try members.update(&cpus, from: .cpus)
    try members.update(&from, from: .from)
    try members.update(&to, from: .to)
    try members.update(&during, from: .during)
    try members.update(&slowerThan, from: .slowerThan)
    try members.update(&states, from: .states)
    try members.update(&events, from: .events)
    try members.update(&onlyErrors, from: .onlyErrors)
    try members.update(&minimumDuration, from: .minimumDuration)
    try members.update(&conditions, from: .conditions)
    for equation in try members.decodeIfPresent([Equation].self, forKey: .equations) ?? [] {
      try equations.define(equation)
    }
  }

  package func encode(to encoder: any Encoder) throws {
    var members = encoder.container(keyedBy: CodingKeys.self)
    try members.encode(\.processes, of: self, unlessAsIn: Scope(), as: .processes)
    try members.encode(\.threads, of: self, unlessAsIn: Scope(), as: .threads)
    try members.encode(\.cpus, of: self, unlessAsIn: Scope(), as: .cpus)
    try members.encode(\.from, of: self, unlessAsIn: Scope(), as: .from)
    try members.encode(\.to, of: self, unlessAsIn: Scope(), as: .to)
    try members.encode(\.during, of: self, unlessAsIn: Scope(), as: .during)
    try members.encode(\.slowerThan, of: self, unlessAsIn: Scope(), as: .slowerThan)
    try members.encode(\.states, of: self, unlessAsIn: Scope(), as: .states)
    try members.encode(\.events, of: self, unlessAsIn: Scope(), as: .events)
    try members.encode(\.onlyErrors, of: self, unlessAsIn: Scope(), as: .onlyErrors)
    try members.encode(\.minimumDuration, of: self, unlessAsIn: Scope(), as: .minimumDuration)
    try members.encode(\.conditions, of: self, unlessAsIn: Scope(), as: .conditions)
    try members.encode(\.equations, of: self, unlessAsIn: Scope(), as: .equations)
  }
}

extension MiningStep: Codable {
  private enum CodingKeys: CodingKey { case step, argument }

  package init(from decoder: any Decoder) throws {
    let members = try decoder.container(keyedBy: CodingKeys.self)
    let flag = try members.decode(String.self, forKey: .step)
    let argument = try members.decodeIfPresent(String.self, forKey: .argument)
    guard let step = Self.all(with: argument ?? "").first(where: { $0.flag == flag && $0.argument == argument }) else {
      throw Failure("there is no mining step '\(flag)'.")
    }
    self = step
  }

  package func encode(to encoder: any Encoder) throws {
    var members = encoder.container(keyedBy: CodingKeys.self)
    try members.encode(flag, forKey: .step)
    try members.encodeIfPresent(argument, forKey: .argument)
  }
}

/// A value that is written as the text that it is parsed from.
package protocol CodedAsText: Codable {
  init(parsing text: String) throws(Failure)
  var source: String { get }
}

extension CodedAsText {
  package init(from decoder: any Decoder) throws { try self.init(parsing: try String(from: decoder)) }
  package func encode(to encoder: any Encoder) throws { try source.encode(to: encoder) }
}

extension Condition: CodedAsText {
  package var source: String { text }
}

extension Equation: CodedAsText {
  package var source: String { name + "=" + text }
}

extension LibraryPattern: CodedAsText {
  package init(parsing text: String) { self.init(text) }
  package var source: String { text }
}

extension KeyedDecodingContainer {
  fileprivate func update<Value: Decodable>(_ value: inout Value, from key: Key) throws {
    if contains(key) { value = try decode(Value.self, forKey: key) }
  }
}

extension KeyedEncodingContainer {
  fileprivate mutating func encode<Whole, Value: Encodable & Equatable>(
    _ member: KeyPath<Whole, Value>, of whole: Whole, unlessAsIn blank: Whole, as key: Key
  ) throws {
    if whole[keyPath: member] != blank[keyPath: member] { try encode(whole[keyPath: member], forKey: key) }
  }
}
