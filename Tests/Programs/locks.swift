// One thread keeps a mutex for long, while others pass it on.
import Glibc
import Synchronization

enum Shared {
  static let table = Mutex(0)
}

@inline(never) func hog() { Shared.table.withLock { $0 += Int(usleep(5000)) } }

func pass(_: UnsafeMutableRawPointer?) -> UnsafeMutableRawPointer? {
  while usleep(500) == 0 { Shared.table.withLock { $0 += 1 } }
  return nil
}

var thread = pthread_t()
for _ in 0..<3 { pthread_create(&thread, nil, pass, nil) }
for _ in 0..<30 {
  hog()
  usleep(1000)
}
