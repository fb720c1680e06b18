#include "cli/init/decimal_guess.h"

typedef struct {
    bool points, commas;                   /* as in 0.5 and 0,5 */
    bool doubtful_points, doubtful_commas; /* as in 1.234 and 1,234 */
} evidence;

static bool reads_with(char mark, span text) {
    float number;
    return sample_number(&(sample){.marks = {.stated = mark}}, text, &number);
}

/* Only a column of numbers is evidence: 1,2 may also be a list. */
static void add_evidence(evidence *all, const sample_column *c) {
    evidence found = *all;
    for (const sample_cell *cell = c->cells.items; cell < cells_end(c); cell++) {
        span text = cell_text(cell);
        bool with_point = reads_with('.', text), with_comma = reads_with(',', text);
        if (!with_point && !with_comma)
            return;
        char shown = decimal_mark_shown(text);
        found.points |= shown == '.';
        found.commas |= shown == ',';
        found.doubtful_points |= !shown && !with_comma;
        found.doubtful_commas |= !shown && !with_point;
    }
    *all = found;
}

static dialect_key choose(evidence e, bool has_semicolons) {
    if (e.commas && !e.points && e.doubtful_commas)
        return (dialect_key){",", "numbers such as 0,5 show that 1,234 is near 1"};
    if (e.points && !e.commas && e.doubtful_points && has_semicolons)
        return (dialect_key){".", "numbers such as 0.5 show that 1.234 is near 1"};
    return (dialect_key){0};
}

void decimal_guess(sample *s) {
    bool is_csv = s->csv_separator.text[0], has_semicolons = separator_is(s->csv_separator, ';');
    bool is_stated = s->decimal.value && strcmp(s->decimal.value, "auto") != 0;
    s->marks = (decimal_marks){.stated = '.'};
    if (!is_csv || (!is_stated && separator_is(s->csv_separator, ',')))
        return;
    evidence e = {0};
    for (size_t i = 0; i < s->columns.count; i++)
        add_evidence(&e, &s->columns.items[i]);
    if (!s->decimal.value)
        s->decimal = choose(e, has_semicolons);
    s->marks = (decimal_marks){.has_semicolons = has_semicolons,
                               .has_decimal_points = e.points,
                               .has_decimal_commas = e.commas};
    if (s->decimal.value && strcmp(s->decimal.value, "auto") != 0)
        s->marks.stated = s->decimal.value[0];
}
