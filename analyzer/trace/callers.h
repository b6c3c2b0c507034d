/* Loads what each stack means, and words its place. Private to this folder. */
#pragma once

#include "analyzer/trace/trace.h"

void callers_load(struct trace *trace);
