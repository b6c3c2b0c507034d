#include "analyzer/ptx/estimate.h"

#include "analyzer/ptx/evaluate/block_sampling.h"
#include "analyzer/ptx/optimise/dead_code.h"
#include "analyzer/ptx/optimise/load_merging.h"
#include "analyzer/ptx/parse/parse.h"
#include "analyzer/ptx/parse/pointer_names.h"

enum { BLOCK_THREAD_LIMIT = 1024, GRID_HEIGHT_LIMIT = 65535, REGISTER_LIMIT = 200000 };
enum { OPENING_STEPS = 2000, PARSING_STEPS = 16 };

struct ptx_kernel {
    struct code code;
    blocks flow;
    char **origin_names;
    bool has_shared_memory;
    int64_t steps;
};

/* The addresses that some accesses span, and the bytes of the sectors that they asked for. */
struct extent {
    uint64_t first, end;
    double bytes;
};

static bool prepare(struct ptx_kernel *kernel, const struct ptx_module *module, const char *symbol,
                    struct error *error) {
    const struct function *function =
        module_function(module, NULL, (struct token){TOKEN_NAME, symbol, strlen(symbol)});
    if (!function || !function->is_kernel)
        return error_set(error, "the module's PTX does not hold this kernel");
    if (!parse_kernel(module, function, &kernel->code, error) ||
        !flow_build(&kernel->code, &kernel->flow, error))
        return false;
    kernel->steps = OPENING_STEPS + PARSING_STEPS * (int64_t)kernel->code.instructions.count;
    widen_shared_loads(&kernel->code, &kernel->flow);
    slice_kernel(&kernel->code, &kernel->flow);
    if (kernel->code.register_count > REGISTER_LIMIT)
        return error_set(error, "the kernel is over the limit of %d registers", REGISTER_LIMIT);
    kernel->origin_names = names_of_origins(&kernel->code, symbol);
    ARRAY_EACH (origin, kernel->code.origins)
        kernel->has_shared_memory |= origin->space == SPACE_SHARED;
    return true;
}

struct ptx_kernel *ptx_kernel_open(const struct ptx_module *module, const char *symbol,
                                   struct error *error) {
    struct ptx_kernel *kernel = memory_zeroed(1, sizeof *kernel);
    if (prepare(kernel, module, symbol, error))
        return kernel;
    ptx_kernel_close(kernel);
    return NULL;
}

int64_t ptx_kernel_steps(const struct ptx_kernel *kernel) {
    return kernel->steps;
}

void ptx_kernel_close(struct ptx_kernel *kernel) {
    if (!kernel)
        return;
    for (size_t i = 0; kernel->origin_names && i < kernel->code.origins.count; i++)
        free(kernel->origin_names[i]);
    free(kernel->origin_names);
    parse_free(&kernel->code);
    ARRAY_FREE(kernel->flow);
    free(kernel);
}

static bool check_launch(const struct code *code, const struct ptx_launch *launch,
                         struct error *error) {
    const uint32_t *grid = launch->grid, *block = launch->block;
    double threads = (double)block[0] * block[1] * block[2];
    if (!threads || threads > BLOCK_THREAD_LIMIT || !grid[0] || !grid[1] || !grid[2] ||
        grid[0] > INT32_MAX || MAX(grid[1], grid[2]) > GRID_HEIGHT_LIMIT)
        return error_set(error, "no device can run this launch shape");
    if (launch->argument_bytes < code->argument_bytes)
        return error_set(error, "the kernel takes %u bytes of arguments, and %zu were recorded",
                         code->argument_bytes, launch->argument_bytes);
    return true;
}

