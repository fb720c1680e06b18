#include "cli/init/missing.h"

#include "base/text.h"
#include "cli/init/padding.h"
#include "model/features/values.h"

/* People write these too, as Namibia or as an answer. Only programs write \N or <NA>. */
static bool may_be_value(span word) {
    return span_is(word, "NA") || span_is(word, "None") || span_is_any_case(word, "n/a");
}

static bool has_missing_word(const profile *p, span word) {
    for (size_t i = 0; i < p->missing_word_count; i++)
        if (span_equal(p->missing_words[i], word))
            return true;
    return false;
}

/* Among numbers it can only be missing, so that is how the file's writer spells it. */
static bool is_among_numbers(const guess *g, span word) {
    for (const column_guess *c = g->columns; c < columns_end(g); c++)
        if (profile_is_numeric(&c->values) && has_missing_word(&c->values, word))
            return true;
    return false;
}

static bool has_empty_cells(const column_guess *c) {
    return !is_list(c) && c->column->cells.items[EMPTY_CELL].rows > 0;
}

static bool spells_missing_otherwise(const guess *g, const column_guess *c) {
    for (size_t i = 0; i < c->values.missing_word_count; i++)
        if (!may_be_value(c->values.missing_words[i]))
            return true;
    bool has_types = !g->sample->csv_separator.text[0] && !g->sample->is_sparse;
    for (const column_guess *other = g->columns; other < columns_end(g); other++)
        if ((other == c || has_types) && has_empty_cells(other))
            return true;
    return false;
}

static bool is_real_value(const guess *g, const column_guess *c, span word) {
    const profile *p = &c->values;
    if (!may_be_value(word) || is_among_numbers(g, word))
        return false;
    return (span_is(word, "NA") && 2 * p->codes > p->count) || spells_missing_otherwise(g, c);
}

static bool note_padding(guess *g, column_guess *c, error *err) {
    padding found;
    if (!find_padding(c, &g->memory, &found, err))
        return false;
    if (found.value.size == 0 || is_missing_word(found.value))
        return true;
    if (found.is_also_id)
        return guess_note(g, c, err,
                          "%s seems to be both padding and an id; pad with another value",
                          text_shown(found.value).text);
    c->states_missing = true;
    c->missing[c->missing_count++] = found.value;
    return guess_note(g, c, err, "%s is padding", text_shown(found.value).text);
}

/* A list of its own replaces all the default words, so it repeats those that the column uses. */
static bool note_words(guess *g, column_guess *c, error *err) {
    for (size_t i = 0; i < c->values.missing_word_count; i++) {
        span word = c->values.missing_words[i];
        if (!is_real_value(g, c, word)) {
            c->missing[c->missing_count++] = word;
            continue;
        }
        c->states_missing = true;
        if (!guess_note(g, c, err, "%s is taken for a real value", word.data))
            return false;
    }
    return true;
}

/* Sparse text leaves out an entry that is 0, and so a request may too. */
static void note_absence_as_zero(column_guess *c) {
    c->states_missing = true;
    c->missing[c->missing_count++] = span_of("0");
}

bool choose_missing(guess *g, error *err) {
    for (column_guess *c = g->columns; c < columns_end(g); c++) {
        if (c->use == AS_FEATURE && c->column->is_number && g->sample->is_sparse)
            note_absence_as_zero(c);
        if (c->use != AS_FEATURE || c->type == FEATURE_NUMBER)
            continue;
        if ((is_list(c) && !c->values.has_weights && !g->sample->is_sparse &&
             !note_padding(g, c, err)) ||
            !note_words(g, c, err))
            return false;
    }
    return true;
}
