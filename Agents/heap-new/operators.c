// jemalloc, tcmalloc and mimalloc define C++'s operator new themselves, and so bypass malloc. Beside one of those, this
// library sends the operators through malloc and free again, which to them is the same. It is preloaded only then.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

// Every form of it takes at most three words.
typedef void *(*operator_new)(size_t, size_t, size_t);

// On failure the real operator runs, to call the new-handler or to throw.
#define NEW(name, block) \
  EXPORTED void *name(size_t size, size_t second, size_t third) { \
    void *result = block; \
    if (result) return result; \
    operator_new real = (operator_new)dlsym(RTLD_NEXT, #name); \
    return real(size, second, third); \
  }
#define DELETE(name) \
  EXPORTED void name(void *block) { free(block); }

// The names are the Itanium C++ ABI's: nw and na are new and new[], and dl and da their deletes.
#define OPERATORS(new, delete) \
  NEW(_Z##new##m, malloc(size)) \
  NEW(_Z##new##mRKSt9nothrow_t, malloc(size)) \
  NEW(_Z##new##mSt11align_val_t, memalign(second, size)) \
  NEW(_Z##new##mSt11align_val_tRKSt9nothrow_t, memalign(second, size)) \
  DELETE(_Z##delete##Pv) \
  DELETE(_Z##delete##Pvm) \
  DELETE(_Z##delete##PvRKSt9nothrow_t) \
  DELETE(_Z##delete##PvSt11align_val_t) \
  DELETE(_Z##delete##PvmSt11align_val_t) \
  DELETE(_Z##delete##PvSt11align_val_tRKSt9nothrow_t)

OPERATORS(nw, dl)
OPERATORS(na, da)
