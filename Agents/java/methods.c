// Names every method as its class is prepared. Later would be too late: the class may be unloaded by then, and
// AsyncGetCallTrace can give only those IDs that have been asked for.
#include "agent.h"

#include <stdlib.h>
#include <string.h>

static void put_method(struct buffer *record, jmethodID method) {
  char *name, *signature;
  if (!JVMTI(GetMethodName, method, &name, &signature, NULL)) return;
  put_word(record, (uintptr_t)method);
  put_text(record, name, strlen(name));
  put_text(record, signature, strlen(signature));
  release(name), release(signature);
  jint count = 0;
  jvmtiLineNumberEntry *lines = NULL;
  if (!JVMTI(GetLineNumberTable, method, &count, &lines)) count = 0, lines = NULL;
  put_word(record, (uint64_t)count);
  for (jint index = 0; index < count; index++)
    put(record, (uint16_t[]){(uint16_t)lines[index].start_location, (uint16_t)lines[index].line_number}, 4);
  release(lines);
}

static void JNICALL send_class(jvmtiEnv *, JNIEnv *, jthread, jclass class) {
  jint count;
  jmethodID *methods;
  char *signature = NULL, *source = NULL;
  if (!JVMTI(GetClassMethods, class, &count, &methods)) return;
  (void)JVMTI(GetClassSignature, class, &signature, NULL);
  (void)JVMTI(GetSourceFileName, class, &source);
  struct buffer record = {0};
  for (jint index = 0; index < count; index++) {
    put_method(&record, methods[index]);
    if (record.has_failed || (record.size < 1 << 16 && index + 1 < count)) continue;
    SEND(SHARK_JAVA_CLASS, text(signature), text(source), {record.bytes, record.size});
    record.size = 0;
  }
  free(record.bytes), release(methods), release(signature), release(source);
}

static void JNICALL ignore_class(jvmtiEnv *, JNIEnv *, jthread, jclass) {}

void listen_for_classes(jvmtiEventCallbacks *callbacks) {
  callbacks->ClassPrepare = send_class;
  // AsyncGetCallTrace refuses to work unless someone listens for this.
  callbacks->ClassLoad = ignore_class;
}

void send_loaded_classes(JNIEnv *jni) {
  listen_for(JVMTI_EVENT_CLASS_LOAD);
  listen_for(JVMTI_EVENT_CLASS_PREPARE);
  jint count;
  jclass *classes;
  if ((*jni)->PushLocalFrame(jni, 16) != JNI_OK) return;
  if (JVMTI(GetLoadedClasses, &count, &classes)) {
    for (jint index = 0; index < count; index++) send_class(jvmti, jni, NULL, classes[index]);
    release(classes);
  }
  (*jni)->PopLocalFrame(jni, NULL);
}
