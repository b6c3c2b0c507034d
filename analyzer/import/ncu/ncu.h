/* Reads the raw and details pages of Nsight Compute's CSV, also as a spreadsheet saves them. */
#pragma once

#include "analyzer/import/read/file_reader.h"
#include "analyzer/import/staging/staging.h"

/* Whether the window shows its header, or the messages that ncu prints before one. */
bool ncu_recognise(const struct input *input);

bool ncu_read(struct input *input, struct stage *stage, struct error *error);

/* The second half of the reader. The first keeps cells as text in the tables of ncu.sql, because
 * what "1,234" means shows only elsewhere in the file: in `marks`, a set of enum decimal_mark. */
bool ncu_stage_launches(struct stage *stage, unsigned marks, struct error *error);
