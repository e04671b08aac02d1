// Tells the recorder of the programs that are run and the libraries that are loaded, so that it knows what it cannot see.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"

static struct {
  __typeof__(execve) *execve, *execvpe;
  __typeof__(fexecve) *fexecve;
  __typeof__(posix_spawn) *posix_spawn, *posix_spawnp;
  __typeof__(dlopen) *dlopen;
} next;

// A child of fork or vfork must not enter the loader, so all are looked up at the start.
__attribute__((constructor)) static void find_next(void) {
  if (next.dlopen) return;
#define FIND(name) next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name)
  FIND(execve), FIND(execvpe), FIND(fexecve), FIND(posix_spawn), FIND(posix_spawnp), FIND(dlopen);
}

static void tell(unsigned note, pid_t pid, const char *path) {
  int saved = errno;
  if (enter()) {
    char digits[12], *first = digits + sizeof digits;
    *--first = ' ';
    do *--first = (char)('0' + pid % 10);
    while (pid /= 10);
    send_text(first, (size_t)(digits + sizeof digits - first));
    if (path) send_text(path, strlen(path));
    send_event(SHARK_HEAP_NOTE, note, NULL);
    leave();
  }
  errno = saved;
}

#define EXEC(path, call) \
  find_next(); \
  tell(SHARK_HEAP_EXEC, getpid(), path); \
  int result = next.call; \
  tell(SHARK_HEAP_EXEC_FAILED, getpid(), path); \
  return result

EXPORTED int execve(const char *path, char *const words[], char *const variables[]) { EXEC(path, execve(path, words, variables)); }
EXPORTED int execv(const char *path, char *const words[]) { EXEC(path, execve(path, words, environ)); }
EXPORTED int execvpe(const char *name, char *const words[], char *const variables[]) { EXEC(name, execvpe(name, words, variables)); }
EXPORTED int execvp(const char *name, char *const words[]) { EXEC(name, execvpe(name, words, environ)); }
EXPORTED int fexecve(int file, char *const words[], char *const variables[]) { EXEC(words[0], fexecve(file, words, variables)); }

// Leaves `rest` just past the null pointer that ends the words.
#define GATHER(first) \
  va_list rest; \
  size_t count = 1; \
  va_start(rest, first); \
  while (va_arg(rest, char *)) count++; \
  va_end(rest); \
  char *words[count + 1]; \
  words[0] = (char *)first; \
  va_start(rest, first); \
  for (size_t index = 1; index <= count; index++) words[index] = va_arg(rest, char *)

EXPORTED int execl(const char *path, const char *first, ...) {
  GATHER(first);
  va_end(rest);
  EXEC(path, execve(path, words, environ));
}

EXPORTED int execlp(const char *name, const char *first, ...) {
  GATHER(first);
  va_end(rest);
  EXEC(name, execvpe(name, words, environ));
}

EXPORTED int execle(const char *path, const char *first, ...) {
  GATHER(first);
  char **variables = va_arg(rest, char **);
  va_end(rest);
  EXEC(path, execve(path, words, variables));
}

#define SPAWN(name) \
  EXPORTED int name(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions, \
                    const posix_spawnattr_t *attributes, char *const words[], char *const variables[]) { \
    find_next(); \
    pid_t own, *place = child ? child : &own; \
    int error = next.name(place, path, actions, attributes, words, variables); \
    if (!error) tell(SHARK_HEAP_EXEC, *place, path); \
    return error; \
  }

SPAWN(posix_spawn)
SPAWN(posix_spawnp)

__attribute__((used)) void *before_dlopen(const char *path, int flags) {
  find_next();
  if (flags & RTLD_DEEPBIND) tell(SHARK_HEAP_DEEP_BOUND, getpid(), path);
  return (void *)next.dlopen;
}

// It jumps on, since the loader searches by the return address.
EXPORTED __attribute__((naked)) void *dlopen(const char *path __attribute__((unused)), int flags __attribute__((unused))) {
  __asm__("push %rdi; push %rsi; push %rax; .cfi_adjust_cfa_offset 24; call before_dlopen;"
          "pop %rsi; pop %rsi; pop %rdi; .cfi_adjust_cfa_offset -24; jmp *%rax");
}
