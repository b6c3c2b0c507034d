/* What is worth fixing in a session, in the order in which to fix it. */
#pragma once

#include "analyzer/trace/trace.h"

/* A place on the timeline. Each field may be UNKNOWN. */
struct example {
    int64_t device, start_ns, end_ns;
};

struct finding {
    /* The rule sets these. The finding owns its texts. */
    char *location;        /* A kernel's full name, a range or a source line; or NULL. */
    bool is_kernel;        /* The location is a kernel's name. */
    double location_share; /* How much of the loss lies there, if it is spread; or 0. */
    bool is_before;        /* The loss comes before the location, not in it. */
    double ceiling_ns; /* The most that the fix could save in the steady state; NAN for a fault. */
    char *evidence, *recommendation; /* Whole sentences, with names already shortened. */
    char *query;
    struct example example; /* A typical case, or the worst. */

    /* These are worked out from them. */
    const char *rule,
        *severity; /* A rule may set a fault's severity, which is otherwise critical. */
    char *session_id;
    size_t session_number; /* In a report: its place among the inputs, from 1. */
    int64_t origin_ns;     /* Of that session. */
    double share;          /* The ceiling over the span. */
    char *headline;        /* "up to 96 ms a step (28%)" */
    char *where;           /* "in forward/attention", shortened; or NULL. */
};

#define EACH_FINDING_TEXT(X)                                                                       \
    X(location) X(evidence) X(recommendation) X(query) X(headline) X(where) X(session_id)

typedef ARRAY(struct finding) finding_list;

/* In rank order. The analysis owns them. */
const finding_list *findings_of(struct analysis *analysis);

/* Faults first, and then the largest ceiling. Equals keep their order. */
void findings_rank(finding_list *findings);

/* How many are not faults. */
size_t findings_count_ceilings(const finding_list *findings);

struct finding finding_copy(const struct finding *finding);
void finding_clear(struct finding *finding);
void findings_clear(finding_list *findings);
