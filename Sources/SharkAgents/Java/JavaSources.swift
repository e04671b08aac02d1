import SharkModel
import SharkSystem

/// Where a JVM's sources are. A class file has only its source's name, so this looks where projects keep them.
struct JavaSources {
  private var roots: [String] = []
  private var known: [String: String] = [:]

  private static let layouts = ["", "/src", "/src/main/java", "/src/test/java", "/src/main/kotlin", "/src/main/scala"]

  init() {}

  /// It looks in the working folder, and around each entry of the class path and each source file on the command line.
  init(folder: String, classPath: String, command: String) {
    let words = command.split(separator: " ").filter { $0.hasSuffix(".java") || $0.hasSuffix(".jar") }
    let entries = (words + classPath.split(separator: ":")).prefix(200).map {
      ($0.hasPrefix("/") ? String($0) : folder + "/" + $0).normalizedPath
    }
    // Gradle's classes are four levels below their project, in build/classes/java/main.
    let around = entries.flatMap { entry in
      sequence(first: entry, next: \.directoryName).prefix(entry.has("/build/") ? 5 : 3)
    }
    var seen: Set<String> = ["/"]
    roots = ([folder] + around).filter { seen.insert($0).inserted }.flatMap { base in Self.layouts.map { base + $0 } }
      .filter {
        FileStatus(path: $0)?.isDirectory == true
      }
  }

  /// One that is not found keeps its path below the root of its sources, such as `java/util/HashMap.java`.
  mutating func path(of file: String, in package: String?) -> String {
    let relative = (package.map { $0.replacing(".", with: "/") + "/" } ?? "") + file.baseName
    if let path = known[relative] { return path }
    let path = roots.lazy.map { $0 + "/" + relative }.first { FileStatus(path: $0)?.isRegular == true } ?? relative
    known[relative] = path
    return path
  }
}
