import Glibc
import SharkCommands

exit(Shark.main())
