/* Recovers the PTX that a cubin built with line information carries, as Triton's are. */
#pragma once

#include "analyzer/ptx/container/bytes.h"
#include "analyzer/ptx/container/image.h"

#define CUBIN_NO_PTX "the module holds machine code and no PTX"

/* Whether the bytes start as an ELF file does. */
bool cubin_recognise(struct bytes image);

/* Appends one text for each translation unit, with source lines as `.loc` directives. */
bool cubin_extract(struct bytes image, text_list *texts, struct error *error);
