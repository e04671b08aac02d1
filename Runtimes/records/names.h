// What the program that names a system trace's files and the recorder tell each other.
#ifndef SHARK_NAMES_H
#define SHARK_NAMES_H

#include <stdint.h>

#define SHARK_MOST_CALLS 512
#define SHARK_NAMED_ARGUMENTS 5

// The roles of a call's arguments.
#define SHARK_PLAIN_ARGUMENT 0
#define SHARK_DESCRIPTOR_ARGUMENT 1
#define SHARK_FOLDER_ARGUMENT 2
#define SHARK_PATH_ARGUMENT 3
#define SHARK_ADDRESS_ARGUMENT 4

struct shark_call_plan {
  uint8_t roles[SHARK_NAMED_ARGUMENTS];
  uint8_t has_roles;
  uint8_t has_memory_roles;
  uint8_t gives_descriptor;
};

struct shark_name_settings {
  // When it changes, every descriptor is described again.
  uint32_t generation;
  // Otherwise only the tasks that have perf events of their own are looked at.
  uint32_t sees_all_tasks;
};

// The kinds of record. The first five say what is behind a descriptor, until the thread's next record of it.
#define SHARK_NAME_UNKNOWN 0
// The text has the parts of a path from the last to the first, each with a zero after it.
#define SHARK_NAME_FILE 1
#define SHARK_NAME_PIPE 2
// The text is the kernel's name for it, such as [eventpoll].
#define SHARK_NAME_ANONYMOUS 3
// The text is a Unix socket's path.
#define SHARK_NAME_SOCKET 4
// The text is the argument itself.
#define SHARK_NAME_PATH 5
#define SHARK_NAME_ADDRESS 6

// In place of an argument's number.
#define SHARK_NAME_OF_RESULT 6
#define SHARK_NAME_OF_PROGRAM 7

struct shark_socket {
  uint64_t peer_inode;
  uint8_t own_address[16];
  uint8_t peer_address[16];
  uint16_t family;
  uint16_t type;
  uint16_t protocol;
  uint16_t own_port;
  // In the network's order of bytes.
  uint16_t peer_port;
  uint16_t padding[3];
};

// Its text follows.
struct shark_name {
  uint8_t kind;
  uint8_t argument;
  uint16_t length;
  int32_t descriptor;
  uint64_t inode;
  struct shark_socket socket;
};

#endif
