import SharkAdvice
import SharkAnalysis
import SharkCode
import SharkModel

/// What the page's code browser shows of a function.
package struct CodePage {
  package let function: FunctionID
  package let value: Value

  package init(_ name: String, in profile: Profile, options: AnnotateOptions) throws(Failure) {
    var options = options
    let first = try AnnotatedCode(name, in: profile, options: options)
    var (instructions, warnings) = (first.isAssembly ? first.rows : [], first.warnings)
    let id = first.annotation.sites.first?.function ?? .absent
    let isInterpreted = first.annotation.function.library?.kind == .python
    if !first.isAssembly && !isInterpreted && !first.isOnlyNamed {
      options.showsAssembly = true
      do {
        instructions = try AnnotatedCode(name, in: profile, options: options).rows
      } catch {
        warnings.append(error.description.replacing("\n", with: " "))
      }
    }
    let places = Dictionary(
      instructions.enumerated().compactMap { place, row in row.instruction.map { ($0.address, place) } }
    ) { first, _ in first }
    let arrows = JumpArrows.margins(for: instructions.map { $0.instruction?.jump.flatMap { places[$0] } })
    let assembly = zip(instructions, arrows).map { row, arrow -> Value in
      [
        "line": Value(row.line), "self": .integer(row.weights.own), "total": .integer(row.weights.total),
        "text": .text((row.text ?? "").printable),
        "address": Value(row.instruction?.address.hexadecimal), "callee": Value(row.instruction?.callee),
        "end": Value(row.instruction.map { ($0.address &+ UInt64($0.bytes.count)).hexadecimal }), "arrow": .text(arrow),
        "help": Value(row.instruction?.architecture.instructionHelp?.line(for: row.text ?? "")),
      ]
    }
    let source = (first.isAssembly ? [] : first.rows).map { row -> Value in
      [
        "line": Value(row.line), "self": .integer(row.weights.own), "total": .integer(row.weights.total),
        "text": .text(
          String((row.text ?? (row.line == nil ? "(no line)" : "")).prefix(1000)).replacing("\t", with: "    ")
            .printable),
      ]
    }
    let advice = try Advice(profile, search: options.search).findings.filter { $0.site?.function == id }.map {
      finding -> Value in
      [
        "line": Value(finding.site?.line), "rule": .text(finding.rule.name),
        "text": .text("\(finding.evidence) \(finding.rule.suggestion)".printable),
      ]
    }
    function = id
    value = [
      "title": .text(first.annotation.title.printable), "file": Value(first.rows.first?.file?.printable),
      "self": .integer(first.annotation.weights.own),
      "total": .integer(first.annotation.weights.total), "source": .list(source), "assembly": .list(assembly),
      "advice": .list(advice),
      "warnings": Value(warnings.map(\.printable)),
    ]
  }
}
