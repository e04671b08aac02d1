import SharkModel
import SharkReport
import SharkSystem

/// The page and its questions, behind a secret address.
package final class Viewer {
  private let server: HTTPServer
  /// It is the first part of every path, so that the page's own relative requests carry it.
  private let token = (0..<16).map { _ in UInt8.random(in: 0...255) }.hexadecimal

  private static let files: KeyValuePairs<String, [UInt8]> = [
    "index.html": PackageResources.index_html, "app.css": PackageResources.app_css, "main.js": PackageResources.main_js,
    "state.js": PackageResources.state_js, "api.js": PackageResources.api_js, "toolbar.js": PackageResources.toolbar_js,
    "steps.js": PackageResources.steps_js, "menu.js": PackageResources.menu_js, "keys.js": PackageResources.keys_js,
    "stack.js": PackageResources.stack_js, "trees.js": PackageResources.trees_js, "axis.js": PackageResources.axis_js,
    "chart.js": PackageResources.chart_js, "flamechart.js": PackageResources.flamechart_js,
    "timeline.js": PackageResources.timeline_js, "lanes.js": PackageResources.lanes_js,
    "table.js": PackageResources.table_js, "code.js": PackageResources.code_js, "tabs.js": PackageResources.tabs_js,
    "query.js": PackageResources.query_js, "recorder.js": PackageResources.recorder_js,
    "heat.js": PackageResources.heat_js, "divider.js": PackageResources.divider_js,
  ]

  package init(_ workbench: Workbench, port: UInt16) throws(Failure) {
    server = try HTTPServer(port: port)
    server.admit = { [token] request in
      // A site that points its own name at 127.0.0.1 still sends that name. A tunnel may change the port.
      let name = request.host.lowercased().prefix(
        request.host.hasPrefix("[") ? 5 : request.host.prefix { $0 != ":" }.count)
      guard ["127.0.0.1", "localhost", "[::1]"].contains(name) else {
        return .refusal(403, "This server answers only as 127.0.0.1 or localhost.")
      }
      let given = request.path.utf8.dropFirst().prefix { $0 != UInt8(ascii: "/") }
      let isRight = given.count == token.utf8.count && zip(given, token.utf8).reduce(0) { $0 | ($1.0 ^ $1.1) } == 0
      return isRight ? nil : .refusal(403, "Use the whole address that 'shark view' printed.")
    }
    server.answer = { [token] request in
      let path = String(request.path.dropFirst(token.count + 1))
      if request.method == "POST" && path.hasPrefix("/api/") {
        let (isAnswered, body) = workbench.answer(String(path.dropFirst(5)), request.body)
        // A question that has no answer is no fault of the server, and a browser would log it as one.
        return HTTPResponse(type: isAnswered ? "application/json" : "application/problem+json", body: body)
      }
      guard request.method == "GET" || request.method == "HEAD" else {
        return .refusal(405, "That method is not allowed.")
      }
      guard !path.isEmpty else { return .refusal(404, "The address ends with a slash.") }
      let file =
        Self.files.first { path == "/app/" + $0.key || (path == "/" && $0.key == "index.html") }
        ?? PageWidgets.files.first { path == "/widgets/" + $0.key }
      guard let file else { return .refusal(404, "There is no such page.") }
      let type = file.key.hasSuffix(".js") ? "javascript" : file.key.hasSuffix(".css") ? "css" : "html"
      return HTTPResponse(type: "text/\(type); charset=utf-8", body: file.value)
    }
  }

  package var address: String { "http://127.0.0.1:\(server.port)/\(token)/" }

  package func serve(until isDone: () -> Bool) { while !isDone() { server.serve() } }
}
