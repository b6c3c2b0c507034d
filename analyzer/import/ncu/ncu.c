/* Imports the raw and details pages of Nsight Compute's CSV, also as a spreadsheet saves them. */
#include "analyzer/import/ncu/ncu_launches.h"
#include "analyzer/import/ncu/ncu_table.h"
#include "analyzer/import/staging/importer.h"

static enum format_match match(const struct file_reader *file) {
    return ncu_table_recognise(file) ? MATCH_CONTENT : MATCH_NONE;
}

static bool read_counters(struct file_reader *file, struct staging *staging, struct error *error) {
    unsigned marks = 0;
    return ncu_table_read(file, staging, &marks, error) &&
           (ncu_launches_add(staging, marks, error) || error_prefix(error, "%s", file->path));
}

const struct importer IMPORTER_ncu = {"ncu", "Nsight Compute CSV", match, NULL, read_counters};