static void add_site(const struct ptx_kernel *kernel, const struct code_site *site,
                     const struct observation *seen, const struct ptx_counts *counts,
                     struct ptx_estimate *estimate) {
    static const enum ptx_basis bases[] = {[DOUBT_NONE] = PTX_ESTIMATED,
                                           [DOUBT_UNMODELLED] = PTX_PARTIAL,
                                           [DOUBT_DATA] = PTX_DATA_DEPENDENT};
    bool is_shared = site->kind == PTX_SHARED_LOAD || site->kind == PTX_SHARED_STORE;
    if (!counts->amount && (!seen->doubt || (is_shared && !kernel->has_shared_memory)))
        return;
    ARRAY_PUSH(estimate->sites,
               (struct ptx_site){
                   .kind = site->kind,
                   .unit = site->unit,
                   .basis = bases[seen->doubt],
                   .counts = *counts,
                   .location = site->location,
                   .kernel_location = site->kernel_location,
                   .target = seen->mixed_origins ? NULL : kernel->origin_names[seen->origin],
                   .atomic = site->atomic,
                   .width_bytes = site->width_bytes,
                   .ways = seen->ways,
                   .stride_bytes = seen->reached ? seen->stride_bytes : UNKNOWN,
               });
    struct ptx_total *total = &estimate->totals[site->kind];
    ptx_counts_add(&total->counts, counts, 1);
    total->basis = MAX(total->basis, bases[seen->doubt]);
    total->ways = MAX(total->ways, seen->ways);
    if (site->kind == PTX_ARITHMETIC)
        estimate->flops[site->unit] += counts->amount;
}

static int compare_extents(const void *a, const void *b) {
    return COMPARE(((const struct extent *)a)->first, ((const struct extent *)b)->first);
}

static double bytes_within(struct extent extent) {
    uint64_t sectors = howmany(extent.end, PTX_SECTOR_BYTES) - extent.first / PTX_SECTOR_BYTES;
    return MIN(extent.bytes, (double)sectors * PTX_SECTOR_BYTES);
}

/* Accesses cannot touch more than the sectors that they ask for, nor more than they span. */
static double distinct_bytes(const struct machine *machine, const struct ptx_counts *sums,
                             enum ptx_site_kind kind) {
    ARRAY(struct extent) extents = {0};
    for (size_t i = 0; i < machine->code->sites.count; i++) {
        const struct observation *seen = &machine->observations[i];
        if (machine->code->sites.items[i].kind == kind && seen->reached)
            ARRAY_PUSH(extents,
                       (struct extent){seen->first, seen->end, sums[i].actual * PTX_SECTOR_BYTES});
    }
    ARRAY_SORT(extents, compare_extents);
    struct extent run = {0};
    double bytes = 0;
    ARRAY_EACH (extent, extents) {
        if (extent->first / PTX_SECTOR_BYTES >= howmany(run.end, PTX_SECTOR_BYTES)) {
            bytes += bytes_within(run);
            run = (struct extent){.first = extent->first};
        }
        run.end = MAX(run.end, extent->end);
        run.bytes += bytes_within(*extent);
    }
    ARRAY_FREE(extents);
    return bytes + bytes_within(run);
}

bool ptx_estimate(struct ptx_kernel *kernel, const struct ptx_launch *launch, int64_t step_budget,
                  struct ptx_estimate *estimate, struct error *error) {
    const struct code *code = &kernel->code;
    *estimate = (struct ptx_estimate){0};
    if (!check_launch(code, launch, error))
        return false;
    struct machine machine;
    struct ptx_counts *sums = memory_zeroed(code->sites.count + 1, sizeof *sums);
    machine_start(&machine, code, &kernel->flow, launch, step_budget);
    grid_sum(&machine, sums, estimate);
    for (size_t i = 0; i < code->sites.count; i++)
        add_site(kernel, &code->sites.items[i], &machine.observations[i], &sums[i], estimate);
    for (int kind = 0; kind < PTX_SITE_KINDS && estimate->out_of_steps; kind++)
        estimate->totals[kind].basis = MAX(estimate->totals[kind].basis, PTX_PARTIAL);
    estimate->distinct_bytes = distinct_bytes(&machine, sums, PTX_GLOBAL_LOAD) +
                               distinct_bytes(&machine, sums, PTX_GLOBAL_STORE);
    estimate->steps = step_budget - machine.steps_left;
    machine_free(&machine);
    free(sums);
    return true;
}

void ptx_estimate_free(struct ptx_estimate *estimate) {
    ARRAY_FREE(estimate->sites);
}
