import CAllocation
import Glibc
import SharkCommands

shark_on_failed_allocation { Shark.endForLackOfMemory() }
exit(Shark.main())
