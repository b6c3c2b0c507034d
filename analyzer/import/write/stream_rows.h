/* Writes which streams and threads waited for which streams, and the threads' names.
 *
 * A dependency takes a call and CUPTI's synchronization record of it. The call's name gives the
 * kind of wait, since the record's own type does not: Nsight Systems has numbered the types in
 * several ways, and Kineto files cudaEventQuery, which never waits, as an "Event Sync". */
#pragma once

#include "analyzer/import/write/conversion.h"

/* Run it after `call_join_run`. It adds the streams that only waits use. */
void stream_rows_write(struct conversion *conversion);
