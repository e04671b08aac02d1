#define _GNU_SOURCE
#include "family.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "recorder.h"
#include "system.h"

#define HEADER_BYTES ((size_t)SHARK_HEAP_HEADER_BYTES)
#define RING_BYTES (HEADER_BYTES + SHARK_HEAP_SLOTS * sizeof(struct shark_heap_slot))

enum {
  // Only the recorder frees a ring's pages, so children wait when it is this far behind.
  MOST_UNNOTICED_RINGS = 256,
  PAUSES_BETWEEN_PROBES = PAUSES_PER_SECOND / 10,
  // How long a recorder that may be dead is waited for.
  MOST_SILENT_PAUSES = 10 * PAUSES_PER_SECOND,
};

// A child inherits both.
static struct shark_heap_family *family;
static uint64_t ring_capacity;

void count_obstacle(int obstacle) {
  if (!LOAD(family->is_closed)) ADD(family->obstacles[obstacle], 1);
}

static bool is_recorder_lost(const struct wait *wait) {
  enum presence presence = probe_recorder();
  // A recorder that is stopped is waited for, unless it may never have received this family's file.
  if (presence == PRESENT && wait->heartbeat) return false;
  return presence == GONE || wait->silent_pauses >= MOST_SILENT_PAUSES;
}

bool wait_for_recorder(struct wait *wait) {
  if (LOAD(family->is_closed)) return false;
  pause_briefly();
  uint64_t heartbeat = LOAD(family->heartbeat);
  // Pauses are counted, and not time, since the program may have been stopped along with the recorder.
  wait->silent_pauses = heartbeat == wait->heartbeat ? wait->silent_pauses + 1 : 1;
  wait->heartbeat = heartbeat;
  if (wait->silent_pauses % PAUSES_BETWEEN_PROBES != 0 || !is_recorder_lost(wait)) return true;
  count_obstacle(SHARK_HEAP_RECORDER_SILENT);
  STORE(family->is_closed, 1);
  return false;
}

static struct shark_heap_ring *publish(void *memory, struct shark_heap_greeting greeting) {
  struct shark_heap_ring *ring = memory;
  // This only saves a child's address space: the child loses its pointer to the ring anyway.
  madvise(ring, RING_BYTES, MADV_DONTFORK);
  ring->greeting = greeting;
  STORE(ring->is_open, 1);
  return ring;
}

// With an old size of zero, mremap maps the same file again, and needs no descriptor.
static char *map_from_header(size_t size) {
  long address = syscall(SYS_mremap, family, 0L, size, MREMAP_MAYMOVE);
  return address == -1 ? NULL : (char *)address;
}

static void *map_ring(uint64_t index) {
  size_t offset = HEADER_BYTES + index * RING_BYTES;
  // After mlockall, the new mapping would be locked like the header, and every page of it allocated.
  syscall(SYS_munlock, family, HEADER_BYTES);
  char *start = map_from_header(offset + RING_BYTES);
  if (start) {
    unmap_memory(start, offset);
    return start + offset;
  }
  // RLIMIT_AS may leave no room for all that lies before the ring. This way needs none, but the kernel logs its use.
  start = map_from_header(RING_BYTES);
  if (!start) return NULL;
  if (syscall(SYS_remap_file_pages, start, RING_BYTES, 0L, offset / (size_t)getpagesize(), 0L) == 0) return start;
  unmap_memory(start, RING_BYTES);
  return NULL;
}

// False where the family is closed, or has no ring left.
static bool take_ring(uint64_t *index) {
  struct wait wait = {0};
  while (!LOAD(family->is_closed)) {
    *index = LOAD(family->ring_count);
    if (*index >= ring_capacity) return false;
    if (*index >= LOAD(family->noticed_count) + MOST_UNNOTICED_RINGS) {
      wait_for_recorder(&wait);
    } else if (REPLACE(family->ring_count, *index, *index + 1)) {
      return true;
    }
  }
  return false;
}

// Past the limit on a file's size, the kernel would send SIGXFSZ.
static uint64_t allowed_ring_count(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < HEADER_BYTES) return 0;
  uint64_t count = (limit.rlim_cur - HEADER_BYTES) / RING_BYTES;
  return count < SHARK_HEAP_MOST_RINGS ? count : SHARK_HEAP_MOST_RINGS;
}

struct new_family {
  long file;
  uint64_t capacity;
  // The header and the first ring.
  char *memory;
};

// Returns the obstacle.
static int create_file(struct new_family *new) {
  new->capacity = allowed_ring_count();
  if (!new->capacity) return SHARK_HEAP_FILE_SIZE_LIMIT;
  new->file = syscall(SYS_memfd_create, "shark-heap", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (new->file < 0) return errno == EMFILE || errno == ENFILE ? SHARK_HEAP_NO_DESCRIPTOR : SHARK_HEAP_NO_SHARED_MEMORY;
  bool is_prepared = syscall(SYS_ftruncate, new->file, HEADER_BYTES + new->capacity * RING_BYTES) == 0 &&
                     syscall(SYS_fcntl, new->file, F_ADD_SEALS, F_SEAL_SHRINK) == 0 &&
                     syscall(SYS_flock, new->file, LOCK_SH) == 0;
  if (!is_prepared) return SHARK_HEAP_NO_SHARED_MEMORY;
  long address = syscall(SYS_mmap, 0L, HEADER_BYTES + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, new->file, 0L);
  if (address == -1) return SHARK_HEAP_NO_SHARED_MEMORY;
  new->memory = (char *)address;
  return SHARK_HEAP_NO_OBSTACLE;
}

// Returns whether the recorder got the greeting, which says so where there is no ring.
static bool found_family(struct shark_heap_greeting greeting, struct shark_heap_ring **ring) {
  long socket = call_recorder();
  if (socket < 0) return false;
  struct new_family new = {.file = -1};
  greeting.obstacle = create_file(&new);
  struct shark_heap_family *header = (struct shark_heap_family *)new.memory;
  struct shark_heap_ring *first = NULL;
  if (header) {
    header->ring_count = 1;
    first = publish(new.memory + HEADER_BYTES, greeting);
  }
  bool has_greeted = greet(socket, greeting, header ? (int)new.file : -1);
  if (new.file >= 0) close_file(new.file);
  close_file(socket);
  if (!header) return has_greeted;
  if (!has_greeted) {
    unmap_memory(header, HEADER_BYTES + RING_BYTES);
    return false;
  }
  if (family) unmap_memory(family, HEADER_BYTES);
  family = header;
  ring_capacity = new.capacity;
  *ring = first;
  return true;
}

struct shark_heap_ring *open_ring(struct shark_heap_greeting greeting) {
  uint64_t index;
  if (family && take_ring(&index)) {
    void *memory = map_ring(index);
    if (memory) return publish(memory, greeting);
    count_obstacle(SHARK_HEAP_RING_UNMAPPED);
    return NULL;
  }
  if (family && LOAD(family->is_closed)) return NULL;
  struct shark_heap_ring *ring = NULL;
  if (!found_family(greeting, &ring) && family) count_obstacle(SHARK_HEAP_NO_RING_LEFT);
  return ring;
}
