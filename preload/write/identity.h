/* Says who is being recorded: names the session file, and stores what describes the process. */
#pragma once

#include "schema/session.h"

/* When the process loads us: notes the folder that a relative --output counts from. */
void identity_note_folder(void);

/* On the thread that starts CUDA: reads the environment, which only the program's threads may. */
void identity_gather(void);

/* After the program has set a variable, on that thread: `name` is `length` characters long. A
 * launcher's variable that is set after CUDA has started changes the session's rank. */
void identity_notice_variable(const char *name, size_t length, const char *value, bool replaces);

/* On the writer. */
struct session *identity_create_session(struct error *error);
