// What the Java agent tells the recorder. Each JVM has one ring of 64-bit words in shared memory. The recorder holds an
// flock on that memory's file, by which the agent knows that it is alive.
#ifndef SHARK_JAVA_PROTOCOL_H
#define SHARK_JAVA_PROTOCOL_H

#include <stdint.h>

// The agent's options are "MODE,KERNEL,INTERVAL,TOKEN,SOCKET,CLASSES". KERNEL is 1 where the recorder samples the kernel.
// The interval is in nanoseconds or bytes. A launched JVM sends the token and the ring to the socket, whose name is in the
// abstract namespace; with no socket, the recorder finds the ring in /proc. CLASSES are patterns, between colons.
#define SHARK_JAVA_TIME 1
#define SHARK_JAVA_ALLOCATIONS 2
#define SHARK_JAVA_CALLS 3

// Why an attach fails.
#define SHARK_JAVA_BUSY 71
#define SHARK_JAVA_SIGNAL_TAKEN 72
#define SHARK_JAVA_UNSUPPORTED 73
#define SHARK_JAVA_NO_ROOM 74

#define SHARK_JAVA_RING_NAME "shark-java-1"
#define SHARK_JAVA_WORDS (1 << 20)
#define SHARK_JAVA_LONGEST_RECORD (1 << 17)
#define SHARK_JAVA_DEEPEST 4096

// A record starts with two words. The first has, from its lowest bit, the kind in 8 bits, the record's length in words
// in 24, the thread in 22, and the CPU plus one, or zero, in 10; it is zero until the rest is there. The second is the
// time. Below, n is a word, a text ends with a zero byte, and frames are a count and then, from the leaf, a method and a
// bytecode index each.

// Texts: the working folder, the class path and the command.
#define SHARK_JAVA_START 1
// Texts: the class's signature and source file. Then, for each method: n ID, texts of name and signature, n lines, and for
// each line its bytecode index and number in 16 bits each. An ID of zero, or the record's end, ends them.
#define SHARK_JAVA_CLASS 2
// n thread, n which of its time the agent samples from now on, text of its name.
#define SHARK_JAVA_THREAD 3
#define SHARK_JAVA_NO_TIME 0
#define SHARK_JAVA_USER_TIME 1
#define SHARK_JAVA_ALL_TIME 2
// n thread. In a time profile, the agent no longer samples it; otherwise it has ended.
#define SHARK_JAVA_THREAD_END 4
// n address, n size, n method or zero, text of a stub's name.
#define SHARK_JAVA_CODE 5
// n periods, n AsyncGetCallTrace's error or zero, n the address of code that was stepped out of or zero, the frames, n bytes
// of native stack. Where there are any: 17 registers, in the order of mcontext_t, and those bytes.
#define SHARK_JAVA_SAMPLE 6
// n serial, n size, the frames, text of the class's signature.
#define SHARK_JAVA_ALLOCATE 7
// n serial, of an object that was collected, or that is still reachable at the end.
#define SHARK_JAVA_RELEASE 8
#define SHARK_JAVA_REACHABLE 9
// All reachable objects have been told of.
#define SHARK_JAVA_CENSUS 10
// A collection has ended.
#define SHARK_JAVA_COLLECTION 11
// n, with the method in its low half, and in its high half a number for the Java thread, which may be a virtual one.
#define SHARK_JAVA_ENTER 12
#define SHARK_JAVA_EXIT 13
// The same, as that method catches an exception.
#define SHARK_JAVA_CATCH 14
// n nanoseconds that tracing adds to a call.
#define SHARK_JAVA_CALL_COST 15
// Text of a warning.
#define SHARK_JAVA_WARNING 16

// The words follow it. The first two counters have a cache line each.
struct shark_java_ring {
  // The next word to be claimed.
  uint64_t head, after_head[7];
  // The recorder has read and zeroed all before this word.
  uint64_t tail, after_tail[7];
  // The recorder sets these: once it has the lock, while it wants no events, and to end the recording.
  uint64_t is_held, is_paused, is_closed;
  // The agent sets these: once it has told of all that was there, once it has sent everything, the records that it
  // dropped, the nanoseconds that it waited or rewrote classes, and the process's ID in its own PID namespace.
  uint64_t is_ready, is_done, lost, waited, pid;
};

#endif
