import SharkCollector
import SharkConvert

/// What all the processes of a malloc trace report to.
struct HeapContext {
  let writer: HeapWriter
  let mappings: MappingWriter
  let tasks: TaskTracker
  let stacks: StackBuilder
  let agenda: Agenda
  let storesArguments: Bool
  let untraced: UntracedCode
  let launches = LaunchBook()

  init(pipeline: Pipeline, agenda: Agenda, sampleBytes: Int64?, storesArguments: Bool, untraced: UntracedCode) {
    self.agenda = agenda
    self.storesArguments = storesArguments
    self.untraced = untraced
    writer = HeapWriter(sampleBytes.map { .blocks(per: $0) } ?? .all, in: pipeline)
    mappings = MappingWriter(in: pipeline)
    tasks = pipeline.tasks
    stacks = pipeline.stacks
  }
}
