#include "cli/init/padding.h"

#include "cli/init/list_form.h"
#include "cli/init/name_words.h"
#include "cli/readers/bytes/byte_kinds.h"
#include "cli/readers/text/words.h"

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
} tally;

typedef bool list_visitor(tally *t, const token *values, size_t count, error *err);

static bool visit_lists(const column_guess *c, list_visitor *visit, tally *t, error *err) {
    cell_splitter s = {.separator = c->values.separator};
    bool ok = true;
    for (size_t i = 0; ok && i < size_min(c->column->cells.count, MOST_CELLS_JUDGED); i++)
        ok = cell_split(&s, &c->column->cells.items[i], err)
                 ? s.values.count == 0 || visit(t, s.values.items, s.values.count, err)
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
static bool vote_for(tally *t, span value, size_t votes, error *err) {
    if (span_equal(value, t->value)) {
        t->lead += votes;
    } else if (t->lead >= votes) {
        t->lead -= votes;
    } else {
        t->lead = votes - t->lead;
        t->value = (span){arena_copy(t->memory, value, err), value.size};
        return t->value.data != NULL;
    }
    return true;
}

/* Real ids are doubled at the other end at times, but their runs are shorter. */
static bool vote(tally *t, const token *values, size_t count, error *err) {
    token first = values[0], last = values[count - 1];
    size_t leading = is_usual_padding(token_text(first)),
           trailing = is_usual_padding(token_text(last));
    for (size_t i = 1; i < count && are_same(values[i], first); i++)
        leading++;
    for (size_t i = count - 1; i > 0 && are_same(values[i - 1], last); i--)
        trailing++;
    return vote_for(t, token_text(first), leading, err) &&
           vote_for(t, token_text(last), trailing, err);
}

static bool count_uses(tally *t, const token *values, size_t count, error *err) {
    (void)err;
    size_t first = 0, end = count, uses = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_value = span_equal(token_text(values[i]), t->value);
        uses += is_value;
        *(is_value ? &t->repeats : &t->other_repeats) +=
            i > 0 && are_same(values[i], values[i - 1]);
    }
    while (first < end && span_equal(token_text(values[first]), t->value))
        first++;
    while (first < end && span_equal(token_text(values[end - 1]), t->value))
        end--;
    t->uses += uses;
    t->other_uses += count - uses;
    t->leading += first > 0 && first < count;
    t->trailing += end < count;
    t->inner += uses > count - (end - first);
    t->shortest = size_min(t->shortest, count);
    t->longest = size_max(t->longest, count);
    return true;
}

/* Lists that were padded batch by batch differ in length. In a sorted list, a real 0 is always
 * first, but it repeats no more than the other ids do. */
static bool fills_lists(const tally *t) {
    bool repeats_most = t->repeats * t->other_uses > 2 * t->other_repeats * t->uses;
    bool is_usual = is_usual_padding(t->value);
    if (!is_usual && size_max(t->leading, t->trailing) < LISTS_TO_TRUST)
        return false;
    if (t->shortest == t->longest && is_usual)
        return t->repeats > 0 || t->trailing > 0;
    return repeats_most && 4 * t->repeats >= t->uses;
}

bool find_padding(const column_guess *c, arena *memory, padding *found, error *err) {
    tally t = {.shortest = SIZE_MAX, .memory = memory};
    *found = (padding){0};
    if (!visit_lists(c, vote, &t, err) ||
        (t.value.size > 0 && !visit_lists(c, count_uses, &t, err)))
        return false;
    size_t padded = size_max(t.leading, t.trailing);
    size_t strays = t.inner + size_min(t.leading, t.trailing);
    if (!bytes_are_utf8(t.value, true) || has_byte(t.value, 0))
        return true;
    if (is_word_for_padding(t.value))
        found->value = t.value;
    else if (t.value.size > 0 && fills_lists(&t) && 2 * strays < padded)
        *found = (padding){t.value, strays > 0};
    return true;
}
