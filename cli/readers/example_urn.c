#include "cli/readers/example_urn.h"

#include "base/random.h"

#include <assert.h>

void example_urn_clear(example_urn *urn) {
    urn->left.count = urn->sums.count = 0;
    urn->total = urn->drawn = 0;
}

void example_urn_free(example_urn *urn) {
    free(urn->left.items);
    free(urn->sums.items);
}

static size_t lowest_bit(size_t number) {
    return number & (0 - number);
}

/* Node n, counted from 1, is the sum of the lowest_bit(n) rows that end with row n. */
bool example_urn_add(example_urn *urn, tally row, error *err) {
    assert(urn->drawn == 0);
    assert(row.examples > 0 && row.clicks <= row.examples);
    size_t node = urn->left.count + 1;
    if (!array_reserve(&urn->left, node, err) || !array_reserve(&urn->sums, node, err))
        return false;
    uint64_t sum = row.examples;
    for (size_t step = 1; step < lowest_bit(node); step *= 2)
        sum += urn->sums.items[node - step - 1];
    urn->left.items[urn->left.count++] = row;
    urn->sums.items[urn->sums.count++] = sum;
    urn->total += row.examples;
    return true;
}

/* Takes out the example at `*place` among all that are left. Returns its row, and leaves its place
 * within that row in `*place`. */
static size_t take(example_urn *urn, uint64_t *place) {
    size_t row = 0;
    for (size_t step = power_of_two_from(urn->sums.count); step > 0; step /= 2) {
        if (row + step > urn->sums.count)
            continue;
        uint64_t *sum = &urn->sums.items[row + step - 1];
        if (*place < *sum) {
            --*sum;
        } else {
            *place -= *sum;
            row += step;
        }
    }
    return row;
}

size_t example_urn_draw(example_urn *urn, bool *is_click) {
    assert(!example_urn_is_empty(urn));
    bool is_in_order = urn->total == urn->left.count;
    uint64_t place = is_in_order ? 0 : hash_at(urn->total, urn->drawn) % (urn->total - urn->drawn);
    size_t row = take(urn, &place);
    assert(row < urn->left.count && place < urn->left.items[row].examples);
    tally *left = &urn->left.items[row];
    *is_click = place < left->clicks;
    left->clicks -= *is_click;
    left->examples--;
    urn->drawn++;
    return row;
}
