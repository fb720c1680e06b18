#include "model/features/encoder.h"

#include "base/hash.h"
#include "model/features/values.h"

#include <inttypes.h>

/* Beyond these, a gradient's square is no longer a float. */
#define LARGEST_NUMBER 1e15f
#define LARGEST_WEIGHT 1e9f

/* A context column is repeated for every row, so a small message can stand for very many ids. */
enum { MOST_IDS_IN_A_BLOCK = 1 << 25 };

/* Where a feature's values come from in the block at hand. */
typedef struct {
    const column *column; /* NULL when absent */
    const int64_t *plain; /* the usual case, one ready id per row, which needs no decoding */
    size_t next;          /* its first value that is still to be read */
} source;

struct encoder {
    const model_settings *settings;
    feature_watcher watcher;
    source *sources;   /* by feature */
    uint16_t *by_name; /* open addressing; a feature's number plus 1, or 0 */
    size_t name_mask;
};

static uint16_t *find_name(const encoder *e, span name) {
    size_t at = (name.size > 0 ? hash_bytes(name.data, name.size) : 0) & e->name_mask;
    while (e->by_name[at] && !span_is(name, e->settings->features.items[e->by_name[at] - 1].name))
        at = (at + 1) & e->name_mask;
    return &e->by_name[at];
}

