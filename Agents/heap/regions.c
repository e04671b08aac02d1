#define _GNU_SOURCE
#include "regions.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "region_table.h"
#include "ring.h"
#include "state.h"
#include "system.h"

enum { STRAY_PAGES = 64, MOST_BYTES_BEFORE_PATH = 128 };

// Pages that turned out not to be code, so that a bad frame does not cause a look each time.
static uintptr_t strays[STRAY_PAGES];

static void lock(void) {
  while (EXCHANGE(process->regions_lock, 1)) pause_briefly();
}

static void unlock(void) { STORE(process->regions_lock, 0); }

// It is sent first: once it is listed, other threads send frames that lie in it.
static void announce(struct region *region, const char *line, uint64_t file_version) {
  region->identity = hash_bytes(file_version, line, region->length);
  send_text(line, region->length);
  end_note(SHARK_HEAP_CODE);
  list_region(region, line);
}

static const char *next_field(const char *field, const char *end) {
  const char *space = memchr(field, ' ', (size_t)(end - field));
  return space ? space + 1 : end;
}

// The fields are "START-END rwxp OFFSET DEVICE INODE PATH": proc_pid_maps(5).
static void announce_if_new(const char *line, size_t length) {
  const char *end = line + length;
  const char *permissions = next_field(line, end);
  const char *offset = next_field(permissions, end);
  if (offset - permissions != sizeof "rwxp" || permissions[2] != 'x') return;
  const char *device = next_field(offset, end);
  char *dash;
  struct region region = {.length = length};
  region.start = parse_number(line, &dash, 16);
  region.end = parse_number(dash + 1, NULL, 16);
  region.inode = parse_number(next_field(device, end), NULL, 10);
  const struct region *known = region_at(region.start);
  if (known && known->start == region.start && known->end == region.end && known->inode == region.inode) return;
  announce(&region, line, 0);
}

// Unlike /proc/self, this still works after the main thread has ended.
static void scan_maps(void) { read_lines("/proc/thread-self/maps", announce_if_new); }

static void announce_inherited(const struct region *region) {
  send_text(region->line, region->length);
  end_note(SHARK_HEAP_INHERITED_CODE);
}

void announce_first_code(void) {
  static bool has_scanned;
  lock();
  visit_regions(announce_inherited);
  if (!has_scanned) scan_maps();
  has_scanned = true;
  unlock();
}

void announce_code(uintptr_t address) {
  uintptr_t page = address >> PAGE_BITS;
  if (region_at(address) || LOAD(strays[page % STRAY_PAGES]) == page) return;
  lock();
  // Another thread may just have told of it.
  if (!region_at(address)) scan_maps();
  if (!region_at(address)) STORE(strays[page % STRAY_PAGES], page);
  unlock();
}

// Writes the path as the maps have it, with links resolved, and returns its end. Null without /proc or a descriptor.
static char *put_resolved_path(char *text, const char *path) {
  long file = syscall(SYS_openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
  if (file < 0) return NULL;
  char link[sizeof "/proc/thread-self/fd/2147483647"];
  *put_number(stpcpy(link, "/proc/thread-self/fd/"), (uint64_t)file, 10) = 0;
  ssize_t length = readlink(link, text, PATH_MAX);
  close_file(file);
  return length > 0 ? text + length : NULL;
}

static char *put_absolute_path(char *text, const char *path) {
  if (path[0] != '/' && syscall(SYS_getcwd, text, (size_t)PATH_MAX) > 0) {
    text += strlen(text);
    if (text[-1] != '/') *text++ = '/';
  }
  return mempcpy(text, path, strnlen(path, PATH_MAX));
}

static char *put_field(char *text, uint64_t number, unsigned radix, const char *after) {
  return stpcpy(put_number(text, number, radix), after);
}

static void announce_file(const char *path, const struct stat *status, struct region *region, uint64_t offset) {
  static char line[MOST_BYTES_BEFORE_PATH + 2 * PATH_MAX];
  char *text = put_field(line, region->start, 16, "-");
  text = put_field(text, region->end, 16, " r-xp ");
  text = put_field(text, offset, 16, " ");
  text = put_field(text, major(status->st_dev), 16, ":");
  text = put_field(text, minor(status->st_dev), 16, " ");
  text = put_field(text, status->st_ino, 10, " ");
  char *end = put_resolved_path(text, path);
  if (!end) end = put_absolute_path(text, path);
  region->inode = status->st_ino;
  region->length = (size_t)(end - line);
  // A library that was rebuilt in place has the same line.
  announce(region, line, hash_bytes(0, &status->st_ctim, sizeof status->st_ctim));
}

void announce_segment(const char *path, uintptr_t start, uintptr_t end, uint64_t offset) {
  struct region region = {.start = start, .end = end};
  struct stat status;
  lock();
  if (stat(path, &status) == 0) {
    announce_file(path, &status, &region, offset);
  } else {
    scan_maps();
  }
  unlock();
}

void retire_segment(uintptr_t start) {
  lock();
  struct region *region = region_at(start);
  if (region) STORE(region->is_gone, true);
  unlock();
}
