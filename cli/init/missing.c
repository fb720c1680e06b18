/* Each feature's `missing`, where the default words would not do. */
#include "base/text.h"
#include "cli/init/clues.h"
#include "cli/init/guess.h"
#include "cli/init/list_form.h"
#include "cli/init/steps.h"
#include "cli/readers/bytes/byte_kinds.h"
#include "cli/readers/text/words.h"
#include "model/features/values.h"

/* The value that fills lists up to one length. */
typedef struct {
    span value;      /* empty if there is none */
    bool is_also_id; /* it stands among the real ids too, so it cannot be called missing */
} padding;

enum { MOST_CELLS_JUDGED = 20000 };

/* A value other than 0, -1 or a word for padding must fill this many lists to count. */
enum { LISTS_TO_TRUST = 20 };

typedef struct {
    span value;
    size_t lead; /* in the vote for the value that is most often doubled at a list's end */
    size_t shortest, longest;
    size_t uses, repeats;             /* of the value; a repeat follows the same value */
    size_t other_uses, other_repeats; /* of the others */
    size_t leading, trailing, inner;  /* lists that have it before, after and among the others */
    arena *memory;
} census;

typedef bool list_visitor(census *seen, const token *values, size_t count, error *err);

static bool visit_lists(const column_guess *c, list_visitor *visit, census *seen, error *err) {
    cell_splitter s = {.separator = c->values.separator};
    bool ok = true;
    for (size_t i = 0; ok && i < size_min(c->column->cells.count, MOST_CELLS_JUDGED); i++)
        ok = cell_split(&s, &c->column->cells.items[i], err)
                 ? s.values.count == 0 || visit(seen, s.values.items, s.values.count, err)
                 : err->kind == ERROR_INVALID;
    cell_splitter_free(&s);
    return ok;
}

static bool are_same(token a, token b) {
    return span_equal(token_text(a), token_text(b));
}

static bool is_word_for_padding(span value) {
    return is_among(value, " <pad> [pad] pad _pad_ __pad__ <padding> padding ");
}

static bool is_usual_padding(span value) {
    return is_among(value, " 0 -1 0.0 -1.0 ") || is_word_for_padding(value);
}

/* Boyer and Moore's vote, which finds a majority in one pass. */
static bool vote_for(census *seen, span value, size_t votes, error *err) {
    if (span_equal(value, seen->value)) {
        seen->lead += votes;
    } else if (seen->lead >= votes) {
        seen->lead -= votes;
    } else {
        seen->lead = votes - seen->lead;
        seen->value = (span){arena_copy(seen->memory, value, err), value.size};
        return seen->value.data != NULL;
    }
    return true;
}

/* Real ids are doubled at the other end at times, but their runs are shorter. */
static bool vote(census *seen, const token *values, size_t count, error *err) {
    token first = values[0], last = values[count - 1];
    size_t leading = is_usual_padding(token_text(first)),
           trailing = is_usual_padding(token_text(last));
    for (size_t i = 1; i < count && are_same(values[i], first); i++)
        leading++;
    for (size_t i = count - 1; i > 0 && are_same(values[i - 1], last); i--)
        trailing++;
    return vote_for(seen, token_text(first), leading, err) &&
           vote_for(seen, token_text(last), trailing, err);
}

static bool count_uses(census *seen, const token *values, size_t count, error *err) {
    (void)err;
    size_t first = 0, end = count, uses = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_value = span_equal(token_text(values[i]), seen->value);
        uses += is_value;
        *(is_value ? &seen->repeats : &seen->other_repeats) +=
            i > 0 && are_same(values[i], values[i - 1]);
    }
    while (first < end && span_equal(token_text(values[first]), seen->value))
        first++;
    while (first < end && span_equal(token_text(values[end - 1]), seen->value))
        end--;
    seen->uses += uses;
    seen->other_uses += count - uses;
    seen->leading += first > 0 && first < count;
    seen->trailing += end < count;
    seen->inner += uses > count - (end - first);
    seen->shortest = size_min(seen->shortest, count);
    seen->longest = size_max(seen->longest, count);
    return true;
}

/* Lists that were padded batch by batch differ in length. In a sorted list, a real 0 is always
 * first, but it repeats no more than the other ids do. */
static bool fills_lists(const census *seen) {
    bool repeats_most = seen->repeats * seen->other_uses > 2 * seen->other_repeats * seen->uses;
    bool is_usual = is_usual_padding(seen->value);
    if (!is_usual && size_max(seen->leading, seen->trailing) < LISTS_TO_TRUST)
        return false;
    if (seen->shortest == seen->longest && is_usual)
        return seen->repeats > 0 || seen->trailing > 0;
    return repeats_most && 4 * seen->repeats >= seen->uses;
}

/* `c` is a column of lists. The value is copied into `memory`. */
static bool find_padding(const column_guess *c, arena *memory, padding *found, error *err) {
    census seen = {.shortest = SIZE_MAX, .memory = memory};
    *found = (padding){0};
    if (!visit_lists(c, vote, &seen, err) ||
        (seen.value.size > 0 && !visit_lists(c, count_uses, &seen, err)))
        return false;
    size_t padded = size_max(seen.leading, seen.trailing);
    size_t strays = seen.inner + size_min(seen.leading, seen.trailing);
    if (!bytes_are_utf8(seen.value, true) || has_byte(seen.value, 0))
        return true;
    if (is_word_for_padding(seen.value))
        found->value = seen.value;
    else if (seen.value.size > 0 && fills_lists(&seen) && 2 * strays < padded)
        *found = (padding){seen.value, strays > 0};
    return true;
}

/* People write these words too, as Namibia or as an answer. Only programs write \N or <NA>. */
static bool may_be_value(span word) {
    return span_is(word, "NA") || span_is(word, "None") || span_is_any_case(word, "n/a");
}

/* Among numbers a word can only mean missing, so that is how the file's writer spells it. */
static bool is_among_numbers(const guess *g, span word) {
    for (const column_guess *c = g->columns; c < columns_end(g); c++)
        if (profile_is_numeric(&c->values) && profile_has_missing_word(&c->values, word))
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
    state_missing(c, found.value);
    return guess_note(g, c, err, "%s is padding", text_shown(found.value).text);
}

/* A feature's own `missing` replaces all the default words, so it repeats those that are in use. */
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

bool choose_missing(guess *g, error *err) {
    for (column_guess *c = g->columns; c < columns_end(g); c++) {
        /* Sparse text leaves out an entry that is 0, and so a request may too. */
        if (c->use == AS_FEATURE && c->column->is_number && g->sample->is_sparse)
            state_missing(c, span_of("0"));
        if (c->use != AS_FEATURE || c->type == FEATURE_NUMBER)
            continue;
        if ((is_list(c) && !c->values.has_weights && !g->sample->is_sparse &&
             !note_padding(g, c, err)) ||
            !note_words(g, c, err))
            return false;
    }
    return true;
}
