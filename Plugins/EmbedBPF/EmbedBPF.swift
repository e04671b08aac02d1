import Foundation
import PackagePlugin

/// Compiles the BPF programs with the toolchain's clang, and puts them into the binary.
@main struct EmbedBPF: BuildToolPlugin {
  func createBuildCommands(context: PluginContext, target: any Target) throws -> [Command] {
    let folder = context.pluginWorkDirectoryURL
    let paths = [try context.tool(named: "clang").url, folder.appending(path: "KernelSampler.swift")]
    return [
      .prebuildCommand(
        displayName: "Embedding the BPF programs",
        executable: context.package.directoryURL.appending(path: "Scripts/embed-bpf"),
        arguments: paths.map { $0.path(percentEncoded: false) }, outputFilesDirectory: folder)
    ]
  }
}
