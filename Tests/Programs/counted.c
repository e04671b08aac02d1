// counted [MODE]: loops whose instructions are known, to the few that set them up. EXTRA adds to `parse`, in percent.
//   threads    two threads also run `lex`
//   children   `lex` also runs in a forked child, in a spawned one, and after an exec
//   killed     a child runs `lex`, and is killed
//   render     `draw` makes 7 allocations, and 5 more for each percent
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../Sources/CShark/include/shark.h"
#include "spin.h"

#ifndef EXTRA
#define EXTRA 0
#endif

// Two instructions a round.
#ifdef __aarch64__
#define RUN(instructions) __asm__ volatile("mov x9, %0; 1: subs x9, x9, #1; b.ne 1b" : : "r"((instructions) / 2L) : "x9", "cc")
#else
#define RUN(instructions) __asm__ volatile("mov %0, %%ecx; 1: dec %%ecx; jnz 1b" : : "i"((instructions) / 2) : "ecx")
#endif

extern char **environ;

NOINLINE void *lex(void *nothing) {
  RUN(1000000);
  return nothing;
}

NOINLINE void parse(void) {
  RUN(8000000 + EXTRA * 100000);
  lex(NULL);
  KEEP_FRAME();
}

NOINLINE void draw(void) {
  for (int count = 0; count < 7 + 5 * EXTRA; count++) {
    void *volatile block = malloc(100);
    free(block);
  }
}

static void start_children(char *program) {
  char *arguments[] = {program, "lex", NULL};
  pid_t child = fork();
  if (child == 0) _exit(lex(arguments) == NULL);
  waitpid(child, NULL, 0);
  posix_spawn(&child, program, NULL, NULL, arguments, environ);
  waitpid(child, NULL, 0);
  execv(program, arguments);
}

static void kill_child(void) {
  int ready[2];
  char byte = 0;
  if (pipe(ready) != 0) exit(1);
  pid_t child = fork();
  if (child == 0 && lex(ready) && write(ready[1], &byte, 1) == 1) pause();
  if (read(ready[0], &byte, 1) == 1) kill(child, SIGKILL);
  waitpid(child, NULL, 0);
}

int main(int count, char **arguments) {
  const char *mode = count > 1 ? arguments[1] : "";
  pthread_t threads[2];
  int thread_count = strcmp(mode, "threads") == 0 ? 2 : 0;
  if (strcmp(mode, "lex") == 0) return lex(arguments) == NULL;
  shark_start("parsing");
  parse();
  shark_stop();
  shark_start("lexing");
  lex(NULL);
  for (int index = 0; index < thread_count; index++) pthread_create(&threads[index], NULL, lex, NULL);
  for (int index = 0; index < thread_count; index++) pthread_join(threads[index], NULL);
  shark_stop();
  shark_start(NULL);
  if (strcmp(mode, "children") == 0) start_children(arguments[0]);
  if (strcmp(mode, "killed") == 0) kill_child();
  if (strcmp(mode, "render") == 0) draw();
  return 0;
}
