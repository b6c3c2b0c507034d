/* Divides the idle time with one cause among places, so that a finding's figures are those of the
 * place that it names. */
#pragma once

#include "analyzer/rules/idle_loss.h"

/* BY_CODE is a Python function, or a line of one, with all that it calls. */
enum place_grouping { BY_LINE, BY_CODE, BY_RANGE, BY_OUTER_RANGE, BY_NOTHING };

struct idle_place {
    struct finding finding; /* With its place, ceiling and example, for the rule to complete. */
    struct idle_evidence idle;
    const struct site *worst_site;
    enum place_grouping grouping;

    const char *text; /* Private, like the rest, which are for BY_CODE. */
    struct python_stacks *reader;
    const struct python_frame *frame;
    bool is_one_line;
};

typedef ARRAY(struct idle_place) idle_place_list;

/* For a cause that is fixed line by line: the few lines that hold most of it. If there are none,
 * the same as `idle_place_of_all`. */
idle_place_list idle_places_of_each(const struct idle_loss *loss);

/* For a cause that is fixed as a whole: the tightest place that holds nearly all of it, or else all
 * of it with no place. False if there is no such idle time. */
bool idle_place_of_all(const struct idle_loss *loss, struct idle_place *place);

bool idle_place_holds(const struct idle_place *place, const struct site *site);
