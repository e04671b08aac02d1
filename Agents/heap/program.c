#define _GNU_SOURCE
#include "program.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "system.h"

struct file {
  const char *bytes;
  size_t size;
};

static bool holds(struct file file, uint64_t offset, uint64_t size) {
  return offset <= file.size && size <= file.size - offset;
}

static bool is_named(struct file file, const Elf64_Shdr *names, uint32_t offset, const char *name) {
  size_t size = strlen(name) + 1;
  uint64_t start = names->sh_offset + offset;
  return holds(file, start, size) && memcmp(file.bytes + start, name, size) == 0;
}

// The function's address as the file states it.
static uintptr_t find_in_file(struct file file, const char *function, const char *section) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)file.bytes;
  if (!holds(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)) || header->e_shstrndx >= header->e_shnum) return 0;
  const Elf64_Shdr *sections = (const Elf64_Shdr *)(file.bytes + header->e_shoff);
  const Elf64_Shdr *table = NULL;
  bool has_section = false;
  for (unsigned index = 0; index < header->e_shnum; index++) {
    if (sections[index].sh_type == SHT_SYMTAB) table = &sections[index];
    if (is_named(file, &sections[header->e_shstrndx], sections[index].sh_name, section)) has_section = true;
  }
  if (!has_section || !table || table->sh_link >= header->e_shnum || !holds(file, table->sh_offset, table->sh_size)) return 0;
  const Elf64_Sym *symbols = (const Elf64_Sym *)(file.bytes + table->sh_offset);
  for (const Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol; symbol++) {
    bool is_defined = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;
    if (is_defined && is_named(file, &sections[table->sh_link], symbol->st_name, function)) return symbol->st_value;
  }
  return 0;
}

uintptr_t find_in_program(const char *function, const char *section) {
  long descriptor = syscall(SYS_openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return 0;
  struct stat status;
  size_t size = fstat((int)descriptor, &status) == 0 ? (size_t)status.st_size : 0;
  void *bytes = size < sizeof(Elf64_Ehdr) ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_PRIVATE, (int)descriptor, 0);
  close_file(descriptor);
  if (bytes == MAP_FAILED) return 0;
  uintptr_t address = find_in_file((struct file){bytes, size}, function, section);
  if (address) address += getauxval(AT_ENTRY) - ((const Elf64_Ehdr *)bytes)->e_entry;
  unmap_memory(bytes, size);
  return address;
}