encoder *encoder_create(const model_settings *settings, feature_watcher watcher, error *err) {
    encoder *e = memory_zeroed(1, sizeof *e, err);
    if (!e)
        return NULL;
    size_t count = settings->features.count, places = power_of_two_from(4 * count);
    *e = (encoder){settings, watcher, memory_zeroed(count, sizeof(source), err),
                   memory_zeroed(places, sizeof(uint16_t), err), places - 1};
    if (!e->sources || !e->by_name) {
        encoder_destroy(e);
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        *find_name(e, span_of(settings->features.items[i].name)) = (uint16_t)(i + 1);
    return e;
}

void encoder_destroy(encoder *e) {
    if (!e)
        return;
    free(e->sources);
    free(e->by_name);
    free(e);
}

static void notice(const encoder *e, feature_mismatch mismatch, span name) {
    if (e->watcher.notice)
        e->watcher.notice(e->watcher.context, mismatch, name);
}

static bool check_shape(const column *c, uint32_t rows, error *err) {
    size_t expected = c->shared ? 1 : rows;
    const char *why = c->shared ? "context is one row" : "one per row";
    if (c->length_count == 0)
        return c->count == expected || c->count == 0 ||
               fail(err, ERROR_INVALID, "has %zu values, not %zu (%s), and no lengths", c->count,
                    expected, why);
    if (c->length_count != expected)
        return fail(err, ERROR_INVALID, "has %zu lengths, not %zu (%s)", c->length_count, expected,
                    why);
    uint64_t total = 0;
    for (size_t i = 0; i < c->length_count; i++)
        total += c->lengths[i];
    return total == c->count ||
           fail(err, ERROR_INVALID, "has %zu values, but its lengths add up to %" PRIu64, c->count,
                total);
}

static bool match_columns(encoder *e, const columns *input, error *err) {
    const feature_list *features = &e->settings->features;
    memset(e->sources, 0, features->count * sizeof(source));
    size_t known = 0;
    for (size_t i = 0; i < input->feature_count; i++) {
        const column *c = &input->features[i];
        size_t number = *find_name(e, c->name);
        if (number == 0) {
            notice(e, FEATURE_UNKNOWN, c->name);
            continue;
        }
        if (e->sources[number - 1].column)
            return fail(err, ERROR_INVALID, "feature %s is given twice",
                        features->items[number - 1].name);
        if (!check_shape(c, input->rows, err))
            return fail_at(err, "feature %s", features->items[number - 1].name);
        bool plain = c->kind == VALUES_IDS && c->count > 0 && c->length_count == 0 && !c->shared;
        e->sources[number - 1] = (source){.column = c, .plain = plain ? c->ids : NULL};
        known++;
    }
    if (known == 0)
        return fail(err, ERROR_INVALID, "none of the model's features is given (the first is %s)",
                    features->items[0].name);
    for (size_t i = 0; known < features->count && i < features->count; i++)
        if (!e->sources[i].column)
            notice(e, FEATURE_ABSENT, span_of(features->items[i].name));
    return true;
}

static bool reserve(const encoder *e, const columns *input, batch *out, error *err) {
    size_t ids = 0;
    for (size_t i = 0; i < e->settings->features.count; i++) {
        const column *c = e->sources[i].column;
        if (c && e->settings->features.items[i].type != FEATURE_NUMBER)
            ids += c->count * (c->shared ? input->rows : 1);
    }
    if (ids > MOST_IDS_IN_A_BLOCK)
        return fail(err, ERROR_INVALID, "the rows hold %zu ids, context included; the limit is %d",
                    ids, MOST_IDS_IN_A_BLOCK);
    return batch_reserve(out, input->rows, ids, err);
}

/* Takes a row's values from its source: they are the `*count` before `s->next`. */
static bool take_values(source *s, uint32_t row, const feature_settings *f, size_t *count,
                        error *err) {
    const column *c = s->column;
    *count = !c ? 0 : c->length_count > 0 ? c->lengths[c->shared ? 0 : row] : c->count > 0;
    s->next += *count;
    return *count <= 1 || f->type == FEATURE_IDS ||
           fail(err, ERROR_INVALID, "has %zu values; only the type ids takes several", *count);
}

/* sign(x) ln(1 + |x|). In doubles the sum loses nothing that a float could hold, and this is
 * several times as fast as log1pf. */
static float signed_log(float x) {
    return fabsf(x) < 0x1p-26f ? x : copysignf((float)log(1.0 + fabsf(x)), x);
}

static bool encode_number(source *s, uint32_t row, const feature_settings *f, float *out,
                          error *err) {
    size_t count;
    float x = NAN;
    if (!take_values(s, row, f, &count, err) ||
        (count > 0 && !value_as_number(s->column, s->next - 1, &x, err)))
        return false;
    if (isnan(x))
        x = 0.0f;
    *out = f->transform == TRANSFORM_LOG ? signed_log(x) : x;
    return fabsf(*out) <= LARGEST_NUMBER ||
           fail(err, ERROR_INVALID, "%g is too large to learn from as it is; set transform: log",
                x);
}

static bool encode_ids(source *s, uint32_t row, const feature_settings *f, uint64_t *ids,
                       uint32_t *end, error *err) {
    size_t count;
    if (!take_values(s, row, f, &count, err))
        return false;
    for (size_t i = s->next - count; i < s->next; i++) {
        bool present;
        if (!value_as_id(s->column, i, &ids[*end], &present, err))
            return false;
        *end += present;
    }
    return true;
}

/* The place in the batch that the next feature fills. */
typedef struct {
    float *number;
    uint32_t *offset;
} cell;

/* A shared column is encoded for the first row, and copied from the row above after that. */
static bool encode_cell(source *s, uint32_t row, const feature_settings *f, batch *out, cell *at,
                        error *err) {
    bool repeat = row > 0 && s->column && s->column->shared;
    if (f->type == FEATURE_NUMBER) {
        float *number = at->number++;
        if (repeat)
            *number = *(number - out->numbers_per_row);
        return repeat || encode_number(s, row, f, number, err);
    }
    uint32_t *end = ++at->offset;
    *end = end[-1];
    if (s->plain) {
        out->ids.items[(*end)++] = (uint64_t)s->plain[row];
        return true;
    }
    if (!repeat)
        return encode_ids(s, row, f, out->ids.items, end, err);
    const uint32_t *above = end - out->fields;
    for (uint32_t i = above[-1]; i < *above; i++)
        out->ids.items[(*end)++] = out->ids.items[i];
    return true;
}

static bool fail_in_row(const columns *input, uint32_t row, const char *kind, const char *name,
                        error *err) {
    if (input->file)
        return fail_at(err, "%s:%" PRIu64 ": column %s", input->file, input->lines[row], name);
    return fail_at(err, "row %u: %s%s", row, kind, name);
}

static bool encode_weight(const column *weights, uint32_t row, float *out, error *err) {
    if (!value_as_number(weights, row, out, err))
        return false;
    if (isnan(*out))
        *out = 1.0f;
    return (*out >= 0.0f && *out <= LARGEST_WEIGHT) ||
           fail(err, ERROR_INVALID, "%g is not a weight; use 0 to %g", *out, LARGEST_WEIGHT);
}

static bool encode_outcome(const encoder *e, const columns *input, uint32_t row, batch *out,
                           error *err) {
    const data_settings *names = &e->settings->data;
    float *label = &out->labels.items[out->rows + row];
    float *weight = &out->weights.items[out->rows + row];
    *label = 0.0f;
    *weight = 1.0f;
    if (input->labels && !value_as_label(input->labels, row, label, err))
        return fail_in_row(input, row, "", input->file ? names->label : "label", err);
    if (input->weights && !encode_weight(input->weights, row, weight, err))
        return fail_in_row(input, row, "", input->file ? names->weight : "weight", err);
    return true;
}

static bool check_outcomes(const column *c, const char *name, uint32_t rows, error *err) {
    return !c || c->count == rows ||
           fail(err, ERROR_INVALID, "there are %zu %s for %u rows", c->count, name, rows);
}

bool encoder_append(encoder *e, const columns *input, batch *out, error *err) {
    if (!check_outcomes(input->labels, "labels", input->rows, err) ||
        !check_outcomes(input->weights, "weights", input->rows, err))
        return false;
    if (input->rows == 0 && input->feature_count == 0)
        return true;
    if (!match_columns(e, input, err) || !reserve(e, input, out, err))
        return false;
    const feature_list *features = &e->settings->features;
    cell at = {out->numbers.items + (size_t)out->rows * out->numbers_per_row,
               out->offsets.items + (size_t)out->rows * out->fields};
    for (uint32_t row = 0; row < input->rows; row++) {
        if (!encode_outcome(e, input, row, out, err))
            return false;
        for (size_t i = 0; i < features->count; i++)
            if (!encode_cell(&e->sources[i], row, &features->items[i], out, &at, err))
                return fail_in_row(input, row, "feature ", features->items[i].name, err);
    }
    out->rows += input->rows;
    return true;
}
