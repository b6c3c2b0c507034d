/* Samples the process's use of the CPU, the recorder's own included. On the writer. */
#pragma once

#include "schema/session.h"

void cpu_samples_start(void);

/* Stores a sample if one is due, or if this is the last chance. */
void cpu_samples_store(struct session *session, bool is_last);
