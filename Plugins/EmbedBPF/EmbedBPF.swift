import Foundation
import PackagePlugin

/// Compiles the BPF program with the toolchain's clang, and puts it into the binary.
@main struct EmbedBPF: BuildToolPlugin {
  func createBuildCommands(context: PluginContext, target: any Target) throws -> [Command] {
    let folder = context.pluginWorkDirectoryURL
    let paths = [try context.tool(named: "clang").url, folder.appending(path: "KernelSampler.swift")]
    return [
      .prebuildCommand(
        displayName: "Embedding the BPF program",
        executable: context.package.directoryURL.appending(path: "Scripts/embed-bpf"),
        arguments: paths.map { $0.path(percentEncoded: false) }, outputFilesDirectory: folder)
    ]
  }
}
