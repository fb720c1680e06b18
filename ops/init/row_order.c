#include "ops/init/row_order.h"

#include "ops/training/label_order.h"

bool is_sorted_by_label(const guess *g) {
    const sample_column *c = g->label->column;
    label_order order = {0};
    float label, weight = 1;
    const batch one = {.rows = 1, .labels.items = &label, .weights.items = &weight};
    for (size_t row = 0; row < c->by_row.count; row++) {
        label = cell_number(g->sample, &c->cells.items[c->by_row.items[row]]);
        label_order_add(&order, &one);
    }
    error refusal;
    return !label_order_check(&order, &refusal);
}
