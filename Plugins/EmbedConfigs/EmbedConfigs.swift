import Foundation
import PackagePlugin

/// Puts every file of `Configs/` into the binary. `.embedInCode` would need each to be listed, here and in the source.
@main struct EmbedConfigs: BuildToolPlugin {
  func createBuildCommands(context: PluginContext, target: any Target) -> [Command] {
    let (root, folder) = (context.package.directoryURL, context.pluginWorkDirectoryURL)
    return [
      .prebuildCommand(
        displayName: "Embedding the configs", executable: root.appending(path: "Scripts/embed-configs"),
        arguments: [folder.appending(path: "BuiltInConfigs.swift").path(percentEncoded: false)],
        outputFilesDirectory: folder)
    ]
  }
}
