/* Many copies are so small that their fixed cost is all that they are. */
#include "analyzer/rules/copy_loss.h"
#include "analyzer/rules/queries.sql.h"

enum { MANY = 20 };

static bool is_small(const struct operation *copy) {
    return copy->bytes < SMALL_COPY_BYTES;
}

void rule_small_copies(struct rule_context *context) {
    struct copy_loss loss;
    if (!copy_loss_of(context, is_small, &loss))
        return;
    double lost_ns = (double)(loss.exposed_ns + loss.idle_ns);
    copy_loss_report(
        context, &loss,
        (struct finding){
            .ceiling_ns = loss.copies >= MANY ? lost_ns : 0,
            .evidence = memory_format(
                "%s%s of %s on average, each costing %s with the idle time around it.",
                words_counted(rule_each_step(context, (double)loss.copies), "copy").text,
                rule_a_step(context), words_bytes((double)loss.bytes / (double)loss.copies).text,
                words_duration(lost_ns / (double)loss.copies).text),
            .recommendation = memory_copy_text(
                "Pack them into one buffer and copy that once, pass small inputs as kernel "
                "arguments, or keep the values on the device."),
            .query = rule_query(context, SQL_EVIDENCE_COPIES, "<", SMALL_COPY_BYTES, ""),
        });
}
