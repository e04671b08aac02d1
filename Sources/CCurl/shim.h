#include <curl/curl.h>

// Swift cannot call a variadic function. `set` is curl_easy_setopt, and `get` is curl_easy_getinfo.
typedef CURLcode shark_curl_function(CURL *, int, ...);

static inline void shark_curl_set_number(void *set, CURL *curl, CURLoption option, long value) {
  ((shark_curl_function *)set)(curl, option, value);
}

static inline void shark_curl_set_pointer(void *set, CURL *curl, CURLoption option, const void *value) {
  ((shark_curl_function *)set)(curl, option, value);
}

static inline long shark_curl_get_number(void *get, CURL *curl, CURLINFO which) {
  long value = 0;
  ((shark_curl_function *)get)(curl, which, &value);
  return value;
}
