#include "analyzer/kernel/products.h"

#include "analyzer/kernel/peaks.h"
#include "analyzer/kernel/products.sql.h"
#include "analyzer/trace/rollups.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Of one launch shape. A spot check outside any call may have been in one that got no rows. */
struct shape_launches {
    double known, unknown;
};

bool products_include(const struct library_call *call) {
    return call && strcmp(call->library, "nccl") != 0;
}

struct product_floors product_floors_of(const struct library_call *call, const char *data_type,
                                        const struct device *device) {
    struct device_limits limits = peaks_complete(device->name, device->limits);
    struct product_floors floors = {
        .memory_ns = call->bytes < 0 ? NAN : peaks_memory_ns(&limits, (double)call->bytes)};
    double flops = call->flops < 0 ? NAN : (double)call->flops;
    floors.compute_ns = flops * peaks_product_ns(&limits, data_type, &floors.unit);
    return floors;
}

struct words product_words(const struct library_call *call) {
    struct words words = {""};
    if (call->m < 0 || call->n < 0 || call->k < 0)
        return words;
    size_t at =
        call->batch > 1 ? (size_t)sprintf(words.text, "%lld of ", (long long)call->batch) : 0;
    if (snprintf(words.text + at, sizeof words.text - at, "%lldx%lldx%lld", (long long)call->m,
                 (long long)call->n, (long long)call->k) >= (int)(sizeof words.text - at))
        words.text[0] = '\0';
    return words;
}

static struct product *product_for(struct products *products, const struct library_call *call,
                                   const struct activity *activity) {
    const void *key[] = {call, activity->by_shape};
    bool is_new = false;
    struct product *product =
        memory_check(map_put(&products->by_key, key, sizeof key, sizeof *product, &is_new));
    if (is_new) {
        *product =
            (struct product){.call = call,
                             .activity = activity,
                             .floors = product_floors_of(call, call->data_type, activity->device)};
        ARRAY_PUSH(products->all, product);
    }
    return product;
}

static struct product *find(const struct products *products, const struct site *site) {
    if (!site->library_call)
        return NULL;
    const void *key[] = {site->library_call, site->activity->by_shape};
    return map_get(&products->by_key, key, sizeof key);
}

const struct product *products_of_site(const struct products *products, const struct site *site) {
    return find(products, site);
}

static void add_led_calls(struct products *products, const struct site *site) {
    struct product *product = product_for(products, site->library_call, site->activity);
    product->rows.count += site->led.count;
    product->rows.whole_count += site->led.whole_count;
    product->rows.whole_ns += site->led.whole_ns;
}

/* The launches of each site, launch shape and graph. */
struct launch_counts {
    int64_t *by_site;
    struct shape_launches *by_shape;
    struct map by_graph; /* Its id -> a double */
};

static void count_replays(struct launch_counts *counts, const struct activity *activity,
                          int64_t replays) {
    if (activity->kind == OPERATION_GRAPH)
        *(double *)memory_check(map_put(&counts->by_graph, &activity->graph_id, sizeof(int64_t),
                                        sizeof(double), NULL)) += (double)replays;
}

static void count_rows(struct launch_counts *counts, const operation_list *list) {
    ARRAY_EACH (op, *list) {
        if (op->flags & OPERATION_REFUSED)
            continue;
        struct shape_launches *shape = &counts->by_shape[op->site->activity->by_shape->index];
        bool is_unknown = op->flags & OPERATION_SPOT_CHECK && !op->site->library_call;
        *(is_unknown ? &shape->unknown : &shape->known) += 1;
        counts->by_site[op->site->index]++;
        count_replays(counts, op->site->activity, 1);
    }
}

static struct launch_counts count_launches(const struct trace *trace) {
    struct launch_counts counts = {
        .by_site = memory_zeroed(trace->sites.count, sizeof *counts.by_site),
        .by_shape = memory_zeroed(trace->shapes.count, sizeof *counts.by_shape)};
    count_rows(&counts, &trace->operations);
    count_rows(&counts, &trace->untimed);
    struct rollup_cursor cursor = rollups_begin(trace);
    while (rollups_next(&cursor)) {
        const struct rollup *rollup = &cursor.rollup;
        counts.by_shape[rollup->activity->by_shape->index].unknown += (double)rollup->calls;
        count_replays(&counts, rollup->activity, rollup->calls);
    }
    return counts;
}

/* A kernel's launches with no row are shared out as those with rows were. Where a launch shape
 * serves one product, as most do, that is exact. */
static void estimate_unseen(struct products *products, const struct trace *trace,
                            const struct launch_counts *counts) {
    ARRAY_EACH (site, trace->sites) {
        struct product *product = find(products, *site);
        if (product)
            product->launches += counts->by_site[(*site)->index];
    }
    ARRAY_EACH (item, products->all) {
        struct product *product = *item;
        const struct shape_launches *shape = &counts->by_shape[product->activity->by_shape->index];
        product->share_of_shape = (double)product->launches / shape->known;
        product->unseen = (double)product->rows.count * shape->unknown / shape->known;
    }
}

static void add_replays(struct products *products, const struct trace *trace,
                        const struct launch_counts *counts) {
    sqlite3_stmt *row = session_query(trace->session, SQL_PRODUCTS_IN_GRAPHS, NO_VALUES);
    while (session_step(trace->session, row)) {
        int64_t graph_id = column_integer(row, 0);
        const double *replays = map_get(&counts->by_graph, &graph_id, sizeof graph_id);
        const struct activity *activity = trace_activity(trace, column_integer(row, 1));
        const struct library_call *call = trace_library_call(trace, column_integer(row, 2));
        if (replays && activity && products_include(call))
            product_for(products, call, activity)->replayed += *replays * column_real(row, 3);
    }
}

static int compare_products(const void *left, const void *right) {
    const struct product *a = *(struct product *const *)left, *b = *(struct product *const *)right;
    int order = COMPARE(b->rows.whole_ns, a->rows.whole_ns);
    order = order ? order : COMPARE(a->call->index, b->call->index);
    return order ? order : COMPARE(a->activity->id, b->activity->id);
}

struct products products_measure(const struct trace *trace) {
    struct products products = {0};
    if (!trace->library_calls.count)
        return products;
    ARRAY_EACH (site, trace->sites)
        if ((*site)->led.count && products_include((*site)->library_call))
            add_led_calls(&products, *site);
    struct launch_counts counts = count_launches(trace);
    estimate_unseen(&products, trace, &counts);
    add_replays(&products, trace, &counts);
    free(counts.by_site);
    free(counts.by_shape);
    map_clear(&counts.by_graph);
    ARRAY_SORT(products.all, compare_products);
    return products;
}

void products_clear(struct products *products) {
    ARRAY_FREE(products->all);
    map_clear(&products->by_key);
}
