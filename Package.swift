// swift-tools-version: 6.2
import PackageDescription

let strict: [SwiftSetting] = [
  .treatAllWarnings(as: .error),
  // The run-time checks cost the recorder a tenth of its time. The unit tests, a debug build, keep them.
  .unsafeFlags(["-enforce-exclusivity=unchecked"], .when(configuration: .release)),
]

let strictC: [CSetting] = [.enableWarning("all"), .enableWarning("extra"), .treatAllWarnings(as: .error)]

/// So that running out of memory is an error, and no abort.
let checkedAllocators = ["malloc", "aligned_alloc", "posix_memalign"].flatMap { ["-Xlinker", "--wrap=" + $0] }

/// A module of the product. The dependencies are the boundaries in docs/architecture.md.
func module(
  _ name: String, _ dependencies: [Target.Dependency], embedding files: [String] = [],
  plugins: [Target.PluginUsage] = []
) -> Target {
  .target(
    name: name, dependencies: ["SharkModel"] + dependencies, resources: files.map(Resource.embedInCode),
    swiftSettings: strict, plugins: plugins)
}

let widgets = [
  "theme.css", "widgets.css", "types.js", "dom.js", "units.js", "paint.js", "list.js", "outline.js", "flame.js",
  "chrome.js", "report.js",
]
let page = [
  "index.html", "app.css", "main.js", "state.js", "api.js", "toolbar.js", "steps.js", "menu.js", "keys.js", "stack.js",
  "trees.js", "axis.js", "chart.js", "flamechart.js", "timeline.js", "lanes.js", "table.js", "code.js", "tabs.js",
  "query.js", "recorder.js", "heat.js", "divider.js",
]

let tests: [Target] = [
  .testTarget(name: "UnitTests", dependencies: ["SharkCommands"], swiftSettings: strict),
  .testTarget(name: "EndToEndTests", swiftSettings: strict),
]
/// `Scripts/fuzz` builds it in place of the tests, which run the same code on its past findings.
let fuzzer = Target.executableTarget(
  name: "fuzzer", dependencies: ["SharkCommands"], path: "Tests/UnitTests/Fuzzing",
  swiftSettings: strict + [.define("FUZZING")])

let package = Package(
  name: "Shark",
  targets: [
    .target(name: "CLinux", cSettings: strictC),
    .target(name: "CAllocation", cSettings: strictC),
    .target(name: "CPythonWalker", path: "Runtimes/python", cSettings: strictC),
    .target(name: "CSwiftWalker", path: "Runtimes/swift", cSettings: strictC),
    .systemLibrary(name: "CBPF"),
    .systemLibrary(name: "CCapstone"),
    .systemLibrary(name: "CCompression"),
    .systemLibrary(name: "CCurl"),
    .systemLibrary(name: "CDemangle"),
    .systemLibrary(name: "CElfUtils"),
    .systemLibrary(name: "CHeapProtocol", path: "Agents/heap/protocol"),
    .systemLibrary(name: "CHTTPServer"),
    .systemLibrary(name: "CJavaProtocol", path: "Agents/java/protocol"),
    .systemLibrary(name: "CPfm"),
    .systemLibrary(name: "CRuntimeRecords", path: "Runtimes/records"),
    .systemLibrary(name: "CSQLite"),
    .systemLibrary(name: "CTraceEvent"),

    .target(name: "SharkModel", swiftSettings: strict),
    module("SharkSystem", ["CLinux", "CCompression"]),
    module("SharkSession", ["SharkSystem"]),
    module("SharkUnwind", []),
    module("SharkBinary", ["SharkSystem", "SharkUnwind", "CElfUtils", "CCapstone"]),
    module("SharkSymbols", ["SharkSystem", "SharkBinary", "CElfUtils", "CDemangle"]),
    module("SharkCode", ["SharkUnwind", "SharkBinary", "SharkSymbols", "CCapstone"]),
    module("SharkPerf", ["SharkSystem", "CLinux", "CPfm", "CTraceEvent"]),
    module("SharkRuntimes", ["CPythonWalker", "CSwiftWalker"]),
    module("SharkConvert", ["SharkSystem", "SharkPerf", "SharkUnwind", "SharkBinary", "SharkRuntimes"]),
    .plugin(name: "EmbedBPF", capability: .buildTool()),
    module(
      "SharkCollector",
      [
        "SharkSystem", "SharkSession", "SharkPerf", "SharkConvert", "SharkSymbols", "SharkCode", "SharkRuntimes",
        "SharkBinary", "SharkUnwind",
        "CBPF", "CRuntimeRecords",
      ],
      plugins: ["EmbedBPF"]),
    module(
      "SharkAgents",
      ["SharkSystem", "SharkConvert", "SharkCollector", "SharkRuntimes", "CHeapProtocol", "CJavaProtocol"]),
    module("SharkExchange", ["SharkSystem", "SharkPerf", "SharkConvert", "SharkSymbols"]),
    module("SharkRemote", ["SharkSystem", "CCurl"]),
    module("SharkAnalysis", []),
    .plugin(name: "EmbedConfigs", capability: .buildTool()),
    module("SharkConfig", ["SharkSystem", "SharkAnalysis"], plugins: ["EmbedConfigs"]),
    module("SharkAdvice", ["SharkAnalysis", "SharkCode"]),
    module("SharkQuery", ["SharkSystem", "SharkAnalysis", "CSQLite"]),
    module(
      "SharkReport", ["SharkAnalysis", "SharkAdvice", "SharkQuery", "SharkSymbols", "SharkCode"],
      embedding: ["Formats/flame_graph.js"] + widgets.map { "../../Page/widgets/\($0)" }),
    module(
      "SharkViewer", ["SharkSystem", "SharkConfig", "SharkAnalysis", "SharkQuery", "SharkReport", "CHTTPServer"],
      embedding: page.map { "../../Page/app/\($0)" }),
    module(
      "SharkCommands",
      [
        "SharkSystem", "SharkSession", "SharkSymbols", "SharkCollector", "SharkExchange", "SharkAnalysis",
        "SharkAgents", "SharkAdvice", "SharkConfig", "SharkQuery", "SharkReport", "SharkViewer", "SharkRemote",
      ]),
    .executableTarget(
      name: "shark", dependencies: ["SharkCommands", "CAllocation"], swiftSettings: strict,
      linkerSettings: [.unsafeFlags(checkedAllocators), .linkedLibrary("stdc++")]),
    .executableTarget(
      name: "replay", dependencies: ["SharkCollector"], path: "Benchmarks/Replay", swiftSettings: strict),
  ] + (Context.environment["SHARK_FUZZING"] == nil ? tests : [fuzzer])
)
