/* Cases for the operations on embedding rows. */
#include "kernels/selftest/trial.h"

#include "kernels/formulas/pairs.h"

enum {
    PADDED = 1,
    ACCUMULATE = 2,
    FROM_LIST = 4,
    TO_LIST = 8,
    WITH_NO_ROW = 16,
    WEIGHTED = 32,
    GRADIENT = 64,
    EACH_PAIR = 128,
    NO_ITEMS = 256,
    ITEMS_COUNT_FLOATS = 512,
    SOME_BAGS = 1024, /* each row has further bags, which belong to no sum */
};

static size_t stride_of(size_t width, unsigned flags, size_t padding) {
    return flags & PADDED ? width + padding : width;
}

static array_role role_of_out(unsigned flags) {
    return flags & ACCUMULATE ? ARRAY_UPDATED : ARRAY_OUTPUT;
}

typedef struct {
    const char *name;
    uint32_t count, width;
    unsigned flags;
} copy_case;

static const copy_case copies[] = {
    {"both lists", 11, 34, FROM_LIST | TO_LIST | WITH_NO_ROW | PADDED},
    {"no rows", 0, 34, FROM_LIST | TO_LIST},
    {"no width", 9, 0, FROM_LIST | PADDED},
    {"one float", 1, 1, 0},
    {"no lists", 19, 17, PADDED},
    {"a gather", 300, 51, FROM_LIST | WITH_NO_ROW},
    {"a scatter", 300, 51, TO_LIST | WITH_NO_ROW},
    {"width 1", 515, 1, FROM_LIST | TO_LIST | PADDED},
    {"one long row", 1, 1031, FROM_LIST},
    {"many rows", 2003, 34, FROM_LIST | TO_LIST | WITH_NO_ROW},
};

/* Of `source` and `out`, so that a copy has rows to leave alone. */
enum { SPARE_ROWS = 4 };

/* Rows also hold counts and times, whose bits may look like anything as floats. */
static void plant_odd_bits(uint32_t *source, size_t rows, size_t stride) {
    static const uint32_t odd[] = {1, 0x80000000, 0x7f800001, 0xffffffff};
    for (size_t r = 0; r < rows; r++)
        source[r * stride] = odd[r % COUNT_OF(odd)];
}

static void fill_lists(const trial *t, const copy_case *c, uint32_t *from, uint32_t *to) {
    enum { PRIME = 7919 }; /* above `rows`, so that its multiples name no row twice */
    size_t rows = (size_t)c->count + SPARE_ROWS;
    bool gaps = c->flags & WITH_NO_ROW;
    for (uint32_t i = 0; i < c->count; i++) {
        from[i] = gaps && i % 3 == 1 ? NO_ROW : trial_random(t, i, rows);
        to[i] = gaps && i % 5 == 4 ? NO_ROW : (i + 1) * PRIME % rows;
    }
}

static void queue_copy_rows(trial *t, unsigned index) {
    const copy_case *c = &copies[index];
    t->name = c->name;
    t->exact = true;
    size_t rows = c->count + SPARE_ROWS;
    size_t source_stride = stride_of(c->width, c->flags, 1);
    size_t out_stride = stride_of(c->width, c->flags, 5);
    mirrored source = trial_matrix(t, "source", ARRAY_INPUT, rows, c->width, source_stride);
    mirrored out = trial_matrix(t, "out", ARRAY_OUTPUT, rows, c->width, out_stride);
    mirrored from = trial_vector(t, "from", ARRAY_WORDS, c->count);
    mirrored to = trial_vector(t, "to", ARRAY_WORDS, c->count);
    if (t->failed)
        return;
    if (c->width > 1)
        plant_odd_bits(source.host, rows, source_stride);
    fill_lists(t, c, from.host, to.host);
    trial_upload(t);
    copy_rows_args args = {
        .source = source.device,
        .source_stride = source_stride,
        .from = c->flags & FROM_LIST ? from.device : NULL,
        .out = out.device,
        .out_stride = out_stride,
        .to = c->flags & TO_LIST ? to.device : NULL,
        .count = c->count,
        .width = c->width,
    };
    t->backend->copy_rows(t->stream, &args);
}

