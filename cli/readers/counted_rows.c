#include "cli/readers/counted_rows.h"

#include "cli/readers/example_urn.h"
#include "model/features/columns.h"
#include "model/features/encoder.h"
#include "model/features/id_text.h"
#include "model/features/values.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

enum { CELLS_IN_A_WINDOW = 1 << 20, TEXT_IN_A_WINDOW = 64 << 20 };

typedef struct {
    block_builder *rows;
    ARRAY(tally) tallies;
} window;

/* The older window's examples are given once the newer one is full, and at a file's end those of
 * both together. So a file never ends with the examples of just a few rows. */
struct counted_rows {
    const wanted_columns *wanted;
    encoder *checker;
    batch checked;
    window older, newer;
    example_urn urn; /* of the older window's rows, and then of any of the newer's */
    uint64_t rows_done;
};

counted_rows *counted_rows_create(const wanted_columns *wanted, error *err) {
    counted_rows *c = memory_zeroed(1, sizeof *c, err);
    if (!c)
        return NULL;
    *c = (counted_rows){.wanted = wanted,
                        .checker = encoder_create(wanted->settings, (feature_observer){0}, err),
                        .checked = batch_empty(wanted->settings),
                        .older.rows = block_builder_create(wanted, err),
                        .newer.rows = block_builder_create(wanted, err)};
    if (c->checker && c->older.rows && c->newer.rows)
        return c;
    counted_rows_destroy(c);
    return NULL;
}

static void free_window(window *w) {
    block_builder_destroy(w->rows);
    free(w->tallies.items);
}

void counted_rows_destroy(counted_rows *c) {
    if (!c)
        return;
    encoder_destroy(c->checker);
    batch_free(&c->checked);
    free_window(&c->older);
    free_window(&c->newer);
    example_urn_free(&c->urn);
    free(c);
}

/* Each example is learned by itself. A larger count is more likely a time or an id. */
enum { LARGEST_COUNT = 1000000000 };

/* A 32-bit float would round a large count. */
static bool read_whole(const column *c, const char *role, uint32_t *whole, error *err) {
    span text = span_trim(token_text(c->tokens[0]));
    float rounded;
    double exact;
    if (!value_as_number(c, 0, &rounded, err))
        return false;
    if (!parse_real(text, &exact))
        exact = rounded;
    if (isnan(exact))
        return fail(err, ERROR_INVALID, "the %s is missing", role);
    if (exact < 0 || exact > LARGEST_COUNT || exact != floor(exact))
        return fail(err, ERROR_INVALID,
                    "\"%s\" is not a whole number from 0 to %d (with data.count, the count is of "
                    "examples and the label is of their clicks)",
                    span_printable(text).text, LARGEST_COUNT);
    *whole = (uint32_t)exact;
    return true;
}

static bool read_clicks(const column *label, tally *t, error *err) {
    float plain;
    if (t->examples == 1 && value_as_label(label, 0, &plain, err)) {
        t->clicks = plain > 0;
        return true;
    }
    return read_whole(label, "label", &t->clicks, err) &&
           (t->clicks <= t->examples ||
            fail(err, ERROR_INVALID,
                 "there are more clicks than examples, %u of %u (count each clicked example once)",
                 t->clicks, t->examples));
}

/* Each column has one token. `count` is NULL for a row that is one example. */
static bool tally_read(const column *label, const column *count, tally *t, error *err) {
    *t = (tally){.examples = 1};
    if (count && !read_whole(count, "count", &t->examples, err))
        return fail_at(err, "column %s", count->name.data);
    return read_clicks(label, t, err) || fail_at(err, "column %s", label->name.data);
}

bool tally_check_absent(span name, span label, error *err) {
    double value;
    bool is_plain = label.size == 1 && (label.data[0] == '0' || label.data[0] == '1');
    return is_plain || !parse_real(span_trim(label), &value) || !(value > 1) ||
           value != floor(value) || isinf(value) ||
           fail(err, ERROR_INVALID,
                "column %s: \"%s\" is not a label; use 0 or 1 (if it counts clicks, name the "
                "column that counts impressions in data.count)",
                name.data, span_printable(label).text);
}

