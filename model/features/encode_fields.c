/* The features that reach the network as ids: plain ones, lists, buckets and crosses. */
#include "model/features/derived_ids.h"
#include "model/features/encoder_internal.h"
#include "model/features/id_text.h"

enum { MOST_IDS_IN_A_CROSS = 1 << 14 };

/* Pairs of vectors are multiplied, so far larger ones would overflow. */
#define LARGEST_ID_WEIGHT 1e9f

/* So that the reciprocal of a list's total is a float. */
#define SMALLEST_ID_WEIGHT 1e-30f

/* From here on, `cell` is a field's bounds in the batch's ids: it starts at cell[0], and each new
 * id raises cell[1]. */

static void encode_auto_buckets(const feature_settings *f, float x, uint64_t *ids, uint32_t *cell) {
    ids[cell[1]++] = isnan(x) ? MISSING_BUCKET : bucket_id(f, x);
    if (!isnan(x) && f->boundaries.count == 0)
        ids[cell[1]++] = coarse_bucket_id(x);
}

static bool encode_bucket(const encoder *e, feature_source *s, uint32_t row,
                          const feature_settings *f, uint64_t *ids, uint32_t *cell, error *err) {
    float x;
    if (f->bucket_of)
        encode_auto_buckets(f, s->number, ids, cell);
    else if (!take_number(e, s, row, f, &x, err))
        return false;
    else if (!isnan(x))
        ids[cell[1]++] = bucket_id(f, x);
    return true;
}

static bool check_id_weight(float weight, error *err) {
    return fabsf(weight) <= LARGEST_ID_WEIGHT ||
           fail(err, ERROR_INVALID, "an id's weight is %g; its size may be up to %g", weight,
                LARGEST_ID_WEIGHT);
}

static bool weigh_id(float weight, float *out, bool *present, error *err) {
    weight = isnan(weight) ? 1.0f : weight;
    *present = fabsf(weight) >= SMALLEST_ID_WEIGHT;
    *out = *present ? weight : 1.0f;
    return check_id_weight(weight, err);
}

/* False if the value needs more than this: it may be missing, a boolean or a spelt number. */
static inline bool take_plain_id(plain_ids plain, size_t index, uint64_t *id) {
    if (plain.ids)
        *id = (uint64_t)plain.ids[index];
    else if (plain.tokens[index].origin != TOKEN_TEXT ||
             !id_of_plain_text(token_text(plain.tokens[index]), id))
        return false;
    return !id_may_be_special(plain.rules, *id);
}

/* The same as value_as_id, for the request's own padding too. */
static inline bool read_id(const encoder *e, const feature_source *s, size_t index,
                           id_sentinel marker, uint64_t *id, bool *present, error *err) {
    const column *c = s->column;
    plain_ids plain = plain_ids_of(c, rules_of(&e->sources, s));
    *present = (plain.ids || (plain.tokens && plain.tokens[index].size > 0)) &&
               take_plain_id(plain, index, id);
    bool ok = *present || value_as_id(plain.rules, c, index, id, present, err);
    *present = ok && *present && (!marker.is_set || *id != marker.id);
    return ok;
}

/* Whether a history that is scored with `f` has an id `age` places before its newest. */
static bool another_has_an_id(const encoder *e, const feature_settings *f, const columns *input,
                              uint32_t row, size_t age) {
    for (size_t place = 0; place < e->settings->fields.count; place++) {
        const feature_settings *other = e->settings->fields.items[place];
        const feature_source *s = source_of(&e->sources, other);
        if (!features_attend_together(f, other) || !s->column)
            continue;
        size_t length = column_length_at(s->column, row);
        size_t end = s->column->shared ? length : s->next + (place > f->place ? length : 0);
        uint64_t id;
        bool present;
        error ignored;
        if (age < length &&
            read_id(e, s, end - 1 - age, input->padding_id, &id, &present, &ignored) && present)
            return true;
    }
    return false;
}

static bool encode_ids(const encoder *e, const feature_settings *f, const columns *input,
                       uint32_t row, batch *out, uint32_t *cell, error *err) {
    feature_source *s = source_of(&e->sources, f);
    id_sentinel marker = marker_of(input, f);
    uint64_t *ids = out->ids.items;
    size_t count;
    if (!take_values(s, row, f, &count, err))
        return false;
    for (size_t i = s->next - count; i < s->next; i++) {
        bool present;
        if (!read_id(e, s, i, marker, &ids[cell[1]], &present, err))
            return false;
        if (!present && f->keeps_places && another_has_an_id(e, f, input, row, s->next - 1 - i))
            ids[cell[1]++] = GAP_ID;
        if (present && s->column->id_weights &&
            !weigh_id(s->column->id_weights[i], &out->id_weights.items[cell[1]], &present, err))
            return false;
        cell[1] += present;
    }
    if (f->type == FEATURE_SEQUENCE && cell[1] - cell[0] > f->max_length) {
        memmove(ids + cell[0], ids + cell[1] - f->max_length, f->max_length * sizeof *ids);
        cell[1] = cell[0] + f->max_length;
    }
    return true;
}

