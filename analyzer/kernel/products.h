/* The matrix products among a trace's library calls: how many there were, how long they took, and
 * the least time that their device would need for them. */
#pragma once

#include "analyzer/text/words.h"
#include "analyzer/trace/statistics.h"
#include "analyzer/trace/trace.h"

/* The least time for one call. Each is NAN if it is not known. */
struct product_floors {
    double compute_ns, memory_ns;
    const char *unit; /* That does the arithmetic, or NULL. */
};

/* Calls that have a signature, and their longest kernel's name, device and launch shape in common.
 */
struct product {
    const struct library_call *call;
    const struct activity *activity;
    struct product_floors floors;
    struct led_calls rows; /* Of the calls that have rows. */
    int64_t launches;      /* Rows of that kernel in such calls, of which one may have several. */
    double share_of_shape; /* Theirs, among all the rows of that kernel and launch shape. */
    double replayed;       /* Further calls, in graphs, which are not timed. */
    double unseen;         /* Further calls still, going by the kernel's launches with no call. */
};

struct products {
    ARRAY(struct product *) all; /* The longest in total first. */
    struct map by_key;           /* Private. */
};

struct products products_measure(const struct trace *trace);
void products_clear(struct products *products);

/* Whether it is a product, although perhaps of unknown shape. NULL is not. */
bool products_include(const struct library_call *call);

/* The product whose kernel the site launches, or NULL. */
const struct product *products_of_site(const struct products *products, const struct site *site);

/* Of the call in any type, such as "bf16". Its bytes stay as they are. */
struct product_floors product_floors_of(const struct library_call *call, const char *data_type,
                                        const struct device *device);

/* "4096x512x1024", with a batch "12 of 64x64x512", or empty if a size is not known. */
struct words product_words(const struct library_call *call);

/* Of all a call's operations together, or NAN. */
static inline double product_mean_ns(const struct product *product) {
    return ratio_of((double)product->rows.whole_ns, (double)product->rows.whole_count);
}
