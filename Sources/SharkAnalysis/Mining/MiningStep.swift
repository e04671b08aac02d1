import SharkModel

/// One operation on stacks. The command line and configs build the same list of them.
package enum MiningStep: Hashable, Sendable {
  case charge(FunctionPattern)
  case hide(FunctionPattern)
  case chargeLibrary(LibraryPattern)
  case flattenLibrary(LibraryPattern)
  case remove(FunctionPattern)
  case retain(FunctionPattern)
  case only(FunctionPattern)
  case focus(FunctionPattern)
  case focusLibrary(LibraryPattern)
  case focusCallers(FunctionPattern)
  case focusCallersLibrary(LibraryPattern)
  case flattenRecursion
  case chargeSystem
  case flattenSystem
  case chargeNoDebugInfo
  case chargeSwiftRuntime
  case chargeInterpreter
  case chargeStandardLibrary
  case chargeInlinedStandardLibrary
  case chargeKernel
  case removeKernel

  /// One of each kind.
  package static func all(with argument: String) -> [MiningStep] {
    let ofFunctions = [charge, hide, remove, retain, only, focus, focusCallers].map { $0(FunctionPattern(argument)) }
    let ofLibraries = [chargeLibrary, flattenLibrary, focusLibrary, focusCallersLibrary].map {
      $0(LibraryPattern(argument))
    }
    return ofFunctions + ofLibraries + [
      .flattenRecursion, .chargeSystem, .flattenSystem, .chargeNoDebugInfo, .chargeSwiftRuntime, .chargeStandardLibrary,
      .chargeInlinedStandardLibrary, .chargeInterpreter, .chargeKernel, .removeKernel,
    ]
  }

  /// Which frames a step is about.
  enum Selector {
    case function(FunctionPattern)
    case library(LibraryPattern)
    /// A library, without the start-up frames at a stack's root.
    case libraryBelowStartUp(LibraryPattern)
    case system, kernel, swiftRuntime, interpreter, standardLibrary, inlinedStandardLibrary, withoutDebugInfo,
      everything
  }

  /// What the step means: its flag, and what it does to which frames. `retain` does nothing by itself.
  var definition: (flag: String, rewrite: Rewrite?, selector: Selector) {
    switch self {
    case .charge(let pattern): ("charge", .cut, .function(pattern))
    case .hide(let pattern): ("hide", .delete, .function(pattern))
    case .chargeLibrary(let pattern): ("charge-library", .delete, .library(pattern))
    case .flattenLibrary(let pattern): ("flatten-library", .flattenRuns, .library(pattern))
    case .remove(let pattern): ("remove", .drop, .function(pattern))
    case .retain(let pattern): ("retain", nil, .function(pattern))
    case .only(let pattern): ("only", .keep, .function(pattern))
    case .focus(let pattern): ("focus", .root, .function(pattern))
    case .focusLibrary(let pattern): ("focus-library", .root, .libraryBelowStartUp(pattern))
    case .focusCallers(let pattern): ("focus-callers", .end, .function(pattern))
    case .focusCallersLibrary(let pattern): ("focus-callers-library", .end, .libraryBelowStartUp(pattern))
    case .flattenRecursion: ("flatten-recursion", .flattenRecursion, .everything)
    case .chargeSystem: ("charge-system", .delete, .system)
    case .flattenSystem: ("flatten-system", .flattenRuns, .system)
    case .chargeNoDebugInfo: ("charge-no-debug-info", .delete, .withoutDebugInfo)
    case .chargeSwiftRuntime: ("charge-swift-runtime", .delete, .swiftRuntime)
    case .chargeInterpreter: ("charge-interpreter", .delete, .interpreter)
    case .chargeStandardLibrary: ("charge-std", .delete, .standardLibrary)
    case .chargeInlinedStandardLibrary: ("charge-inlined-std", .delete, .inlinedStandardLibrary)
    case .chargeKernel: ("charge-kernel", .delete, .kernel)
    case .removeKernel: ("remove-kernel", .drop, .kernel)
    }
  }

  package var mayDropStacks: Bool { definition.rewrite.map { $0.selects || $0 == .drop } ?? false }

  package var flag: String { definition.flag }

  package var argument: String? {
    switch definition.selector {
    case .function(let pattern): pattern.text
    case .library(let pattern), .libraryBelowStartUp(let pattern): pattern.text
    default: nil
    }
  }

  /// Throws where its argument is a regular expression that is not valid.
  package func validate() throws(Failure) {
    _ = try RegularExpression(between: String((argument ?? "").trimmingPrefix("module:")))
  }

  /// The step as it is typed.
  package var commandLine: String { (["--" + flag] + (argument.map { [$0] } ?? [])).shellCommand }
}
