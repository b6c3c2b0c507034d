/* The wall time that some of the steady state's copies cost, for the rules on them. */
#pragma once

#include "analyzer/rules/blame.h"

/* Below this a copy's time is mostly fixed cost, and pageable memory does not make it wait. */
enum { SMALL_COPY_BYTES = 64 * 1024 };

struct copy_loss {
    const struct device_usage *device; /* The one that loses most. */
    int64_t copies, bytes, total_ns;
    int64_t exposed_ns; /* When no kernel ran. */
    int64_t idle_ns;    /* In the gaps that they end, and after those that the host waits for. */
    const struct operation *longest;
    struct blame blame;
};

bool copy_is_large_and_pageable(const struct operation *copy);

/* Of the copies that `is_chosen` picks. False if they cost too little for a finding. */
bool copy_loss_of(struct rule_context *context, bool (*is_chosen)(const struct operation *copy),
                  struct copy_loss *loss);

/* Sets the finding's place, reports it and frees the loss. */
void copy_loss_report(struct rule_context *context, struct copy_loss *loss, struct finding finding);