const case_list copy_rows_cases = {"copy_rows", COUNT_OF(copies), queue_copy_rows};

typedef struct {
    const char *name;
    uint32_t rows, sums_per_row, width, sum_step;
    uint32_t most_items;  /* between two offsets */
    uint32_t first_items; /* between the first two */
    unsigned flags;
} gather_case;

static const gather_case gathers[] = {
    {"weighted bags", 3, 4, 5, 1, 3, 39, WEIGHTED | PADDED},
    {"no rows", 0, 3, 16, 1, 2, 0, 0},
    {"no sums", 3, 0, 16, 1, 2, 0, PADDED},
    {"no width", 3, 2, 0, 1, 2, 1, PADDED},
    {"one item", 1, 1, 1, 1, 0, 1, 0},
    {"only empty sums", 4, 3, 7, 1, 0, 0, WEIGHTED},
    {"empty sums that accumulate", 4, 3, 7, 1, 0, 0, ACCUMULATE},
    {"a lookup", 130, 26, 16, 1, 1, 1, PADDED},
    {"ragged widths", 9, 3, 39, 1, 6, 2, WEIGHTED | ACCUMULATE | PADDED},
    {"a wide part", 300, 1, 1, 26, 2, 1, WEIGHTED | ACCUMULATE | PADDED},
    {"steps within a row", 7, 3, 4, 2, 3, 0, 0},
    {"sums of every length", 400, 1, 3, 1, 70, 64, WEIGHTED},
    {"a frequent id", 70, 1, 16, 1, 4, 5003, WEIGHTED | PADDED},
    {"a frequent id, width 1", 70, 1, 1, 1, 4, 5003, ACCUMULATE | PADDED},
    {"some of each row's bags", 9, 3, 21, 1, 4, 2, SOME_BAGS | WEIGHTED},
    {"some bags, in steps", 9, 2, 1, 3, 4, 2, SOME_BAGS | ACCUMULATE | PADDED},
    {"no items", 30, 1, 21, 1, 9, 41, NO_ITEMS | WEIGHTED | PADDED},
    {"no items and no weights", 9, 2, 16, 1, 5, 0, NO_ITEMS | SOME_BAGS | ACCUMULATE},
    {"items that count floats", 20, 3, 21, 1, 4, 37, ITEMS_COUNT_FLOATS | WEIGHTED},
};

/* Returns the last offset. Items before the first belong to no sum. */
static uint32_t fill_offsets(const trial *t, const gather_case *c, uint32_t *offsets, size_t bags) {
    offsets[0] = 2;
    for (size_t i = 0; i < bags; i++)
        offsets[i + 1] = offsets[i] + (i ? trial_random(t, i, c->most_items + 1) : c->first_items);
    return offsets[bags];
}

static void queue_gather_sum(trial *t, unsigned index) {
    enum { SOURCE_ROWS = 97 };
    const gather_case *c = &gathers[index];
    t->name = c->name;
    uint32_t row_step = c->sums_per_row * c->sum_step + (c->flags & SOME_BAGS ? 2 : 0);
    size_t bags = c->rows * row_step, columns = c->sums_per_row * c->width;
    mirrored offsets = trial_vector(t, "offsets", ARRAY_WORDS, bags + 1);
    size_t item_count = t->failed ? 0 : fill_offsets(t, c, offsets.host, bags);
    size_t source_stride = stride_of(c->width, c->flags, 18);
    size_t out_stride = stride_of(columns, c->flags, 13);
    mirrored items = trial_vector(t, "items", ARRAY_WORDS, item_count);
    mirrored weights = trial_vector(t, "weights", ARRAY_INPUT, item_count);
    size_t source_rows = c->flags & NO_ITEMS ? item_count : SOURCE_ROWS;
    mirrored source = trial_matrix(t, "source", ARRAY_INPUT, source_rows, c->width, source_stride);
    mirrored out = trial_matrix(t, "out", role_of_out(c->flags), c->rows, columns, out_stride);
    if (t->failed)
        return;
    for (size_t i = 0; i < item_count; i++)
        ((uint32_t *)items.host)[i] = trial_random(t, bags + i, SOURCE_ROWS);
    trial_upload(t);
    gather_sum_args args = {
        .offsets = offsets.device,
        .row_step = row_step,
        .sum_step = c->sum_step,
        .items = c->flags & NO_ITEMS ? NULL : items.device,
        .weights = c->flags & WEIGHTED ? weights.device : NULL,
        .source = source.device,
        .source_stride = c->flags & ITEMS_COUNT_FLOATS ? 1 : source_stride,
        .out = out.device,
        .out_stride = out_stride,
        .rows = c->rows,
        .sums_per_row = c->sums_per_row,
        .width = c->width,
        .accumulate = c->flags & ACCUMULATE,
    };
    t->backend->gather_sum(t->stream, &args);
}

