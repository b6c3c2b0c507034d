/* Reads a session's rows into a trace. Private to this folder. */
#pragma once

#include "analyzer/trace/text_pool.h"
#include "analyzer/trace/trace.h"

/* Finds what a stored id stands for. */
struct trace_index {
    struct text_pool texts;
    struct map names, activities, ranges, library_calls; /* id -> a pointer to the text or struct */
    struct map callers;                                  /* stack id -> struct caller */
};

/* Fills a trace that has only its session, filter and an empty index. A failure stays in the
 * session. */
void load_trace(struct trace *trace);

/* A column's text, kept for as long as the trace. NULL stays NULL. */
const char *load_text(struct trace *trace, sqlite3_stmt *row, int column);

/* Adds an item to one of the index's maps. */
void load_remember(struct map *ids, int64_t id, const void *item);
