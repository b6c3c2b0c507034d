/* Works out from a run's collectives which ranks the others wait for, and how the clocks differ. */
#pragma once

#include "analyzer/job/survey.h"

/* With fewer rounds, chance cannot be told from a slow rank. */
enum { LATENESS_LEAST_ROUNDS = 3 };

/* Sets the run's reference, rounds and clock spread, and its members' lateness and offsets. */
void lateness_measure(const struct survey *survey, struct job_run *run);