const case_list gather_sum_cases = {"gather_sum", COUNT_OF(gathers), queue_gather_sum};

typedef struct {
    const char *name;
    uint32_t rows, fields, width;
    unsigned flags;
} pair_case;

static const pair_case pairs[] = {
    {"a few fields", 3, 5, 18, ACCUMULATE | PADDED},
    {"no rows", 0, 5, 16, 0},
    {"no rows, gradient", 0, 5, 16, GRADIENT},
    {"no fields", 4, 0, 16, PADDED},
    {"no fields, gradient", 4, 0, 16, GRADIENT | PADDED},
    {"no width", 4, 3, 0, 0},
    {"one field", 1, 1, 16, 0},
    {"one field, gradient", 1, 1, 16, GRADIENT},
    {"width 1", 33, 7, 1, PADDED},
    {"width 1, gradient", 33, 7, 1, GRADIENT | ACCUMULATE},
    {"ragged widths", 17, 9, 37, 0},
    {"ragged widths, gradient", 17, 9, 37, GRADIENT | PADDED},
    {"26 fields of 16", 131, 26, 16, ACCUMULATE | PADDED},
    {"26 fields of 16, gradient", 131, 26, 16, GRADIENT | ACCUMULATE | PADDED},
    {"each pair of no fields", 4, 0, 16, EACH_PAIR | PADDED},
    {"each pair of one field", 4, 1, 16, EACH_PAIR | PADDED},
    {"each pair of one field, gradient", 4, 1, 16, EACH_PAIR | GRADIENT},
    {"each pair, no width", 4, 3, 0, EACH_PAIR},
    {"each pair, no width, gradient", 4, 3, 0, EACH_PAIR | GRADIENT | PADDED},
    {"each pair, ragged", 5, 9, 39, EACH_PAIR | ACCUMULATE | PADDED},
    {"each pair, ragged, gradient", 5, 9, 39, EACH_PAIR | GRADIENT | ACCUMULATE | PADDED},
    {"each pair of 27 fields", 13, 27, 16, EACH_PAIR},
    {"each pair of 27 fields, gradient", 13, 27, 16, EACH_PAIR | GRADIENT},
};

static void queue_pair_dot(trial *t, unsigned index) {
    const pair_case *c = &pairs[index];
    t->name = c->name;
    size_t results = c->flags & EACH_PAIR ? pairs_among(c->fields) : 1;
    size_t floats = c->fields * c->width, columns = c->flags & GRADIENT ? floats : results;
    pair_dot_args args = {
        .x_stride = stride_of(floats, c->flags, 13),
        .out_stride = stride_of(columns, c->flags, 2),
        .gradient_stride = stride_of(results, c->flags, 7),
        .rows = c->rows,
        .fields = c->fields,
        .width = c->width,
        .each_pair = c->flags & EACH_PAIR,
        .accumulate = c->flags & ACCUMULATE,
    };
    args.x = trial_matrix(t, "x", ARRAY_INPUT, c->rows, floats, args.x_stride).device;
    args.out =
        trial_matrix(t, "out", role_of_out(c->flags), c->rows, columns, args.out_stride).device;
    if (c->flags & GRADIENT)
        args.gradient =
            trial_matrix(t, "gradient", ARRAY_INPUT, c->rows, results, args.gradient_stride).device;
    if (t->failed)
        return;
    trial_upload(t);
    t->backend->pair_dot(t->stream, &args);
}

const case_list pair_dot_cases = {"pair_dot", COUNT_OF(pairs), queue_pair_dot};
