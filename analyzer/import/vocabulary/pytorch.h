/* What PyTorch's names for ranges and Python frames mean, in Kineto traces and in NVTX. */
#pragma once

#include "support/pytorch/names.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pytorch_frame {
    size_t file_length; /* The file is the start of the text. */
    int64_t line;       /* UNKNOWN for 0, which Python gives a module as it begins. */
    const char *function;
};

/* Splits "file(line): function". Returns false for any other text. */
bool pytorch_split_frame(const char *text, struct pytorch_frame *frame);
