/* Tells which sessions ran together, since a folder may hold many runs of many programs. */
#pragma once

#include "analyzer/job/survey.h"

/* Gives the survey its runs, with their members and their missing and duplicate ranks. */
void grouping_find_runs(struct survey *survey);
