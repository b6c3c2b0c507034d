/* Writes one root of a call tree as folded stacks: "main;step;kernel 1200", a line for each. */
#pragma once

#include "analyzer/flame/call_tree.h"

#include <stdio.h>

void folded_write(const struct call_tree *tree, enum tree_root root, FILE *out);
