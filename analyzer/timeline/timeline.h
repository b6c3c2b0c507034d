/* A session laid out for drawing: lanes of spans, for each device, stream and thread. */
#pragma once

#include "analyzer/text/abbreviations.h"
#include "analyzer/timeline/curves.h"
#include "analyzer/trace/text_pool.h"
#include "analyzer/trace/trace.h"

/* The lanes of one device, or of one thread, come in this order. */
enum lane_kind {
    LANE_IDLE,
    LANE_STREAM,
    LANE_ROLLUPS, /* Where operations have no row. */
    LANE_RANGES,
    LANE_OPERATORS,
    LANE_CALLS,
};

/* What many spans have in common.  */
struct style {
    const char *category; /* "kernel", "wait", "range", an idle cause's name, and so on. */
    const char *label;
    const char *name;  /* The label in full. */
    const char *facts; /* Lines, or NULL. */
    int64_t thread;    /* That launched it, or UNKNOWN. */
};

struct span {
    int64_t start_ns, end_ns;
    uint32_t style;
    uint32_t operation; /* In a stream's lane, 1 more than its index in the trace; or 0. */
};

typedef ARRAY(struct span) span_list;

struct lane {
    enum lane_kind kind;
    const struct device *device; /* NULL for a thread's lane. */
    int64_t number;              /* Of the stream or thread: UNKNOWN, OTHER_LANES or its own. */
    const char *name;            /* That it was given, or NULL. */
    ARRAY(span_list) rows; /* Spans that overlap are stacked. Each row is in order of start. */
};

/* Shared by the streams or threads that come after too many. */
#define OTHER_LANES INT64_MAX

struct timeline {
    const struct trace *trace;
    ARRAY(struct lane) lanes; /* Devices, and then threads. None is empty. */
    ARRAY(struct style) styles;
    size_t span_count;
    int64_t origin_ns;      /* The session's start, from which a drawing counts time. */
    struct interval extent; /* Of all the spans. */
    struct interval view;   /* That and the selection together. */
    curve_list curves;
    /* The moment of each finding, or UNKNOWN, for the caller to add. Detail is kept around them. */
    ARRAY(int64_t) highlights_ns;
    struct text_pool texts; /* Private. */
};

/* The trace and the short names must outlive the timeline. */
struct timeline timeline_of(const struct trace *trace, struct abbreviations *short_names);
void timeline_clear(struct timeline *timeline);
