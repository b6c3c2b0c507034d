/* Observes PyTorch's records of the user's scope, which `record_function` makes, without being in
 * its list of observers.
 *
 * A backward thread copies and searches that list twice for each node, which costs a launch-bound
 * step about 1% unless it is empty. So this takes over the constructor of records, in the way that
 * intercept/binding.h describes, and adds the observer to each such record as it is made. */
#pragma once

#include "preload/origin/pytorch/library.h"

/* Once, after a search that gave PYTORCH_USABLE. It uses only `start` and `end`. False if this
 * build does not allow it, and nothing is observed. Never under our lock. */
bool user_records_observe(struct pytorch_observer observer);
