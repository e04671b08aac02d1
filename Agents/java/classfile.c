// Reads and writes class files, as in chapter 4 of the Java Virtual Machine Specification.
#include "agent.h"

#include <stdlib.h>
#include <string.h>

enum { UTF8 = 1, INTEGER = 3, LONG = 5, DOUBLE = 6, CLASS = 7, METHOD = 10, NAME_AND_TYPE = 12 };
enum { PUBLIC = 1, STATIC = 8, FINAL = 16, NATIVE = 256, BRIDGE = 64 };

const char *const hook_names[HOOK_COUNT] = {"enter", "exit", "caught"};

// The contents of a constant, which fail to read where it is of another kind.
static struct reader constant(const struct pool *pool, unsigned index, unsigned kind) {
  struct reader entry = pool->old[index < pool->old_count ? index : 0];
  return take_number(&entry, 1) == kind ? entry : (struct reader){entry.end, entry.end, true};
}

struct reader text_constant(const struct pool *pool, unsigned index) {
  struct reader entry = constant(pool, index, UTF8);
  return take(&entry, take_number(&entry, 2));
}

bool is_text(const struct pool *pool, unsigned index, const char *characters) {
  struct reader entry = text_constant(pool, index);
  return (size_t)(entry.end - entry.next) == strlen(characters) && !memcmp(entry.next, characters, strlen(characters));
}

bool is_constructor_call(const struct pool *pool, unsigned index) {
  struct reader method = constant(pool, index, METHOD), name = constant(pool, take_number(&method, 4) & 0xffff, NAME_AND_TYPE);
  return is_text(pool, take_number(&name, 2), "<init>");
}

static bool read_pool(struct pool *pool, struct reader *file) {
  static const uint8_t sizes[] = {[3] = 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, [15] = 3, 2, 4, 4, 2, 2};
  pool->count = pool->old_count = take_number(file, 2);
  if (!(pool->old = calloc(pool->count + 1, sizeof *pool->old))) return false;
  for (unsigned index = 1; index < pool->count; index++) {
    const uint8_t *start = file->next;
    unsigned kind = take_number(file, 1);
    if (kind != UTF8 && (kind >= COUNT(sizes) || !sizes[kind])) return false;
    take(file, kind == UTF8 ? take_number(file, 2) : sizes[kind]);
    pool->old[index] = (struct reader){start, file->next, false};
    index += kind == LONG || kind == DOUBLE;
  }
  return !file->has_failed;
}

static unsigned add(struct pool *pool, unsigned kind, unsigned size, uint32_t value) {
  put_number(&pool->added, 1, kind);
  put_number(&pool->added, size, value);
  return pool->count++;
}

static unsigned add_text(struct pool *pool, const char *characters) {
  unsigned index = add(pool, UTF8, 2, (uint32_t)strlen(characters));
  put(&pool->added, characters, strlen(characters));
  return index;
}

static unsigned add_class(struct pool *pool, const char *name) { return add(pool, CLASS, 2, add_text(pool, name)); }

// Returns the constant of their class.
static unsigned add_hooks(struct pool *pool) {
  unsigned class = add_class(pool, HOOK_CLASS), type = add_text(pool, "(I)V");
  for (int hook = 0; hook < HOOK_COUNT; hook++)
    pool->hooks[hook] = add(pool, METHOD, 4, class << 16 | add(pool, NAME_AND_TYPE, 4, add_text(pool, hook_names[hook]) << 16 | type));
  return class;
}

// Frees the pool and the body.
static struct buffer assemble(uint32_t version, struct pool *pool, struct reader old_constants, struct buffer *body) {
  struct buffer file = {.has_failed = pool->added.has_failed || body->has_failed || pool->count > 0xffff};
  put_number(&file, 4, 0xcafebabe);
  put_number(&file, 4, version);
  put_number(&file, 2, pool->count);
  put_rest(&file, old_constants);
  put(&file, pool->added.bytes, pool->added.size);
  put(&file, body->bytes, body->size);
  free(pool->old), free(pool->added.bytes), free(body->bytes);
  return file;
}

static void put_shorts(struct buffer *buffer, const unsigned *values, size_t count) {
  for (size_t index = 0; index < count; index++) put_number(buffer, 2, values[index]);
}
#define PUT_SHORTS(buffer, ...) put_shorts(buffer, (unsigned[]){__VA_ARGS__}, COUNT(((unsigned[]){__VA_ARGS__})))

