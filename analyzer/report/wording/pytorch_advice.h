/* Advice on idle time in PyTorch's own terms. Each gives NULL where it has none. */
#pragma once

#include "analyzer/rules/evidence.h"

/* `is_repeated` says that it happens in the steady steps. */
const char *pytorch_advice_on_stall(enum python_work work, bool is_repeated);

const char *pytorch_advice_on_launches(enum pytorch_launches launches);
const char *pytorch_advice_on_wait(enum pytorch_wait wait);
const char *pytorch_advice_on_allocation(enum pytorch_allocation allocation);
