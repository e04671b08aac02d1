#include <microhttpd.h>

// Swift cannot call a variadic function. `start` is MHD_start_daemon.
static inline struct MHD_Daemon *shark_start_daemon(void *start, int listener, unsigned timeout, MHD_AccessHandlerCallback handle,
                                                    MHD_RequestCompletedCallback complete, void *context) {
  return ((__typeof__(MHD_start_daemon) *)start)(MHD_USE_AUTO, 0, NULL, NULL, handle, context, MHD_OPTION_LISTEN_SOCKET, listener,
                                                 MHD_OPTION_CONNECTION_TIMEOUT, timeout, MHD_OPTION_NOTIFY_COMPLETED, complete,
                                                 context, MHD_OPTION_END);
}

static const enum MHD_Result SHARK_HTTP_NO = MHD_NO, SHARK_HTTP_YES = MHD_YES;
static const enum MHD_ValueKind SHARK_HTTP_HEADER = MHD_HEADER_KIND;
static const enum MHD_ResponseMemoryMode SHARK_HTTP_COPY = MHD_RESPMEM_MUST_COPY;