// The three native hooks, and: static void repeat(int n) { do { enter(0); exit(0); } while (--n > 0); }
struct buffer hook_class(void) {
  struct pool pool = {.count = 1};
  struct buffer body = {0};
  unsigned class = add_hooks(&pool), type = add_text(&pool, "(I)V");
  PUT_SHORTS(&body, PUBLIC | FINAL, class, add_class(&pool, "java/lang/Object"), 0, 0, HOOK_COUNT + 1);
  for (int hook = 0; hook < HOOK_COUNT; hook++) PUT_SHORTS(&body, PUBLIC | STATIC | NATIVE, add_text(&pool, hook_names[hook]), type, 0);
  const uint8_t code[] = {0x03, 0xb8, 0, (uint8_t)pool.hooks[ENTER_HOOK], 0x03, 0xb8, 0, (uint8_t)pool.hooks[EXIT_HOOK],
                          0x84, 0, 0xff, 0x1a, 0x9d, 0xff, 0xf4, 0xb1};
  PUT_SHORTS(&body, STATIC, add_text(&pool, "repeat"), type, 1, add_text(&pool, "Code"), 0, sizeof code + 12, 1, 1, 0, sizeof code);
  put(&body, code, sizeof code);
  PUT_SHORTS(&body, 0, 0, 0);
  // A class of Java 5 needs no stack map.
  return assemble(49, &pool, (struct reader){0}, &body);
}

static void skip_attributes(struct reader *file) {
  for (unsigned count = take_number(file, 2); count; count--) take(file, 2), take(file, take_number(file, 4));
}

static void put_constant_text(struct buffer *record, struct reader characters) {
  put_text(record, (const char *)characters.next, (size_t)(characters.end - characters.next));
}

// `names` gets the method as a record of a class lists it.
static void put_method(struct buffer *body, struct reader *file, struct pool *pool, struct buffer *names, const char *class) {
  static uint32_t last_id;
  struct reader head = take(file, 8);
  put_rest(body, head);
  unsigned flags = take_number(&head, 2), name = take_number(&head, 2), type = take_number(&head, 2);
  for (unsigned count = take_number(&head, 2); count; count--) {
    unsigned kind = take_number(file, 2), line = 0;
    struct reader contents = take(file, take_number(file, 4));
    put_number(body, 2, kind);
    put_number(body, 4, 0);
    size_t start = body->size;
    // A bridge only calls the method of its name, which would then count twice.
    bool is_wanted = is_text(pool, kind, "Code") && !(flags & BRIDGE);
    uint32_t id = is_wanted ? __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED) : 0;
    if (is_wanted && put_traced_code(body, contents, pool, add(pool, INTEGER, 4, id), is_text(pool, name, "<init>"), &line)) {
      put_word(names, id);
      put_constant_text(names, text_constant(pool, name));
      put_constant_text(names, text_constant(pool, type));
      put_word(names, 1);
      put(names, (uint16_t[]){0, (uint16_t)line}, 4);
    } else {
      struct reader shown = text_constant(pool, name);
      if (is_wanted) warn("The method %s.%.*s is not traced: it is too long to take hooks.", class, (int)(shown.end - shown.next), shown.next);
      body->size = start;
      put_rest(body, contents);
    }
    set_number(body, start - 4, 4, (uint32_t)(body->size - start));
  }
}

static void send_names(const char *name, struct reader attributes, const struct pool *pool, struct buffer *names) {
  struct reader source = {0};
  for (unsigned count = take_number(&attributes, 2); count; count--) {
    bool is_source = is_text(pool, take_number(&attributes, 2), "SourceFile");
    struct reader contents = take(&attributes, take_number(&attributes, 4));
    if (is_source) source = text_constant(pool, take_number(&contents, 2));
  }
  if (names->size && !names->has_failed)
    SEND(SHARK_JAVA_CLASS, {"L", 1}, {name, strlen(name)}, text(";"), {source.next ? (const void *)source.next : "", (size_t)(source.end - source.next)},
         text(""), {names->bytes, names->size});
  free(names->bytes);
}

struct buffer traced_class(const char *name, struct reader file) {
  struct pool pool = {0};
  struct buffer body = {0}, names = {0};
  bool is_class = take_number(&file, 4) == 0xcafebabe;
  uint32_t version = take_number(&file, 4);
  const uint8_t *start = file.next;
  if (!is_class || !read_pool(&pool, &file)) return free(pool.old), (struct buffer){.has_failed = true};
  struct reader old_constants = {start + 2, file.next, false};
  add_hooks(&pool);
  pool.throwable = add_class(&pool, "java/lang/Throwable");
  pool.stack_map_name = add_text(&pool, "StackMapTable");
  pool.has_stack_maps = (version & 0xffff) >= 50;

  take(&file, 6);
  take(&file, 2 * take_number(&file, 2));
  for (unsigned fields = take_number(&file, 2); fields; fields--) take(&file, 6), skip_attributes(&file);
  unsigned methods = take_number(&file, 2);
  put_rest(&body, (struct reader){old_constants.end, file.next, false});
  for (; methods && !file.has_failed; methods--) put_method(&body, &file, &pool, &names, name);
  put_rest(&body, file);
  body.has_failed |= file.has_failed;
  send_names(name, file, &pool, &names);
  return assemble(version, &pool, old_constants, &body);
}
