/* The checks of `doctor`. Each prints its lines on stdout and returns what it found. */
#pragma once

enum health { HEALTH_GOOD = 0, HEALTH_WARNING = 1 << 0, HEALTH_PROBLEM = 1 << 1 }; /* A bit set. */

/* Prints one result, escaped, and under it the remedy unless that is NULL. Returns `health`. */
enum health diagnosis_say(enum health health, const char *subject, const char *remedy,
                          const char *format, ...) __attribute__((format(printf, 4, 5)));

enum health diagnosis_check_recorder(void);
enum health diagnosis_check_unwinder(void);
enum health diagnosis_check_folder(const char *path); /* Leaves nothing behind. */
enum health diagnosis_check_variables(void);

/* The driver, its devices, its entry points and NVML: in a child, since it may hang or crash. */
enum health diagnosis_check_driver(void);
