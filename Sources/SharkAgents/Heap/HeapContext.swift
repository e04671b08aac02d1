import SharkCollector
import SharkConvert

/// What all the processes of a malloc trace report to.
struct HeapContext {
  let converter: Converter
  let agenda: Agenda
  let storesArguments: Bool
  let untraced: UntracedCode
  let launches: LaunchBook
}
