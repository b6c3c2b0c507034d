/* Words the end of a session's report: how complete its data is, and what was not measured. */
#pragma once

#include "analyzer/report/report.h"

void notes_write(struct report *report, struct reporter *reporter);

/* Only what the recorder or importer stored. */
void notes_add_stored(text_list *notes, const struct trace *trace);
