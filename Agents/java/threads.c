// Follows the Java threads: their names, and in a time profile their timers.
#include "agent.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct timed {
  struct timed *next;
  uint32_t tid;
  struct timer timer;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct timed *buckets[1024];
static bool is_timing;

static void remove_first(struct timed **link) {
  struct timed *entry = *link;
  *link = entry->next;
  stop_timer(entry->timer);
  SEND(SHARK_JAVA_THREAD_END, WORDS(entry->tid));
  free(entry);
}

// Returns which of the thread's time is sampled now. A timer that it had may be that of an earlier thread with its ID.
static uint64_t set_timed(uint32_t tid, bool is_timed) {
  uint64_t coverage = SHARK_JAVA_NO_TIME;
  pthread_mutex_lock(&lock);
  struct timed **link = &buckets[tid % COUNT(buckets)], *entry;
  while (*link && (*link)->tid != tid) link = &(*link)->next;
  if (*link) remove_first(link);
  if (is_timed && is_timing && (entry = malloc(sizeof *entry))) {
    *entry = (struct timed){*link, tid, start_timer(tid)};
    *link = entry;
    if (entry->timer.kind != NO_TIMER) coverage = entry->timer.kind == PERF_TIMER && !samples_kernel ? SHARK_JAVA_USER_TIME : SHARK_JAVA_ALL_TIME;
  }
  pthread_mutex_unlock(&lock);
  return coverage;
}

static void describe(JNIEnv *jni, jthread thread, uint32_t tid, bool should_time) {
  jvmtiThreadInfo information = {0};
  (void)JVMTI(GetThreadInfo, thread, &information);
  SEND(SHARK_JAVA_THREAD, WORDS(tid, set_timed(tid, should_time)), text(information.name));
  release(information.name);
  (*jni)->DeleteLocalRef(jni, information.thread_group);
  (*jni)->DeleteLocalRef(jni, information.context_class_loader);
}

static void JNICALL on_start(jvmtiEnv *, JNIEnv *jni, jthread thread) { describe(jni, thread, own_tid(), true); }

static void JNICALL on_end(jvmtiEnv *, JNIEnv *jni, jthread thread) {
  describe(jni, thread, own_tid(), false);
  if (settings.mode != SHARK_JAVA_TIME) SEND(SHARK_JAVA_THREAD_END, WORDS(own_tid()));
}

void listen_for_threads(jvmtiEventCallbacks *callbacks) {
  callbacks->ThreadStart = on_start;
  callbacks->ThreadEnd = on_end;
}

static uintptr_t exported(const char *name) {
  const uintptr_t *place = dlsym(RTLD_DEFAULT, name);
  return place ? *place : 0;
}

// JVMTI does not give another thread's ID. HotSpot lists the layout of its own types, for its serviceability agent.
static size_t offset_in_hotspot(const char *type, const char *field) {
  const char *entry = (const char *)exported("gHotSpotVMStructs");
  size_t stride = exported("gHotSpotVMStructEntryArrayStride"), types = exported("gHotSpotVMStructEntryTypeNameOffset"),
         fields = exported("gHotSpotVMStructEntryFieldNameOffset"), offsets = exported("gHotSpotVMStructEntryOffsetOffset");
  for (; entry && stride && *(char *const *)(entry + types); entry += stride) {
    if (!strcmp(*(char *const *)(entry + types), type) && !strcmp(*(char *const *)(entry + fields), field))
      return *(const size_t *)(entry + offsets);
  }
  return 0;
}

static void describe_all(JNIEnv *jni, bool should_time) {
  size_t to_system = offset_in_hotspot("JavaThread", "_osthread"), to_id = offset_in_hotspot("OSThread", "_thread_id");
  if (!to_system) to_system = offset_in_hotspot("Thread", "_osthread");
  if ((*jni)->PushLocalFrame(jni, 16) != JNI_OK) return;
  jclass class = (*jni)->FindClass(jni, "java/lang/Thread");
  jfieldID native = class ? (*jni)->GetFieldID(jni, class, "eetop", "J") : NULL;
  (*jni)->ExceptionClear(jni);
  jint count;
  jthread *threads;
  if (native && to_system && JVMTI(GetAllThreads, &count, &threads)) {
    for (jint index = 0; index < count; index++) {
      // The thread may end, and be freed, at any moment. It clears the field first.
      uintptr_t thread = (uintptr_t)(*jni)->GetLongField(jni, threads[index], native), system;
      uint32_t tid;
      if (thread && copy_safely(&system, thread + to_system, sizeof system) && copy_safely(&tid, system + to_id, sizeof tid) &&
          (*jni)->GetLongField(jni, threads[index], native))
        describe(jni, threads[index], tid, should_time);
    }
    release(threads);
  } else if (should_time) {
    warn("This JVM does not say which its threads are, so those from before the recording have no Java frames.");
  }
  (*jni)->PopLocalFrame(jni, NULL);
}

void adopt_threads(JNIEnv *jni) {
  STORE(is_timing, settings.mode == SHARK_JAVA_TIME);
  listen_for(JVMTI_EVENT_THREAD_START);
  listen_for(JVMTI_EVENT_THREAD_END);
  describe_all(jni, true);
}

void abandon_threads(JNIEnv *jni) {
  pthread_mutex_lock(&lock);
  is_timing = false;
  for (size_t index = 0; index < COUNT(buckets); index++)
    while (buckets[index]) remove_first(&buckets[index]);
  pthread_mutex_unlock(&lock);
  // For the names that threads have taken since their start.
  describe_all(jni, false);
}
