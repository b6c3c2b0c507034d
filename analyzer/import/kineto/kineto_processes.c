#include "analyzer/import/kineto/kineto_processes.h"

#include "analyzer/import/kineto/kineto_processes.sql.h"

void kineto_processes_assign(struct staging *staging) {
    staging_flush(staging);
    session_script(staging->database, SQL_FIND_KINETO_PROCESSES);
    MAP_EACH (struct staged_process, process, &staging->processes)
        if (process->exported)
            session_run(staging->database, SQL_ADD_KINETO_PROCESS,
                        VALUES(value_integer(*(const int64_t *)map_key(process))));
    session_script(staging->database, SQL_CHOOSE_KINETO_PROCESS);
    bool several = session_run(staging->database, SQL_COUNT_KINETO_PROCESSES, NO_VALUES) > 1;
    session_script(staging->database, several ? SQL_SHARE_OUT_TRACKS : SQL_GIVE_ALL_TO_ONE_PROCESS);
    session_run(staging->database, SQL_DROP_BORROWED_THREAD_NAMES, NO_VALUES);
    sqlite3_stmt *row = session_query(staging->database, SQL_LIST_KINETO_PROCESSES, NO_VALUES);
    while (session_step(staging->database, row)) {
        struct staged_process *process = staging_process(staging, column_integer(row, 0));
        if (process->pid == UNKNOWN && !process->exported && column_integer(row, 0) > 0)
            process->pid = column_integer(row, 0);
    }
}
