#include "cli/init/profile.h"

#include "cli/init/clues.h"
#include "cli/init/list_form.h"
#include "model/features/id_text.h"
#include "model/features/values.h"

#include <ctype.h>
#include <math.h>

/* No column of single values has as many. This bounds the work on long histories. */
enum { MOST_VALUES = 1000000 };

/* With so many other ids, True and 1 are no longer one boolean as two tools wrote it. */
enum { IDS_OF_NO_BOOLEAN = 8 };

typedef struct {
    profile *profile;
    const sample *sample;
    id_set word_twins;
    arena *memory;
} measurer;

static bool keep(measurer *m, span text, span *kept, error *err) {
    *kept = (span){arena_copy(m->memory, text, err), text.size};
    return kept->data != NULL;
}

static bool keep_fault(measurer *m, const char **fault, error *err) {
    if (err->kind == ERROR_INVALID && !*fault)
        *fault = arena_copy(m->memory, span_of(err->message), err);
    return err->kind == ERROR_INVALID && *fault;
}

bool profile_has_missing_word(const profile *p, span word) {
    for (size_t i = 0; i < p->missing_word_count; i++)
        if (span_equal(p->missing_words[i], word))
            return true;
    return false;
}

static bool note_missing_word(measurer *m, span word, error *err) {
    profile *p = m->profile;
    return profile_has_missing_word(p, word) || p->missing_word_count == MOST_MISSING_WORDS ||
           keep(m, word, &p->missing_words[p->missing_word_count++], err);
}

static bool is_boolean(span text) {
    return span_is_any_case(text, "true") || span_is_any_case(text, "false") ||
           span_is_any_case(text, "t") || span_is_any_case(text, "f");
}

static bool id_under(const value_rules *rules, token value, uint64_t *id, error *err) {
    bool present;
    return value_as_id(rules, &(column){.tokens = &value, .count = 1}, 0, id, &present, err);
}

/* 1.10 would merge with 1.1, and f with 0. */
static bool note_twin(measurer *m, token value, error *err) {
    span text = token_text(value), shorter = text, digits;
    if (span_is(text, "t") || span_is(text, "f"))
        return id_set_add(&m->profile->twins, text.data[0] == 't', err);
    if (text.size > 1 && is_boolean(text))
        return id_set_add(&m->word_twins, tolower((unsigned char)text.data[0]) == 't', err);
    while (shorter.size > 0 && shorter.data[shorter.size - 1] == '0')
        shorter.size--;
    bool is_version = shorter.size < text.size && value.origin == TOKEN_TEXT &&
                      span_has_only(text, ".0123456789") &&
                      spelling_of(text, &digits) == SPELLS_FLOAT;
    return !is_version || id_set_add(&m->profile->twins, id_of_text(shorter), err);
}

static bool note_id(measurer *m, token value, error *err) {
    uint64_t id;
    if (!id_under(&(value_rules){0}, value, &id, err) ||
        !id_under(&verbatim_values, value, &id, err)) {
        id = id_of_text(token_text(value));
        if (!keep_fault(m, &m->profile->id_fault, err))
            return false;
    }
    return id_set_add(&m->profile->ids, id, err) && note_twin(m, value, err);
}

static void note_number(profile *p, span text, float number, size_t rows) {
    p->numbers += rows;
    p->labels += number == 0 || fabsf(number) == 1 ? rows : 0;
    p->booleans += is_boolean(text) ? rows : 0;
    p->fractions += number > floorf(number) ? rows : 0;
    sizes_add(&p->number_sizes, number);
    p->least = fminf(p->least, number);
    p->greatest = fmaxf(p->greatest, number);
}

static bool note_value(measurer *m, token value, size_t rows, error *err) {
    profile *p = m->profile;
    span text = token_text(value);
    float number;
    if (text.size == 0 || is_missing_word(text))
        return text.size == 0 || note_missing_word(m, text, err);
    p->count += rows;
    p->dates += is_date(text) ? rows : 0;
    p->has_pipes |= memchr(text.data, '|', text.size) != NULL;
    if (text.size == 2 && span_has_only(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
        p->codes += rows;
    if (sample_number(m->sample, text, &number) && !isnan(number)) {
        note_number(p, text, number, rows);
    } else {
        p->formatted += is_formatted_number(text) || decimal_mark_shown(text) ? rows : 0;
        p->has_other_texts |= p->other.size > 0 && !span_equal(p->other, text);
        if (p->other.size == 0 && !keep(m, text, &p->other, err))
            return false;
    }
    return note_id(m, value, err);
}

static bool note_cell(measurer *m, cell_splitter *list, const sample_cell *cell, error *err) {
    profile *p = m->profile;
    if (!cell_split(list, cell, err))
        return keep_fault(m, &p->list_fault, err);
    p->has_weights |= list->has_weights;
    p->has_other_members |= list->has_other_members;
    for (size_t i = 0; i < list->values.count; i++)
        if (!note_value(m, list->values.items[i], cell->rows, err))
            return false;
    return true;
}

/* In a column of nothing but booleans, each spelling is meant to merge. */
static bool settle_twins(measurer *m, error *err) {
    profile *p = m->profile;
    id_set_close(&p->ids);
    for (size_t i = 0; p->ids.count >= IDS_OF_NO_BOOLEAN && i < m->word_twins.count; i++)
        if (!id_set_add(&p->twins, m->word_twins.items[i], err))
            return false;
    if (p->labels == p->count)
        p->twins.count = 0;
    id_set_close(&p->twins);
    return true;
}

bool profile_measure(profile *p, const sample *s, const sample_column *c, arena *memory,
                     error *err) {
    *p = (profile){.least = INFINITY, .greatest = -INFINITY, .has_weights = c->is_weighted};
    bool ok = find_list_separator(s, c, &p->separator, err);
    measurer m = {.profile = p, .sample = s, .memory = memory};
    cell_splitter list = {.separator = p->separator};
    for (size_t i = 0; ok && i < c->cells.count && p->ids.count < MOST_VALUES; i++)
        ok = note_cell(&m, &list, &c->cells.items[i], err);
    ok = ok && settle_twins(&m, err);
    p->weights = list.weights.count > 0 ? list.weights : c->weights;
    cell_splitter_free(&list);
    free(m.word_twins.items);
    return ok;
}

void profile_free(profile *p) {
    free(p->ids.items);
    free(p->twins.items);
}

double profile_overlap(const profile *a, const profile *b) {
    size_t shared = id_set_shared(&a->ids, &b->ids);
    return (double)shared / (double)size_max(a->ids.count + b->ids.count - shared, 1);
}
