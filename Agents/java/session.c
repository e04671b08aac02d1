// The agent's entry points, and the life of one recording. Whatever goes wrong, the JVM runs on.
#include "agent.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct settings settings;
JavaVM *vm;
jvmtiEnv *jvmti;

static const struct mode *mode;
// Held while a recording starts or stops.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_recording, is_watched;
static jvmtiEvent events[16];
static size_t event_count;

void listen_for(jvmtiEvent event) {
  if (JVMTI(SetEventNotificationMode, JVMTI_ENABLE, event, NULL)) events[event_count++] = event;
}

void release(void *memory) {
  if (memory) (void)JVMTI(Deallocate, memory);
}

static void stop_listening(void) {
  while (event_count) (void)JVMTI(SetEventNotificationMode, JVMTI_DISABLE, events[--event_count], NULL);
}

static void stop(JNIEnv *jni) {
  pthread_mutex_lock(&lock);
  if (is_recording) {
    stop_listening();
    abandon_threads(jni);
    mode->stop(is_recorder_there());
    // Only one agent at a time may sample allocations.
    if (mode == &allocation_mode) (void)JVMTI(RelinquishCapabilities, &mode->capabilities);
    close_ring();
    STORE(is_recording, false);
  }
  pthread_mutex_unlock(&lock);
}

static void start(JNIEnv *jni) {
  pthread_mutex_lock(&lock);
  if (is_recording) {
    char *folder = getcwd(NULL, 0), *path = NULL, *command = NULL;
    (void)JVMTI(GetSystemProperty, "java.class.path", &path);
    (void)JVMTI(GetSystemProperty, "sun.java.command", &command);
    SEND(SHARK_JAVA_START, text(folder), text(path), text(command));
    free(folder), release(path), release(command);
    mode->start(jni);
    adopt_threads(jni);
    announce_readiness();
  }
  pthread_mutex_unlock(&lock);
}

// The watcher is a Java thread only while it has to be one.
static void as_java_thread(void (*work)(JNIEnv *)) {
  JNIEnv *jni;
  JavaVMAttachArgs arguments = {JNI_VERSION_1_6, "shark-agent", NULL};
  if ((*vm)->AttachCurrentThreadAsDaemon(vm, (void **)&jni, &arguments) != JNI_OK) return;
  work(jni);
  (*vm)->DetachCurrentThread(vm);
}

static void *watch(void *unused) {
  pthread_setname_np(pthread_self(), "shark-agent");
  for (int tries = 0; tries < 2000 && !is_ring_held() && LOAD(is_recording); tries++) usleep(5000);
  if (settings.is_attached && is_ring_held()) as_java_thread(start);
  while (is_ring_held() && !is_ring_closed() && is_recorder_there()) usleep(50000);
  // No thread can join a JVM whose heap is full.
  for (; LOAD(is_recording); usleep(LOAD(is_recording) ? 100000 : 0)) as_java_thread(stop);
  STORE(is_watched, false);
  return unused;
}

static bool start_watcher(void) {
  pthread_t thread;
  STORE(is_watched, true);
  if (pthread_create(&thread, NULL, watch, NULL) == 0) return pthread_detach(thread), true;
  STORE(is_watched, false);
  return false;
}

static void JNICALL on_start(jvmtiEnv *, JNIEnv *jni, jthread) {
  start(jni);
  if (!start_watcher()) stop(jni);
}

static void JNICALL on_death(jvmtiEnv *, JNIEnv *jni) { stop(jni); }

static bool read_settings(const char *options, bool is_attached) {
  struct settings given = {.is_attached = is_attached, .session = settings.session + 1};
  int used = 0;
  if (options) sscanf(options, "%d,%d,%" SCNu64 ",%" SCNu64 ",%n", &given.mode, &given.wants_kernel, &given.interval, &given.token, &used);
  const char *comma = used ? strchr(options + used, ',') : NULL;
  if (!comma || comma - options - used >= (int)sizeof given.socket || !given.interval) return false;
  if (given.mode < SHARK_JAVA_TIME || given.mode > SHARK_JAVA_CALLS) return false;
  memcpy(given.socket, options + used, (size_t)(comma - options - used));
  given.classes = comma[1] ? strdup(comma + 1) : NULL;
  settings = given;
  mode = (const struct mode *[]){&time_mode, &allocation_mode, &call_mode}[given.mode - SHARK_JAVA_TIME];
  return true;
}

static int prepare(void) {
  jvmtiEventCallbacks callbacks = {.VMInit = on_start, .VMDeath = on_death};
  jvmtiCapabilities names = {.can_get_source_file_name = 1, .can_get_line_numbers = 1};
  if (!JVMTI(AddCapabilities, &names) || !JVMTI(AddCapabilities, &mode->capabilities)) return SHARK_JAVA_UNSUPPORTED;
  int refusal = mode->prepare(&callbacks);
  if (refusal) return refusal;
  listen_for_threads(&callbacks);
  (void)JVMTI(SetEventCallbacks, &callbacks, sizeof callbacks);
  listen_for(JVMTI_EVENT_VM_INIT);
  listen_for(JVMTI_EVENT_VM_DEATH);
  return 0;
}

static int begin(JavaVM *machine, const char *options, bool is_attached) {
  // The watcher of a recorder that has just ended, or was killed, needs a moment to notice.
  for (int tries = 0; tries < 200 && LOAD(is_watched); tries++) usleep(5000);
  if (LOAD(is_watched) || LOAD(is_recording)) return SHARK_JAVA_BUSY;
  vm = machine;
  if (!read_settings(options, is_attached) || (!jvmti && (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK))
    return SHARK_JAVA_UNSUPPORTED;
  if (!open_ring()) return SHARK_JAVA_NO_ROOM;
  int refusal = prepare();
  if (refusal) {
    warn(refusal == SHARK_JAVA_SIGNAL_TAKEN ? "A JVM was left out: another profiler in it uses SIGPROF."
                                            : "A JVM was left out: this config needs HotSpot 11 or later.");
    stop_listening();
    close_ring();
    return refusal;
  }
  STORE(is_recording, true);
  return 0;
}

// A failure here would keep the JVM from starting, also long after the recording, in a child that kept its environment.
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *machine, char *options, void *) {
  begin(machine, options, false);
  return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *machine, char *options, void *) {
  JNIEnv *jni;
  if ((*machine)->GetEnv(machine, (void **)&jni, JNI_VERSION_1_6) != JNI_OK) return SHARK_JAVA_UNSUPPORTED;
  int refusal = begin(machine, options, true);
  if (refusal || start_watcher()) return refusal;
  stop(jni);
  return SHARK_JAVA_NO_ROOM;
}
