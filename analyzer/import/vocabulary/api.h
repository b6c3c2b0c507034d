/* What the names and results of CUDA and HIP calls mean. */
#pragma once

#include "schema/store.h"

enum { API_NAME_SIZE = 128 };

/* Copies a name without its version and default-stream suffixes: cudaMemcpy_ptds_v7000 is
 * cudaMemcpy. Returns `plain`, or `name` itself if that is NULL or too long. */
const char *api_plain_name(const char *name, char plain[API_NAME_SIZE]);

struct api_traits {
    enum call_kind kind;
    bool launches_graph;
    bool may_wait; /* A copy or memset with no "Async": it waits if host memory takes part. */
};

struct api_traits api_traits(const char *plain_name);

/* 0 for a success, for "not ready", and for a result that the trace lacks. */
int64_t api_failure(int64_t result);

/* Adds the result's row to `results`, if the code is a known one. */
void api_store_result(struct session *session, int64_t result);
