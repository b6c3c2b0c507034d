/* Words the end of a session's report: how complete its data is, and what was not measured. */
#pragma once

#include "analyzer/report/report.h"

void notes_write(struct report *report, struct analysis *analysis);

/* Only what the recorder or importer stored. */
void notes_add_stored(text_list *notes, struct analysis *analysis);
