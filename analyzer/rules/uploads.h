/* Which of a device's uploads send data that it was sent before. */
#pragma once

#include "analyzer/rules/copy_loss.h"

/* Sets `repetition` in each of one device's copies. */
void uploads_mark_repeated(const struct steady_state *steady, const struct categories *categories,
                           struct costed_copy *copies, size_t count);
