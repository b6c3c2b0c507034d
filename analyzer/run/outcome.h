/* What `run` does when the program has ended: completes its sessions and says what they hold. */
#pragma once

struct run {
    const char *id;     /* Ends the names of this run's files. */
    const char *folder; /* Absolute. */
    const char *folder_as_given;
    char **argv;
};

/* Stores call sites in each session whose process has ended, leaves it one self-contained file, and
 * prints a summary on stderr. Other files in the folder are not opened. */
void outcome_report(const struct run *run);
