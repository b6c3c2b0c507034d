/* Runs an SQL script to make a database, so that no seed need be kept as a binary file. */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
    if (!file)
        return EXIT_FAILURE;
    char *script = NULL;
    size_t capacity = 0;
    sqlite3 *database = NULL;
    remove(argv[2]);
    int failed = getdelim(&script, &capacity, '\0', file) < 0 || sqlite3_open(argv[2], &database) ||
                 sqlite3_exec(database, script, NULL, NULL, NULL);
    sqlite3_close(database);
    fclose(file);
    free(script);
    return failed;
}
