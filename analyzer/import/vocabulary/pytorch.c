#include "analyzer/import/vocabulary/pytorch.h"

#include "schema/rows.h"

#include <stdlib.h>
#include <string.h>

bool pytorch_split_frame(const char *text, struct pytorch_frame *frame) {
    for (const char *close = text; (close = strstr(close, "): ")); close++) {
        const char *open = memrchr(text, '(', close - text);
        char *end = NULL;
        long line = open ? strtol(open + 1, &end, 10) : 0;
        if (end == close && end > open + 1) {
            *frame = (struct pytorch_frame){open - text, line > 0 ? line : UNKNOWN,
                                            close + strlen("): ")};
            return true;
        }
    }
    return false;
}
