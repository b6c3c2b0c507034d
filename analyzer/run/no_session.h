/* Says why a program may have left no session. */
#pragma once

/* A sentence, with what to do, for the caller to free. `program` is looked up on the PATH. */
char *no_session_explain(const char *program);
