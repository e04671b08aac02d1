#include <sqlite3.h>

// Swift cannot import a macro that casts.
static inline sqlite3_destructor_type shark_sqlite_transient(void) { return SQLITE_TRANSIENT; }

// Nor can it call a variadic function. Left on, this setting reads a misspelt "column" as text.
static inline int shark_sqlite_refuse_double_quoted_text(sqlite3 *database) {
  return sqlite3_db_config(database, SQLITE_DBCONFIG_DQS_DML, 0, (int *)0);
}
