// The call trace: the chosen classes are loaded with hooks in their methods, so all other code runs at full speed.
#include "agent.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A pattern chooses a class with its nested ones, or a package with those below it.
static bool is_chosen(const char *name) {
  char pattern[1024];
  if (!strcmp(name, HOOK_CLASS) || !strcmp(name, "java/lang/Object")) return false;
  for (const char *next = settings.classes; next && *next; next += strspn(next, ":")) {
    int length = (int)strcspn(next, ":");
    for (int is_inner = 0; is_inner < 2; is_inner++) {
      snprintf(pattern, sizeof pattern, "%.*s%s", length, next, is_inner ? "[/$]*" : "");
      if (fnmatch(pattern, name, 0) == 0) return true;
    }
    next += length;
  }
  return false;
}

static void JNICALL on_class_file(jvmtiEnv *, JNIEnv *, jclass, jobject, const char *name, jobject, jint size, const unsigned char *bytes,
                                  jint *new_size, unsigned char **new_bytes) {
  if (!name || !is_chosen(name)) return;
  uint64_t start = now();
  struct buffer traced = traced_class(name, (struct reader){bytes, bytes + size, false});
  if (!traced.has_failed && JVMTI(Allocate, (jlong)traced.size, new_bytes)) {
    memcpy(*new_bytes, traced.bytes, traced.size);
    *new_size = (jint)traced.size;
  } else {
    warn("The class %s is not traced: it has no room for more constants, or is of an unknown format.", name);
  }
  free(traced.bytes);
  count_delay(start);
}

// The storage of JVMTI follows a virtual thread from one carrier to the next.
static void send_call(unsigned kind, jint method) {
  static uint32_t last_number;
  void *number = NULL;
  if (!JVMTI(GetThreadLocalStorage, NULL, &number)) return;
  if (!number) (void)JVMTI(SetThreadLocalStorage, NULL, number = (void *)(uintptr_t)__atomic_add_fetch(&last_number, 1, __ATOMIC_RELAXED));
  SEND(kind, WORDS((uintptr_t)number << 32 | (uint32_t)method));
}

// The JVM looks for native methods in its agents too. RegisterNatives would print a warning, for a class of java.lang.
JNIEXPORT void JNICALL Java_java_lang_SharkCallTrace_enter(JNIEnv *, jclass, jint method) { send_call(SHARK_JAVA_ENTER, method); }
JNIEXPORT void JNICALL Java_java_lang_SharkCallTrace_exit(JNIEnv *, jclass, jint method) { send_call(SHARK_JAVA_EXIT, method); }
JNIEXPORT void JNICALL Java_java_lang_SharkCallTrace_caught(JNIEnv *, jclass, jint method) { send_call(SHARK_JAVA_CATCH, method); }

// Linking runs Java code, so it has to be over before any of that is traced.
static bool link_hooks(JNIEnv *jni, jclass hooks) {
  for (int hook = 0; hook < HOOK_COUNT; hook++) {
    jmethodID method = (*jni)->GetStaticMethodID(jni, hooks, hook_names[hook], "(I)V");
    if (method) (*jni)->CallStaticVoidMethod(jni, hooks, method, 0);
    if ((*jni)->ExceptionCheck(jni)) return false;
  }
  return true;
}

// Times calls of a method that the recorder ignores. The quickest round is that of compiled hooks, undisturbed.
static void measure_cost(JNIEnv *jni, jclass hooks) {
  enum { CALLS = 1000 };
  jmethodID repeat = (*jni)->GetStaticMethodID(jni, hooks, "repeat", "(I)V");
  uint64_t least = UINT64_MAX;
  for (int round = 0; repeat && round < 30 && !(*jni)->ExceptionCheck(jni); round++) {
    uint64_t start = now();
    (*jni)->CallStaticVoidMethod(jni, hooks, repeat, CALLS);
    if (now() - start < least) least = now() - start;
  }
  if (!(*jni)->ExceptionCheck(jni)) SEND(SHARK_JAVA_CALL_COST, WORDS(least / CALLS));
}

static void trace_loaded_classes(void) {
  jint count;
  jclass *classes;
  if (!JVMTI(GetLoadedClasses, &count, &classes)) return;
  jint chosen = 0;
  for (jint index = 0; index < count; index++) {
    char *signature;
    jboolean is_modifiable = false;
    if (!JVMTI(GetClassSignature, classes[index], &signature, NULL)) continue;
    signature[strlen(signature) - 1] = 0;
    if (signature[0] == 'L' && is_chosen(signature + 1) && JVMTI(IsModifiableClass, classes[index], &is_modifiable) && is_modifiable)
      classes[chosen++] = classes[index];
    release(signature);
  }
  if (chosen && !JVMTI(RetransformClasses, chosen, classes)) warn("The JVM refused to trace the %d chosen classes that it starts with.", chosen);
  release(classes);
}

static int prepare(jvmtiEventCallbacks *callbacks) {
  callbacks->ClassFileLoadHook = on_class_file;
  return 0;
}

static void start(JNIEnv *jni) {
  if ((*jni)->PushLocalFrame(jni, 16) != JNI_OK) return;
  // Every class loader and every module can see a class in java.lang.
  struct buffer file = hook_class();
  jclass hooks = file.has_failed ? NULL : (*jni)->DefineClass(jni, HOOK_CLASS, NULL, (jbyte *)file.bytes, (jsize)file.size);
  free(file.bytes);
  if (hooks && link_hooks(jni, hooks)) {
    measure_cost(jni, hooks);
    listen_for(JVMTI_EVENT_CLASS_FILE_LOAD_HOOK);
    trace_loaded_classes();
  } else {
    warn("The JVM refused Shark's hooks, so no calls are traced.");
  }
  (*jni)->ExceptionClear(jni);
  (*jni)->PopLocalFrame(jni, NULL);
}

// The hooks stay, and find no ring.
static void stop(bool) {}

const struct mode call_mode = {{.can_retransform_classes = 1}, prepare, start, stop};
