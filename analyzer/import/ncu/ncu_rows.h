/* The staging tables that hold Nsight Compute's cells as text. They cannot be read as numbers until
 * the whole file has shown whether "1,234" has a decimal comma or a thousands separator. */
#pragma once

#include "schema/layout.h"

// clang-format off
#define COLUMNS_ncu_launch_row(X) \
    X(KEY,     id) \
    X(INTEGER, process) \
    X(TEXT,    kernel) \
    X(INTEGER, device) \
    X(TEXT,    grid) \
    X(TEXT,    block) \
    X(TEXT,    capability)
DECLARE_TABLE(ncu_launches, ncu_launch_row)

#define COLUMNS_ncu_cell_row(X) \
    X(ID,      launch_id) \
    X(TEXT,    metric) \
    X(TEXT,    unit) \
    X(TEXT,    text) \
    X(INTEGER, line)
DECLARE_TABLE(ncu_cells, ncu_cell_row, .key = "launch_id, metric")
// clang-format on
