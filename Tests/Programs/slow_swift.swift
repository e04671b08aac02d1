// Usage: slow_swift retains|checks|casts|generic|plain. Each runs for 200 ms.
import Glibc

protocol Shape { var sides: Int { get } }
struct Square: Shape { var sides = 4 }
final class Node {
  var next: Node?
  var count = 0
}

@inline(never) func step(_ node: Node) -> Node { node.next ?? node }
@inline(never) func retains(_ first: Node) -> Int {
  var node = first
  for _ in 0..<1000 { node = step(node) }
  return node === first ? 1 : 0
}

@inline(never) func bump(_ node: Node) { node.count &+= 1 }
@inline(never) func checks(_ node: Node) -> Int {
  for _ in 0..<1000 { bump(node) }
  return node.count
}

@inline(never) func casts(_ values: [Any]) -> Int { values.reduce(0) { $0 + (($1 as? Shape)?.sides ?? 0) } }

@inline(never) @_semantics("optimize.sil.specialize.generic.never")
func generic<Values: Collection>(_ values: Values) -> Int where Values.Element: Equatable {
  zip(values, values.dropFirst()).reduce(0) { $0 + ($1.0 == $1.1 ? 1 : 0) }
}

@inline(never) func plain(_ values: [Int]) -> Int { values.reduce(1) { $0 &* 31 ^ $1 } }

func run(_ mode: String) -> Int {
  let (node, shapes, numbers) = (Node(), [Any](repeating: Square(), count: 1000), Array(0..<1000))
  node.next = Node()
  let work: [String: () -> Int] = [
    "retains": { retains(node) }, "checks": { checks(node) }, "casts": { casts(shapes) },
    "generic": { generic(numbers) }, "plain": { plain(numbers) },
  ]
  guard let chosen = work[mode] else { exit(2) }
  var result = 0
  while clock() < 200_000 { for _ in 0..<50 { result &+= chosen() } }
  return result
}

print(run(CommandLine.arguments.last ?? ""))
