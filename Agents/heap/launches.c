// Tells the recorder of the programs that are run and the libraries that are loaded, so that it knows what it cannot see.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "machine.h"
#include "recorder.h"
#include "ring.h"
#include "system.h"
#include "threads.h"

#pragma weak gnu_get_libc_version

enum { UNKNOWN_PID = 0 };

static struct {
  __typeof__(execve) *execve;
  __typeof__(execvpe) *execvpe;
  __typeof__(fexecve) *fexecve;
  __typeof__(posix_spawn) *posix_spawn;
  __typeof__(posix_spawnp) *posix_spawnp;
  void *system;
  void *popen;
  void *dlmopen;
  void *dlopen;
} next;
static const char *agent_path = "";

#define FIND(name) next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name)

// A child of fork or vfork must not enter the loader, so all are looked up at the start.
__attribute__((constructor)) static void find_next(void) {
  if (next.dlopen) return;
  Dl_info own;
  if (dladdr(&next, &own)) agent_path = own.dli_fname;
  FIND(execve);
  FIND(execvpe);
  FIND(fexecve);
  FIND(posix_spawn);
  FIND(posix_spawnp);
  FIND(system);
  FIND(popen);
  // musl has no dlmopen, and a failed lookup would leave an error for the program to find.
  if (&gnu_get_libc_version) FIND(dlmopen);
  FIND(dlopen);
}

static bool has_variable(char *const variables[], const char *prefix, const char *part) {
  for (; variables && *variables; variables++) {
    if (strncmp(*variables, prefix, strlen(prefix)) == 0 && strstr(*variables, part)) return true;
  }
  return false;
}

// What would keep a program that starts now from greeting. The program itself would have no way to say it.
static int foresee_obstacle(char *const variables[]) {
  bool is_preloaded =
      has_variable(variables, "LD_PRELOAD=", agent_path) && has_variable(variables, SHARK_HEAP_VARIABLE "=", "");
  if (!is_preloaded) return SHARK_HEAP_NOT_PRELOADED;
  if (access(agent_path, R_OK) != 0) return SHARK_HEAP_AGENT_UNREADABLE;
  return is_in_other_network() ? SHARK_HEAP_OTHER_NETWORK : SHARK_HEAP_NO_OBSTACLE;
}

static void send_number(uint64_t number) {
  char text[sizeof "18446744073709551615"];
  char *end = put_number(text, number, 10);
  *end = ' ';
  send_text(text, (size_t)(end + 1 - text));
}

static void tell_of_program(unsigned note, pid_t pid, const char *path, char *const variables[]) {
  if (!enter()) return;
  int saved = errno;
  int obstacle = note == SHARK_HEAP_EXEC_FAILED ? SHARK_HEAP_NO_OBSTACLE : foresee_obstacle(variables);
  send_number((uint64_t)pid);
  send_number((uint64_t)obstacle);
  send_string(path, note);
  errno = saved;
  leave();
}

static void before_exec(const char *path, char *const variables[]) {
  find_next();
  tell_of_program(SHARK_HEAP_EXEC, getpid(), path, variables);
}

// An exec returns only to fail.
static int after_exec(const char *path, int result) {
  tell_of_program(SHARK_HEAP_EXEC_FAILED, getpid(), path, NULL);
  return result;
}

static int run_path(const char *path, char *const words[], char *const variables[]) {
  before_exec(path, variables);
  return after_exec(path, next.execve(path, words, variables));
}

static int run_name(const char *name, char *const words[], char *const variables[]) {
  before_exec(name, variables);
  return after_exec(name, next.execvpe(name, words, variables));
}

EXPORTED int execve(const char *path, char *const words[], char *const variables[]) {
  return run_path(path, words, variables);
}

EXPORTED int execvpe(const char *name, char *const words[], char *const variables[]) {
  return run_name(name, words, variables);
}

EXPORTED int execv(const char *path, char *const words[]) { return run_path(path, words, environ); }

EXPORTED int execvp(const char *name, char *const words[]) { return run_name(name, words, environ); }

EXPORTED int fexecve(int file, char *const words[], char *const variables[]) {
  before_exec(words[0], variables);
  return after_exec(words[0], next.fexecve(file, words, variables));
}

typedef int (*runner)(const char *, char *const[], char *const[]);

// The words end with a null pointer. With `has_variables`, the environment follows that.
static int run_list(runner run, const char *path, const char *first, va_list rest, bool has_variables) {
  va_list counted;
  va_copy(counted, rest);
  size_t count = 1;
  while (va_arg(counted, char *)) count++;
  va_end(counted);
  char *words[count + 1];
  words[0] = (char *)first;
  for (size_t index = 1; index <= count; index++) words[index] = va_arg(rest, char *);
  return run(path, words, has_variables ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(name, run, has_variables) \
  EXPORTED int name(const char *path, const char *first, ...) { \
    va_list rest; \
    va_start(rest, first); \
    int result = run_list(run, path, first, rest, has_variables); \
    va_end(rest); \
    return result; \
  }

EXEC_LIST(execl, run_path, false)
EXEC_LIST(execlp, run_name, false)
EXEC_LIST(execle, run_path, true)

#define SPAWN(name) \
  EXPORTED int name(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions, \
                    const posix_spawnattr_t *attributes, char *const words[], char *const variables[]) { \
    find_next(); \
    pid_t unwanted; \
    if (!child) child = &unwanted; \
    int error = next.name(child, path, actions, attributes, words, variables); \
    if (!error) tell_of_program(SHARK_HEAP_SPAWNED, *child, path, variables); \
    return error; \
  }

SPAWN(posix_spawn)
SPAWN(posix_spawnp)

// The C library starts this shell without calling any of the functions above.
static void before_shell(void) {
  find_next();
  tell_of_program(SHARK_HEAP_SPAWNED, UNKNOWN_PID, "/bin/sh", environ);
}

__attribute__((used)) void *before_system(void) {
  before_shell();
  return next.system;
}

__attribute__((used)) void *before_popen(void) {
  before_shell();
  return next.popen;
}

static void tell_of_library(unsigned note, const char *path) {
  if (!enter()) return;
  send_string(path, note);
  leave();
}

__attribute__((used)) void *before_dlopen(const char *path, int flags) {
  find_next();
  if (flags & RTLD_DEEPBIND) tell_of_library(SHARK_HEAP_DEEP_BOUND, path);
  return next.dlopen;
}

__attribute__((used)) void *before_dlmopen(Lmid_t namespace, const char *path, int flags) {
  find_next();
  if (namespace != LM_ID_BASE) {
    tell_of_library(SHARK_HEAP_OWN_NAMESPACE, path);
  } else if (flags & RTLD_DEEPBIND) {
    tell_of_library(SHARK_HEAP_DEEP_BOUND, path);
  }
  return next.dlmopen;
}

// The loader searches by the return address, and the agent's frames do not belong in the program's stacks.
FORWARD(system, before_system)
FORWARD(popen, before_popen)
FORWARD(dlopen, before_dlopen)
FORWARD(dlmopen, before_dlmopen)
