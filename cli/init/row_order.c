#include "cli/init/row_order.h"

#include "cli/runs/label_order.h"

bool is_sorted_by_label(const guess *g) {
    const sample_column *c = g->label->column;
    label_order order = {0};
    float label, weight = 1;
    const batch one = {.count = 1, .labels.items = &label, .weights.items = &weight};
    for (size_t row = 0; row < c->by_row.count; row++) {
        label = cell_number(g->sample, &c->cells.items[c->by_row.items[row]]);
        label_order_add(&order, &one);
    }
    error refusal;
    return !label_order_check(&order, &refusal);
}

/* A folder's name that varies and is no feature is a date, and then time orders the rows. */
bool is_sorted_by_folders(const guess *g) {
    bool has_feature = false;
    for (const column_guess *c = g->columns; c < columns_end(g); c++) {
        if (!c->column->is_in_path)
            continue;
        if (c->use == AS_NOTHING && c->column->cells.count > EMPTY_CELL + 2)
            return false;
        has_feature |= c->use == AS_FEATURE;
    }
    return has_feature;
}
