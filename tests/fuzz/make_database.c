/* Usage: make_database DATABASE SCRIPT.sql... Keeps a binary seed out of the repository. */
#include <sqlite3.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static bool run_script(sqlite3 *database, const char *path) {
    char *script = NULL;
    size_t size = 0;
    FILE *file = fopen(path, "r");
    bool ok = file && getdelim(&script, &size, '\0', file) > 0 &&
              sqlite3_exec(database, script, NULL, NULL, NULL) == SQLITE_OK;
    if (file)
        fclose(file);
    free(script);
    return ok;
}

int main(int count, char **arguments) {
    if (count < 3)
        return 2;
    sqlite3 *database = NULL;
    remove(arguments[1]);
    bool ok = sqlite3_open(arguments[1], &database) == SQLITE_OK;
    for (int i = 2; ok && i < count; i++)
        ok = run_script(database, arguments[i]);
    sqlite3_close(database);
    return !ok;
}
