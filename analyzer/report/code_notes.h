/* The notes on what could not be worked out from kernels' code, and how to measure it. */
#pragma once

#include "analyzer/report/report.h"

void code_notes_add(text_list *notes, struct analysis *analysis);
