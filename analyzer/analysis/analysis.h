/* Runs each analysis of a trace when its result is first asked for, and keeps the result for the
 * rules, tables and report to share. A query of one table so pays only for what that table needs.
 *
 * Each analysis is a plain function from a const trace to a result, in a module of its own. Results
 * last until `analysis_end`. One thread at a time. */
#pragma once

#include "analyzer/analysis/failures.h"
#include "analyzer/analysis/metrics.h"
#include "analyzer/analysis/places/host_samples.h"
#include "analyzer/analysis/steps.h"
#include "analyzer/analysis/totals.h"
#include "analyzer/analysis/usage.h"
#include "analyzer/kernel/category.h"

struct analysis;

/* The trace must outlive the analysis. */
struct analysis *analysis_begin(const struct trace *trace);
void analysis_end(struct analysis *analysis);

const struct trace *analysis_trace(const struct analysis *analysis);

const struct steps *analysis_steps(struct analysis *analysis);
const struct failures *analysis_failures(struct analysis *analysis);
const struct memory_levels *analysis_memory_levels(struct analysis *analysis);
const struct kernel_profiles *analysis_kernel_profiles(struct analysis *analysis);
const struct categories *analysis_categories(struct analysis *analysis);
const struct products *analysis_products(struct analysis *analysis);
const struct launch_costs *analysis_launch_costs(struct analysis *analysis);
const struct tally_model *analysis_tally_model(struct analysis *analysis);
const struct metrics *analysis_metrics(struct analysis *analysis);
const struct host_samples *analysis_host_samples(struct analysis *analysis);
const struct place_times *analysis_place_times(struct analysis *analysis);

/* It reads each stack when that is first asked for. */
struct python_stacks *analysis_python_stacks(struct analysis *analysis);

/* Of every operation that has a row. */
const struct usage *analysis_usage(struct analysis *analysis);

/* Of the steady state, as steps.h gives it. */
const struct usage *analysis_steady_usage(struct analysis *analysis);

/* Of the whole selection. */
const struct totals *analysis_totals(struct analysis *analysis);
