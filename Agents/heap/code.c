// Keeps track of the code that is mapped: for the recorder, which names it, and for libunwind.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "agent.h"

enum { MOST_REGIONS = 1 << 14, MOST_OBJECTS = 1 << 12, MOST_HEADERS = 16 };

// The executable regions that the recorder has been told of, in order. They are read without the lock: a stale answer
// costs one more look at the maps.
static struct { uintptr_t start, end; } regions[MOST_REGIONS];
static int region_count;
// Pages that turned out not to be code, so that a bad frame does not cause a look each time.
static uintptr_t strays[64];

static void add_region(const char *line, size_t length) {
  char *rest;
  uintptr_t start = strtoul(line, &rest, 16), end = *rest == '-' ? strtoul(rest + 1, &rest, 16) : 0;
  if (rest + 4 >= line + length || rest[3] != 'x') return;
  send_text(line, length);
  if (region_count == MOST_REGIONS) return;
  regions[region_count].start = start;
  regions[region_count].end = end;
  STORE(region_count, region_count + 1);
}

static bool is_known(uintptr_t address) {
  int count = LOAD(region_count), low = 0;
  for (int high = count; low < high;) {
    int middle = (low + high) / 2;
    if (regions[middle].end > address) high = middle; else low = middle + 1;
  }
  return low < count && regions[low].start <= address;
}

// With an address, only if another thread has not just told of it.
static void send_maps_for(uintptr_t address) {
  while (__atomic_exchange_n(&process->maps_lock, 1, __ATOMIC_ACQUIRE)) pause_briefly();
  if (!address || !is_known(address)) {
    STORE(region_count, 0);
    // Unlike /proc/self, this still works after the main thread has ended.
    read_lines("/proc/thread-self/maps", add_region);
    send_event(SHARK_HEAP_NOTE, SHARK_HEAP_MAPS, NULL);
    if (address && !is_known(address)) strays[address >> 12 & 63] = address >> 12;
  }
  STORE(process->maps_lock, 0);
}

void send_maps(void) { send_maps_for(0); }

void announce_code(uintptr_t address) {
  // While the lock is held, a region is listed here before the recorder has the whole list.
  if (!LOAD(process->maps_lock) && (is_known(address) || strays[address >> 12 & 63] == address >> 12)) return;
  send_maps_for(address);
}

// A copy of what the loader says of an object. libunwind reads these, and so never takes the loader's lock, which the
// program may hold against it, or may have left locked in a fork.
static struct object {
  uintptr_t base, start, end, name_hash;
  // The last look at the loader's list that found it.
  uint64_t seen;
  int header_count;
  ElfW(Phdr) headers[MOST_HEADERS];
} objects[MOST_OBJECTS];
static int object_count;
static uint64_t looks, complete_look, loads_and_unloads;
static uintptr_t loader_start, loader_end;
bool was_code_replaced;

bool is_in_loader(uintptr_t address) { return address >= loader_start && address < loader_end; }

#pragma weak _r_debug
bool is_loader_at_work(void) { return &_r_debug && _r_debug.r_state != RT_CONSISTENT; }

typedef int (*visitor)(struct dl_phdr_info *, size_t, void *);

static int visit_loaded(visitor visit, void *context) {
  static int (*next)(visitor, void *);
  if (!next) next = (int (*)(visitor, void *))dlsym(RTLD_NEXT, "dl_iterate_phdr");
  return next(visit, context);
}

static void describe(struct object *object, const struct dl_phdr_info *info) {
  *object = (struct object){.base = info->dlpi_addr, .start = UINTPTR_MAX};
  for (const char *name = info->dlpi_name; name && *name; name++) object->name_hash = object->name_hash * 31 + (uintptr_t)*name;
  for (const ElfW(Phdr) *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum; header++) {
    bool is_needed = header->p_type == PT_LOAD || header->p_type == PT_GNU_EH_FRAME || header->p_type == PT_DYNAMIC;
    if (is_needed && object->header_count < MOST_HEADERS) object->headers[object->header_count++] = *header;
    uintptr_t start = info->dlpi_addr + header->p_vaddr;
    if (header->p_type == PT_LOAD && start < object->start) object->start = start;
    if (header->p_type == PT_LOAD && start + header->p_memsz > object->end) object->end = start + header->p_memsz;
  }
}

// The loader's lock keeps these calls apart.
static int note_object(struct dl_phdr_info *info, size_t size, void *context) {
  (void)size;
  uint64_t *look = context;
  if (!*look && info->dlpi_adds + info->dlpi_subs == loads_and_unloads) return 1;
  if (!*look) *look = ++looks, loads_and_unloads = info->dlpi_adds + info->dlpi_subs;
  static struct object found;
  describe(&found, info);
  if (found.base && found.base == getauxval(AT_BASE)) loader_start = found.start, loader_end = found.end;
  struct object *place = objects + object_count;
  for (struct object *object = objects; object < objects + object_count; object++) {
    if (object->start >= found.end || found.start >= object->end) continue;
    if (object->base == found.base && object->name_hash == found.name_hash &&
        !memcmp(object->headers, found.headers, sizeof found.headers)) {
      STORE(object->seen, *look);
      return 0;
    }
    STORE(was_code_replaced, true);
    STORE(object->seen, 0);
    place = object;
  }
  if (place == objects + MOST_OBJECTS) return 0;
  *place = found;
  STORE(place->seen, *look);
  if (place == objects + object_count) STORE(object_count, object_count + 1);
  return 0;
}

bool refresh_objects(void) {
  uint64_t look = 0;
  visit_loaded(note_object, &look);
  if (look > LOAD(complete_look)) STORE(complete_look, look);
  return look != 0;
}

EXPORTED int dl_iterate_phdr(visitor visit, void *context) {
  if (!self.is_unwinding) return visit_loaded(visit, context);
  int result = 0;
  for (struct object *object = objects; !result && object < objects + LOAD(object_count); object++) {
    if (LOAD(object->seen) < LOAD(complete_look)) continue;
    struct dl_phdr_info info = {.dlpi_addr = object->base, .dlpi_name = "", .dlpi_phdr = object->headers,
                                .dlpi_phnum = (ElfW(Half))object->header_count};
    result = visit(&info, sizeof info, context);
  }
  return result;
}
