/* Runs a harness on its seeds and on repeatable mutations of them, with any compiler.
 *
 *     fuzz_NAME [-runs=N] [-seed=N] FILE_OR_FOLDER...
 *
 * The options are libFuzzer's. An input that fails or hangs is left in fuzz_NAME.input. */
#include "support/array.h"
#include "tests/fuzz/fuzz.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

enum { GROWTH_BYTES = 4096, PIECE_BYTES = 256, MOST_MUTATIONS = 6, HANG_CPU_SECONDS = 60 };

struct input {
    uint8_t *data;
    size_t size;
};

static ARRAY(struct input) seeds;
static struct input current;
static char *failure_path;

static size_t below(size_t limit) {
    return limit ? (size_t)lrand48() % limit : 0;
}

static void add_seed(const char *path) {
    struct stat status;
    FILE *file = fopen(path, "rb");
    if (!file || fstat(fileno(file), &status) != 0) {
        perror(path);
        exit(2);
    }
    uint8_t *data = memory_zeroed((size_t)status.st_size + 1, 1);
    ARRAY_PUSH(seeds, (struct input){data, fread(data, 1, (size_t)status.st_size, file)});
    fclose(file);
}

static void add_seeds(const char *path) {
    char *pattern = memory_format("%s/*", path);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        add_seed(path);
    for (size_t i = 0; i < found.gl_pathc; i++)
        add_seed(found.gl_pathv[i]);
    globfree(&found);
    free(pattern);
}

static void replace(struct input *input, size_t at, size_t removed, const void *with, size_t size) {
    removed = MIN(removed, input->size - at);
    memmove(input->data + at + size, input->data + at + removed, input->size - at - removed);
    memcpy(input->data + at, with, size);
    input->size += size - removed;
}

/* The start of the line or, in binary data, a place near `at`. */
static size_t line_start(const struct input *input, size_t at) {
    for (size_t left = PIECE_BYTES; at && left && input->data[at - 1] != '\n'; left--)
        at--;
    return at;
}

static void splice_line(struct input *input, size_t at) {
    const struct input *donor = &seeds.items[below(seeds.count)];
    size_t from = line_start(donor, below(donor->size));
    size_t size = MIN(PIECE_BYTES, donor->size - from);
    const uint8_t *end = memchr(donor->data + from, '\n', size);
    replace(input, line_start(input, at), 0, donor->data + from,
            end ? (size_t)(end - donor->data) - from + 1 : size);
}

static void replace_number(struct input *input, size_t at) {
    static const char *const numbers[] = {
        "0", "1", "2", "7", "-1", "64", "1e999", "2147483648", "9223372036854775807"};
    const char *number = numbers[below(COUNT_OF(numbers))];
    while (at < input->size && (input->data[at] < '0' || input->data[at] > '9'))
        at++;
    replace(input, at, 1, number, strlen(number));
}

static void mutate(struct input *input) {
    static const uint64_t edges[] = {0, 1, 0x80, INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX};
    /* Headers and indexes lie at the two ends. */
    size_t near = below(MIN(input->size, PIECE_BYTES));
    size_t at = below(4) ? below(input->size) : below(2) ? near : input->size - near;
    size_t width = (size_t)1 << below(4);
    uint8_t byte = (uint8_t)below(256);
    switch (below(12)) {
    case 0:
        input->size = at;
        break;
    case 1:
        replace(input, at, below(PIECE_BYTES), "", 0);
        break;
    case 2:
    case 3:
        replace(input, at, 1, &byte, 1);
        break;
    case 4:
    case 5:
        replace(input, at - at % width, width, &edges[below(COUNT_OF(edges))], width);
        break;
    case 6:
    case 7:
    case 8:
        splice_line(input, at);
        break;
    default:
        replace_number(input, at);
    }
}

static void save_and_die(int signal_number) {
    int file = open(failure_path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    _exit(write(file, current.data, current.size) < 0 ? 2 : 128 + signal_number);
}

/* The sanitizers abort, so that the input is saved. */
const char *__asan_default_options(void) {
    return "abort_on_error=1";
}

const char *__ubsan_default_options(void) {
    return "abort_on_error=1:print_stacktrace=1";
}

/* The harness gets a block of exactly the input's size, so that reading past it is caught. */
static void run(struct input input) {
    current = (struct input){memory_resize(NULL, MAX(input.size, 1), 1), input.size};
    memcpy(current.data, input.data, input.size);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = HANG_CPU_SECONDS}, NULL);
    LLVMFuzzerTestOneInput(current.data, current.size);
    free(current.data);
}

static void run_mutant(const struct input *seed) {
    struct input input = {memory_resize(NULL, seed->size + GROWTH_BYTES, 1), seed->size};
    memcpy(input.data, seed->data, seed->size);
    for (size_t left = 1 + below(1 + below(MOST_MUTATIONS)); left; left--)
        mutate(&input);
    run(input);
    free(input.data);
}

int main(int argc, char **argv) {
    long runs = 0;
    srand48(1);
    for (int i = 1; i < argc; i++) {
        if (strncmp(argv[i], "-runs=", 6) == 0)
            runs = strtol(argv[i] + 6, NULL, 10);
        else if (strncmp(argv[i], "-seed=", 6) == 0)
            srand48(strtol(argv[i] + 6, NULL, 10));
        else
            add_seeds(argv[i]);
    }
    if (!seeds.count) {
        fprintf(stderr, "usage: %s [-runs=N] [-seed=N] FILE_OR_FOLDER...\n", argv[0]);
        return 2;
    }
    failure_path = memory_format("%s.input", program_invocation_short_name);
    signal(SIGABRT, save_and_die);
    signal(SIGVTALRM, save_and_die);
    ARRAY_EACH (seed, seeds)
        run(*seed);
    for (long i = 0; i < runs; i++)
        run_mutant(&seeds.items[below(seeds.count)]);
    printf("%zu seeds and %ld mutations passed\n", seeds.count, runs);
    return 0;
}
