#define _GNU_SOURCE
#include "objects.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "region_table.h"
#include "regions.h"
#include "state.h"

enum { MOST_OBJECTS = 1 << 13, MOST_HEADERS = 16 };

// libunwind reads these, and so never takes the loader's lock, which the program may hold against it, or may have left
// locked in a fork. An object keeps its place while it is loaded.
static struct object {
  uintptr_t base;
  uint64_t name_hash;
  int header_count;
  ElfW(Phdr) headers[MOST_HEADERS];
} objects[MOST_OBJECTS];

// Kept apart, so that a search by address reads little memory. A free place has an end of zero.
static struct extent {
  uintptr_t start;
  uintptr_t end;
} extents[MOST_OBJECTS];
static int place_count;
static struct extent loader;

// The rest is guarded by the loader's lock. These are the places of the loaded objects, in the loader's order.
static int listed[MOST_OBJECTS];
static int listed_count;
static int first_free_place;
static uint64_t known_loads;
static uint64_t known_unloads;

static bool contains(const struct extent *extent, uintptr_t address) {
  return address < LOAD(extent->end) && address >= extent->start;
}

bool is_in_loader(uintptr_t address) { return contains(&loader, address); }

#pragma weak _r_debug
bool is_loader_at_work(void) { return &_r_debug && _r_debug.r_state != RT_CONSISTENT; }

typedef int (*visitor)(struct dl_phdr_info *, size_t, void *);

static int visit_loaded(visitor visit, void *context) {
  static int (*next)(visitor, void *);
  if (!next) next = (int (*)(visitor, void *))dlsym(RTLD_NEXT, "dl_iterate_phdr");
  return next(visit, context);
}

static uint64_t name_hash(const struct dl_phdr_info *info) {
  return info->dlpi_name ? hash_bytes(0, info->dlpi_name, strlen(info->dlpi_name)) : 0;
}

static bool is_code(const ElfW(Phdr) *header) { return header->p_type == PT_LOAD && header->p_flags & PF_X; }

static uintptr_t page_start(uintptr_t address) { return address & -(uintptr_t)getpagesize(); }

static uintptr_t page_end(uintptr_t address) { return page_start(address + (uintptr_t)getpagesize() - 1); }

static struct extent copy_headers(struct object *object, const struct dl_phdr_info *info) {
  struct extent extent = {.start = UINTPTR_MAX};
  object->header_count = 0;
  for (int index = 0; index < info->dlpi_phnum; index++) {
    const ElfW(Phdr) *header = &info->dlpi_phdr[index];
    bool is_needed = header->p_type == PT_LOAD || header->p_type == PT_GNU_EH_FRAME || header->p_type == PT_DYNAMIC;
    if (is_needed && object->header_count < MOST_HEADERS) object->headers[object->header_count++] = *header;
    if (header->p_type != PT_LOAD) continue;
    uintptr_t start = info->dlpi_addr + header->p_vaddr;
    if (start < extent.start) extent.start = start;
    if (start + header->p_memsz > extent.end) extent.end = start + header->p_memsz;
  }
  return extent;
}

// The first look follows a scan of the maps, which has told of everything unless there is no /proc.
static void announce_object(const struct dl_phdr_info *info, bool is_first_look) {
  // The loader has no name for the program itself.
  const char *path = info->dlpi_name && *info->dlpi_name ? info->dlpi_name : (const char *)getauxval(AT_EXECFN);
  for (int index = 0; path && index < info->dlpi_phnum; index++) {
    const ElfW(Phdr) *header = &info->dlpi_phdr[index];
    uintptr_t start = info->dlpi_addr + header->p_vaddr;
    if (!is_code(header) || !header->p_filesz || (is_first_look && region_at(start))) continue;
    announce_segment(path, page_start(start), page_end(start + header->p_filesz), page_start(header->p_offset));
  }
}

// Returns its place.
static int add_object(const struct dl_phdr_info *info) {
  while (first_free_place < place_count && extents[first_free_place].end) first_free_place++;
  int place = first_free_place;
  if (place == MOST_OBJECTS) return -1;
  objects[place].base = info->dlpi_addr;
  objects[place].name_hash = name_hash(info);
  struct extent extent = copy_headers(&objects[place], info);
  if (info->dlpi_addr && info->dlpi_addr == getauxval(AT_BASE)) loader = extent;
  extents[place].start = extent.start;
  STORE(extents[place].end, extent.end);
  if (place == place_count) STORE(place_count, place + 1);
  return place;
}

static void drop_object(int place) {
  const struct object *object = &objects[place];
  STORE(extents[place].end, 0);
  if (place < first_free_place) first_free_place = place;
  for (int index = 0; index < object->header_count; index++) {
    if (is_code(&object->headers[index])) retire_segment(object->base + object->headers[index].p_vaddr);
  }
}

// One pass over the loader's list. The loader adds at the end and keeps the order, so the two lists can be merged.
struct look {
  bool has_changed;
  bool is_first;
  bool has_unloads;
  // The next entry of the old list, and that list's length. The new list overwrites it from the start.
  int next_old;
  int old_count;
};

static bool begin_look(struct look *look, const struct dl_phdr_info *info) {
  if (info->dlpi_adds == known_loads && info->dlpi_subs == known_unloads && listed_count) return false;
  look->has_changed = true;
  look->is_first = listed_count == 0;
  look->has_unloads = info->dlpi_subs != known_unloads;
  look->old_count = listed_count;
  known_loads = info->dlpi_adds;
  known_unloads = info->dlpi_subs;
  listed_count = 0;
  return true;
}

static bool is_same(const struct object *object, const struct dl_phdr_info *info) {
  return object->base == info->dlpi_addr && object->name_hash == name_hash(info);
}

static int note_object(struct dl_phdr_info *info, UNUSED size_t size, void *context) {
  struct look *look = context;
  if (!look->has_changed && !begin_look(look, info)) return 1;
  while (look->next_old < look->old_count) {
    int place = listed[look->next_old++];
    if (!look->has_unloads || is_same(&objects[place], info)) {
      listed[listed_count++] = place;
      return 0;
    }
    drop_object(place);
  }
  int place = add_object(info);
  if (place < 0) return 0;
  listed[listed_count++] = place;
  announce_object(info, look->is_first);
  return 0;
}

// The loader's lock is recursive. This outer visit holds it until the objects past the new list's end are dropped too.
static int look_under_lock(UNUSED struct dl_phdr_info *info, UNUSED size_t size, void *context) {
  struct look *look = context;
  visit_loaded(note_object, look);
  while (look->next_old < look->old_count) drop_object(listed[look->next_old++]);
  return 1;
}

bool refresh_objects(void) {
  struct look look = {0};
  visit_loaded(look_under_lock, &look);
  return look.has_changed;
}

EXPORTED int dl_iterate_phdr(visitor visit, void *context) {
  if (!self.is_unwinding) return visit_loaded(visit, context);
  uintptr_t sought = self.sought;
  int count = LOAD(place_count);
  for (int place = 0; place < count; place++) {
    if (sought ? !contains(&extents[place], sought) : !LOAD(extents[place].end)) continue;
    struct dl_phdr_info info = {
        .dlpi_addr = objects[place].base,
        .dlpi_name = "",
        .dlpi_phdr = objects[place].headers,
        .dlpi_phnum = (ElfW(Half))objects[place].header_count,
    };
    int result = visit(&info, sizeof info, context);
    if (result) return result;
  }
  return 0;
}
