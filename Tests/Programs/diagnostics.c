// Stands in for a running .NET: it runs generated code, and writes a jitdump when its diagnostics socket says so.
// It prints each command that it gets. With an argument it refuses them, as .NET 7 does.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { HEADER_SIZE = 20, COMMAND_SET = 16, COMMAND = 17, PROCESS_COMMANDS = 4, ENABLE = 5, SERVER = 0xFF, ERROR = 0xFF };

// push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
static const unsigned char loop[] = {0x55, 0x48, 0x89, 0xE5, 0x48, 0xFF, 0xCF, 0x75, 0xFB, 0x5D, 0xC3};
static const char name[] = "void [app] Shop.Cart::Total(int32)[OptimizedTier1]";

static void write_dump(void *code) {
  char path[64];
  snprintf(path, sizeof path, "jit-%d.dump", getpid());
  FILE *dump = fopen(path, "w+");
  uint32_t header[10] = {0x4A695444, 1, sizeof header, 62};
  uint64_t size = 56 + sizeof name + sizeof loop;
  uint64_t load[7] = {size << 32, 1, 0, (uintptr_t)code, (uintptr_t)code, sizeof loop, 1};
  fwrite(header, sizeof header, 1, dump);
  fwrite(load, sizeof load, 1, dump);
  fwrite(name, sizeof name, 1, dump);
  fwrite(loop, sizeof loop, 1, dump);
  fflush(dump);
  if (mmap(NULL, sizeof header, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED) exit(1);
}

static void answer(int client, void *code, int refuses) {
  unsigned char message[HEADER_SIZE + 4] = {0};
  if (read(client, message, sizeof message) < HEADER_SIZE || strcmp((char *)message, "DOTNET_IPC_V1") != 0) exit(1);
  printf("command %d.%d\n", message[COMMAND_SET], message[COMMAND]);
  if (!refuses && message[COMMAND_SET] == PROCESS_COMMANDS && message[COMMAND] == ENABLE) write_dump(code);
  message[COMMAND_SET] = SERVER;
  message[COMMAND] = refuses ? ERROR : 0;
  if (write(client, message, sizeof message) < 0) exit(1);
  close(client);
}

int main(int count, char **arguments) {
  (void)arguments;
  void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, loop, sizeof loop);
  prctl(PR_SET_NAME, ".NET Finalizer");

  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s/dotnet-diagnostic-%d-1-socket", getenv("TMPDIR"), getpid());
  int server = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  if (bind(server, (struct sockaddr *)&address, sizeof address) || listen(server, 1)) return 1;
  setvbuf(stdout, NULL, _IOLBF, 0);
  puts("ready");
  for (;;) {
    int client = accept(server, NULL, NULL);
    if (client >= 0) answer(client, code, count > 1);
    ((void (*)(long))code)(1000000);
  }
}
