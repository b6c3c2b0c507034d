/* Writes JSON values. Whatever the bytes, the output is valid UTF-8 and safe inside a <script>. */
#pragma once

#include <stdio.h>

void json_write_text(FILE *out, const char *text); /* NULL is null. */

/* The shortest form that reads back the same. NAN and infinities are null. */
void json_write_real(FILE *out, double real);

/* Text that is JSON already. */
void json_write_embedded(FILE *out, const char *json);
