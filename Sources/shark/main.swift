import Glibc
import SharkCommands

exit(Shark.run(Array(CommandLine.arguments.dropFirst())))
