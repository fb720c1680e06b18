#include "cli/runs/label_order.h"

#include <inttypes.h>

/* A streak is measured by the examples of the other label that it lacks: so many would be among its
 * examples if they were shuffled. Chance lacks 16 once in millions of streaks. */
enum { LACKED_BY_LONG_STREAK = 16, LACKED_BY_HARMFUL_END = 64 };

static const char *const label_names[] = {"examples without a click", "clicks"};

static void end_streak(label_order *order) {
    if (order->length == 0)
        return;
    streak_tally *alike = &order->ended[order->label][63 - __builtin_clzll(order->length)];
    alike->streaks++;
    alike->examples += order->length;
    order->length = 0;
}

void label_order_add(label_order *order, const batch *b) {
    for (uint32_t i = 0; i < b->count; i++) {
        bool label = b->labels.items[i] > 0;
        if (b->weights.items[i] == 0)
            continue;
        if (label != order->label)
            end_streak(order);
        order->label = label;
        order->length++;
        order->examples[label]++;
    }
}

static double lacked(const label_order *order, bool label, double length) {
    return length * (double)order->examples[!label] /
           (double)(order->examples[0] + order->examples[1]);
}

static uint64_t count_in_long_streaks(label_order order, bool label) {
    uint64_t examples = 0;
    end_streak(&order);
    for (size_t bit = 0; bit < COUNT_OF(order.ended[label]); bit++) {
        streak_tally t = order.ended[label][bit];
        if (t.streaks > 0 &&
            lacked(&order, label, (double)t.examples / (double)t.streaks) >= LACKED_BY_LONG_STREAK)
            examples += t.examples;
    }
    return examples;
}

#define ADVICE ", and the model would follow that order; set train.shuffle: true"

bool label_order_check(const label_order *order, error *err) {
    for (int label = 1; label >= 0; label--) {
        uint64_t sorted = count_in_long_streaks(*order, label);
        if (sorted * 4 > order->examples[label])
            return fail(err, ERROR_INVALID,
                        "the data is sorted by label: %" PRIu64 " of its %" PRIu64
                        " %s come in long streaks" ADVICE,
                        sorted, order->examples[label], label_names[label]);
    }
    return order->length == 0 ||
           lacked(order, order->label, (double)order->length) < LACKED_BY_HARMFUL_END ||
           fail(err, ERROR_INVALID,
                "the data is sorted by label, or its last labels are still to come: it ends with "
                "%" PRIu64 " %s" ADVICE ", or leave those examples out",
                order->length, label_names[order->label]);
}
