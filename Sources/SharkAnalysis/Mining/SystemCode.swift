import SharkModel

/// What the mining shorthands mean by "system", "Swift runtime" and "start-up".
package struct SystemCode {
  private var custom: [(Function) -> Bool]?

  package init() {}

  package init(libraries: [LibraryPattern]?) throws(Failure) {
    custom = try libraries?.map { pattern throws(Failure) in try pattern.matcher() }
  }

  private static let folders = ["/lib/", "/lib32/", "/lib64/", "/usr/lib/", "/usr/lib32/", "/usr/lib64/"]
  /// Runtimes count wherever they are installed, and in imports, which have no paths.
  private static let runtimeStems: Set = [
    "libc", "libm", "libdl", "librt", "libpthread", "ld", "libstdc++", "libc++", "libc++abi", "libgcc_s", "libunwind",
    "libgomp",
    "libomp", "libgfortran", "libjvm", "libcoreclr", "libnode", "libruby", "libperl", "libdispatch", "libBlocksRuntime",
    "libjava", "libjli", "libjimage", "libnio", "libnet", "libzip", "libverify",
  ]
  private static let runtimePrefixes = ["ld-linux", "ld-musl", "libpython", "libswift", "libstd-", "libshark-"]
  /// These are often built with their runtime inside. A version may follow the name.
  private static let runtimePrograms: Set = ["python", "node", "ruby", "perl", "java", "javac"]
  private static let javaPackages = ["java.", "javax.", "jdk.", "sun.", "com.sun.", Library.javaStubs.name]
  /// Rust and Go link their runtimes into the program.
  private static let runtimeModules = ["core": ".rs", "alloc": ".rs", "std": ".rs", "runtime": ".go"]

  package func contains(_ function: Function) -> Bool {
    if let custom { return custom.contains { $0(function) } }
    guard let library = function.library else { return false }
    if library.kind == .kernel || library.kind == .vdso || Self.isSwiftRuntime(function) { return true }
    if library.kind == .java { return Self.javaPackages.contains(where: library.name.hasPrefix) }
    if library.kind == .python { return library.isPythonStandardLibrary }
    if function.file.isRustLibrarySource { return true }
    if library.kind == .shared && Self.folders.contains(where: library.path.hasPrefix) { return true }
    if library.kind == .executable
      ? Self.runtimePrograms.contains(String(library.name.prefix { !$0.isNumber })) : Self.isRuntime(library)
    {
      return true
    }
    return Self.runtimeModules[function.module].map {
      function.file.hasSuffix($0) || function.name.hasPrefix("<") || function.name.hasPrefix("alloc::raw_vec::")
        || function.module == "runtime" && function.name.hasPrefix("runtime.")
    } ?? false
  }

  private static func isRuntime(_ library: Library) -> Bool {
    runtimePrefixes.contains(where: library.name.hasPrefix)
      || runtimeStems.contains(String(library.name.prefix { $0 != "." && $0 != "-" }))
  }

  /// Where it is linked statically, it is known by its names: C entry points, its C++ namespace, the standard library.
  static func isSwiftRuntime(_ function: Function) -> Bool {
    if function.library?.name.hasPrefix("libswift") == true { return true }
    return ["Swift", "swift", "__swift", "_Concurrency", "_StringProcessing"].contains(function.module)
      || (function.module.isEmpty && function.name.utf8.drop { $0 == UInt8(ascii: "_") }.starts(with: "swift_".utf8))
  }

  private static let startUpNames: Set = [
    "_start", "_start_c", "__libc_start_main", "__libc_start_main_impl", "__libc_start_call_main",
    "libc_start_main_stage2",
    "clone", "__clone", "clone3", "__clone3", "start_thread", "_dl_start_user", "runtime.goexit",
  ]

  /// Whether the function is a start-up frame where only such frames are above it. In a C library with no symbols,
  /// these frames have no names, and are known by their place alone.
  static func mayBeStartUp(_ function: Function) -> Bool {
    startUpNames.contains(function.name)
      || (function.kind == .unnamed
        && function.library.map { $0.spellings.contains("libc") || $0.spellings.contains("libpthread") } == true)
  }
}