static bool check_group(const counted_rows *c, const block_builder *source, error *err) {
    const wanted_column *last = &c->wanted->items[c->wanted->count - 1];
    const column *groups = block_builder_column(source, c->wanted->count - 1);
    uint64_t id;
    return last->role != ROLE_GROUP || wanted_read_group(groups, 0, &id, err) ||
           fail_at(err, "column %s", last->name.data);
}

static bool check_values(counted_rows *c, columns row, error *err) {
    token no_click = token_of(span_of("0"));
    row.labels = &(column){.kind = VALUES_TOKENS, .tokens = &no_click, .count = 1};
    c->checked.count = 0;
    return encoder_append(c->checker, &row, &c->checked, err);
}

bool counted_rows_add(counted_rows *c, block_builder *source, bool is_event, const char *file,
                      error *err) {
    assert(block_builder_rows(source) == 1);
    columns row = block_builder_view(source, 0, 1, file);
    size_t count_at = (size_t)(wanted_example_count(c->wanted) - c->wanted->items);
    tally t;
    if (!tally_read(row.labels, is_event ? NULL : block_builder_column(source, count_at), &t,
                    err) ||
        !check_group(c, source, err))
        return fail_at(err, "%s:%" PRIu64, file, row.lines[0]);
    if (!check_values(c, row, err))
        return false;
    if (t.examples == 0)
        return true;
    window *w = &c->newer;
    if (!array_reserve(&w->tallies, w->tallies.count + 1, err) ||
        !block_builder_copy_row(w->rows, source, 0, err))
        return false;
    w->tallies.items[w->tallies.count++] = t;
    return true;
}

static void clear_window(counted_rows *c, window *w) {
    c->rows_done += w->tallies.count;
    block_builder_clear(w->rows);
    w->tallies.count = 0;
}

static bool is_full(const counted_rows *c, const window *w) {
    return w->tallies.count * c->wanted->count >= CELLS_IN_A_WINDOW ||
           block_builder_held(w->rows) >= TEXT_IN_A_WINDOW;
}

static bool fill_urn(example_urn *urn, const window *w, error *err) {
    for (size_t i = 0; i < w->tallies.count; i++)
        if (!example_urn_add(urn, w->tallies.items[i], err))
            return false;
    return true;
}

/* Lets go of the rows whose examples have been given, and fills the urn again if it is time. */
static bool move_on(counted_rows *c, bool file_has_ended, error *err) {
    assert(example_urn_is_empty(&c->urn));
    if (c->urn.left.count > c->older.tallies.count)
        clear_window(c, &c->newer);
    if (c->urn.left.count > 0)
        clear_window(c, &c->older);
    example_urn_clear(&c->urn);
    if (c->older.tallies.count == 0 && is_full(c, &c->newer)) {
        window empty = c->older;
        c->older = c->newer;
        c->newer = empty;
    }
    if (file_has_ended && c->older.tallies.count + c->newer.tallies.count == 0)
        c->rows_done = 0;
    return !(file_has_ended || is_full(c, &c->newer)) ||
           (fill_urn(&c->urn, &c->older, err) &&
            (!file_has_ended || fill_urn(&c->urn, &c->newer, err)));
}

bool counted_rows_take(counted_rows *c, bool file_has_ended, uint32_t most, block_builder *block,
                       error *err) {
    if (example_urn_is_empty(&c->urn) && !move_on(c, file_has_ended, err))
        return false;
    for (uint32_t i = 0; i < most && !example_urn_is_empty(&c->urn); i++) {
        bool is_click;
        size_t row = example_urn_draw(&c->urn, &is_click), older = c->older.tallies.count;
        if (!block_builder_add_example(block, row < older ? c->older.rows : c->newer.rows,
                                       (uint32_t)(row < older ? row : row - older), is_click, err))
            return false;
    }
    return true;
}

double counted_rows_progress(const counted_rows *c) {
    double rows = (double)(c->rows_done + c->older.tallies.count + c->newer.tallies.count);
    double share = c->urn.total > 0 ? (double)c->urn.drawn / (double)c->urn.total : 0;
    return rows > 0 ? ((double)c->rows_done + share * (double)c->urn.left.count) / rows : 1;
}
