// The allocation trace: the JVM samples objects, and each gets a tag by which its end is known.
#include "agent.h"

#include <stdlib.h>

// It goes on across recordings, whose tags may outlive them.
static uint64_t last_serial;

static void JNICALL on_allocation(jvmtiEnv *, JNIEnv *, jthread, jobject object, jclass class, jlong size) {
  if (!wants_events()) return;
  jvmtiFrameInfo *frames = malloc(SHARK_JAVA_DEEPEST * sizeof *frames);
  jint count = 0;
  if (!frames || !JVMTI(GetStackTrace, NULL, 0, SHARK_JAVA_DEEPEST, frames, &count)) count = 0;
  char *signature = NULL;
  (void)JVMTI(GetClassSignature, class, &signature, NULL);
  uint64_t serial = __atomic_add_fetch(&last_serial, 1, __ATOMIC_RELAXED);
  (void)JVMTI(SetTag, object, (jlong)serial);
  SEND(SHARK_JAVA_ALLOCATE, WORDS(serial, (uint64_t)size, (uint64_t)count), {frames ? (void *)frames : "", (size_t)count * sizeof *frames},
       text(signature));
  free(frames), release(signature);
}

static void JNICALL on_release(jvmtiEnv *, jlong tag) { SEND(SHARK_JAVA_RELEASE, WORDS((uint64_t)tag)); }
static void JNICALL on_collection(jvmtiEnv *) { SEND(SHARK_JAVA_COLLECTION, WORDS(0)); }

static jint JNICALL on_reachable(jvmtiHeapReferenceKind, const jvmtiHeapReferenceInfo *, jlong, jlong, jlong, jlong *tag, jlong *, jint, void *) {
  SEND(SHARK_JAVA_REACHABLE, WORDS((uint64_t)*tag));
  *tag = 0;
  return JVMTI_VISIT_OBJECTS;
}

static int prepare(jvmtiEventCallbacks *callbacks) {
  if (!JVMTI(SetHeapSamplingInterval, settings.interval < INT32_MAX ? (jint)settings.interval : INT32_MAX)) return SHARK_JAVA_UNSUPPORTED;
  callbacks->SampledObjectAlloc = on_allocation;
  callbacks->ObjectFree = on_release;
  callbacks->GarbageCollectionFinish = on_collection;
  listen_for_classes(callbacks);
  // A thread is sampled only from its next allocation buffer on, so this has to come before its first.
  if (!settings.is_attached) listen_for(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC);
  return 0;
}

static void start(JNIEnv *jni) {
  send_loaded_classes(jni);
  listen_for(JVMTI_EVENT_OBJECT_FREE);
  listen_for(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH);
  if (settings.is_attached) listen_for(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC);
}

// Asking for a collection could hang: a concurrent collector has stopped by the time that the JVM says that it ends. The
// walk pauses the JVM, which an attached one is spared.
static void stop(bool is_heard) {
  jvmtiHeapCallbacks callbacks = {.heap_reference_callback = on_reachable};
  if (is_heard && !settings.is_attached && JVMTI(FollowReferences, JVMTI_HEAP_FILTER_UNTAGGED, NULL, NULL, &callbacks, NULL))
    SEND(SHARK_JAVA_CENSUS, WORDS(0));
}

const struct mode allocation_mode = {{.can_generate_sampled_object_alloc_events = 1, .can_tag_objects = 1, .can_generate_object_free_events = 1,
                                      .can_generate_garbage_collection_events = 1},
                                     prepare, start, stop};