static bool weigh_cross(const uint32_t *const *parts, size_t part_count, batch *out,
                        const uint32_t *cell, error *err) {
    float *weights = out->id_weights.items;
    for (uint32_t at = cell[0]; at < cell[1]; at++) {
        double product = 1;
        for (size_t i = part_count, choice = at - cell[0]; i-- > 0;) {
            size_t choices = parts[i][1] - parts[i][0];
            product *= weights[parts[i][0] + choice % choices];
            choice /= choices;
        }
        weights[at] = fabs(product) < SMALLEST_ID_WEIGHT ? 0.0f : (float)product;
        if (!check_id_weight(weights[at], err))
            return false;
    }
    return true;
}

/* Its parts come before it in the row. Each multiplies the ids so far, in place from the back. */
static bool encode_cross(encoder *e, const feature_settings *f, uint32_t row, uint32_t rows,
                         batch *out, uint32_t *cell, error *err) {
    const uint32_t *parts[MOST_CROSS_PARTS];
    double product = 1;
    for (size_t i = 0; i < f->of.count; i++) {
        parts[i] = batch_cell(out, out->count + row, f->crossed[i]->place);
        product *= parts[i][1] - parts[i][0];
    }
    if (product > MOST_IDS_IN_A_CROSS)
        return fail(err, ERROR_INVALID, "crossing gives %.0f ids; the limit is %d", product,
                    MOST_IDS_IN_A_CROSS);
    if (product == 0)
        return true;
    size_t pooled = f->place < out->shared_fields ? rows : 1; /* so many times from this cell */
    if (product > 1 && !encoder_reserve(e, rows, ((size_t)product - 1) * pooled, out, err))
        return false;
    uint64_t *crossed = out->ids.items + cell[0];
    crossed[0] = EMPTY_CROSS;
    for (size_t i = 0, count = 1; i < f->of.count; i++) {
        const uint32_t *part = parts[i];
        size_t choices = part[1] - part[0];
        count *= choices;
        for (size_t at = count; at-- > 0;)
            crossed[at] = crossed_id(crossed[at / choices], out->ids.items[part[0] + at % choices]);
    }
    cell[1] += (uint32_t)product;
    return !out->has_id_weights || weigh_cross(parts, f->of.count, out, cell, err);
}

static bool encode_field(encoder *e, const feature_settings *f, const columns *input, uint32_t row,
                         batch *out, uint32_t *cell, error *err) {
    feature_source *s = source_of(&e->sources, f);
    cell[1] = cell[0];
    if (repeats(s, row) && !f->keeps_places) {
        const uint32_t *above = cell - out->fields;
        for (uint32_t i = above[0]; i < above[1]; i++, cell[1]++) {
            out->ids.items[cell[1]] = out->ids.items[i];
            if (out->has_id_weights)
                out->id_weights.items[cell[1]] = out->id_weights.items[i];
        }
        return true;
    }
    if (repeats(s, row))
        s->next = 0;
    bool ok = f->type == FEATURE_CROSS    ? encode_cross(e, f, row, input->count, out, cell, err)
              : f->type == FEATURE_NUMBER ? encode_bucket(e, s, row, f, out->ids.items, cell, err)
                                          : encode_ids(e, f, input, row, out, cell, err);
    uint32_t hash_size = e->settings->tables.items[f->table_number].hash_size;
    for (uint32_t i = cell[0]; hash_size > 0 && i < cell[1]; i++)
        out->ids.items[i] = hashed_id(out->ids.items[i], hash_size);
    return ok;
}

bool encode_fields(encoder *e, const columns *input, uint32_t row, batch *out, error *err) {
    uint32_t *cell = out->offsets.items + (size_t)(out->count + row) * out->fields;
    uint32_t end = cell[0], place = 0;
    for (; row > 0 && place < out->shared_fields; place++)
        cell[place + 1] = end;
    for (uint32_t fields = out->fields; place < fields; cell[++place] = end) {
        plain_ids plain = e->sources.plain[place];
        bool is_plain = plain.ids || plain.tokens;
        if (plain.tokens && plain.tokens[row].size == 0)
            continue;
        if (is_plain && take_plain_id(plain, row, &out->ids.items[end])) {
            end++;
            continue;
        }
        const feature_settings *f = e->settings->fields.items[place];
        if (is_plain)
            source_of(&e->sources, f)->next = row;
        if (!encode_field(e, f, input, row, out, cell + place, err))
            return fail_in_row(input, row, "feature ", f->name, err);
        end = cell[place + 1];
    }
    return true;
}
