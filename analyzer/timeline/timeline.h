/* A session laid out for drawing: lanes of spans, for each device, stream and thread. */
#pragma once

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

/* What many spans have in common. The analysis owns its texts. */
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
    uint32_t operation; /* In a stream's lane, 1 more than its index in the analysis; or 0. */
};

typedef ARRAY(struct span) span_list;

struct lane {
    enum lane_kind kind;
    const struct device *device; /* NULL for a thread's lane. */
    int64_t number;              /* Of the stream or thread: UNKNOWN, OTHER_LANES or its own. */
    ARRAY(span_list) rows; /* Spans that overlap are stacked. Each row is in order of start. */
};

/* Shared by the streams or threads that come after too many. */
#define OTHER_LANES INT64_MAX

struct timeline {
    struct analysis *analysis;
    ARRAY(struct lane) lanes; /* Devices, and then threads. None is empty. */
    ARRAY(struct style) styles;
    size_t span_count;
    struct interval extent; /* Of all the spans. */
};

struct timeline timeline_of(struct analysis *analysis);
void timeline_clear(struct timeline *timeline);
