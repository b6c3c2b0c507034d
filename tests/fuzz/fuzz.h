/* What each fuzz_NAME.c defines, for libFuzzer and for the seeded driver alike. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Feeds one input to the code under test and returns 0. A fault aborts. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
