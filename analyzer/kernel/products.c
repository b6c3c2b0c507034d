#include "analyzer/kernel/products.h"

#include "analyzer/kernel/peaks.h"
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
    product->site = product->site ? product->site : site;
    product->rows.count += site->led.count;
    product->rows.whole_count += site->led.whole_count;
    product->rows.whole_ns += site->led.whole_ns;
}

static void count_launches(const operation_list *list, int64_t *by_site,
                           struct shape_launches *shapes) {
    ARRAY_EACH (op, *list) {
        if (op->flags & OPERATION_REFUSED)
            continue;
        struct shape_launches *shape = &shapes[op->site->activity->by_shape->index];
        bool is_unknown = op->flags & OPERATION_SPOT_CHECK && !op->site->library_call;
        *(is_unknown ? &shape->unknown : &shape->known) += 1;
        by_site[op->site->index]++;
    }
}

/* A kernel's launches with no row are shared out as those with rows were. Where a launch shape
 * serves one product, as most do, that is exact. */
static void estimate_unseen(struct products *products, const struct trace *trace) {
    struct shape_launches *shapes = memory_zeroed(trace->shapes.count, sizeof *shapes);
    int64_t *by_site = memory_zeroed(trace->sites.count, sizeof *by_site);
    count_launches(&trace->operations, by_site, shapes);
    count_launches(&trace->untimed, by_site, shapes);
    struct rollup_cursor cursor = rollups_begin(trace);
    while (rollups_next(&cursor))
        shapes[cursor.rollup.activity->by_shape->index].unknown += (double)cursor.rollup.calls;
    ARRAY_EACH (site, trace->sites) {
        struct product *product = find(products, *site);
        if (product)
            product->launches += by_site[(*site)->index];
    }
    ARRAY_EACH (product, products->all) {
        const struct shape_launches *shape = &shapes[(*product)->activity->by_shape->index];
        (*product)->share_of_shape = (double)(*product)->launches / shape->known;
        (*product)->unseen = (double)(*product)->rows.count * shape->unknown / shape->known;
    }
    free(by_site);
    free(shapes);
}

static int compare_products(const void *left, const void *right) {
    const struct product *a = *(struct product *const *)left, *b = *(struct product *const *)right;
    int order = COMPARE(b->rows.whole_ns, a->rows.whole_ns);
    order = order ? order : COMPARE(a->call->index, b->call->index);
    return order ? order : COMPARE(a->activity->id, b->activity->id);
}

struct products products_measure(const struct trace *trace) {
    struct products products = {0};
    ARRAY_EACH (site, trace->sites)
        if ((*site)->led.count && products_include((*site)->library_call))
            add_led_calls(&products, *site);
    if (products.all.count)
        estimate_unseen(&products, trace);
    ARRAY_SORT(products.all, compare_products);
    return products;
}

void products_clear(struct products *products) {
    ARRAY_FREE(products->all);
    map_clear(&products->by_key);
}
