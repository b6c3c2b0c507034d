/* Reads a session's rows into a trace. Private to this folder. */
#pragma once

#include "analyzer/trace/text_pool.h"
#include "analyzer/trace/trace.h"

/* Finds what a stored id stands for. */
struct trace_index {
    struct text_pool texts;
    struct map names, activities, ranges; /* id -> a pointer to the text or struct */
    struct map callers;                   /* stack id -> struct caller */
};

/* Fills a trace that has only its session, filter and an empty index. A failure stays in the
 * session. */
void load_trace(struct trace *trace);
