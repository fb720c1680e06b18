#include "cli/init/list_form.h"

#include "base/hash.h"
#include "cli/init/clues.h"
#include "cli/init/id_set.h"
#include "cli/readers/text/words.h"
#include "model/features/id_text.h"
#include "model/features/list_text.h"
#include "model/features/values.h"

#include <ctype.h>

enum { MOST_CELLS_JUDGED = 10000, CELLS_PER_SEPARATOR = 50, MOST_RANGES = 200 };

/* As in "Paris, Texas, US". */
enum { MOST_PARTS_OF_A_NAME = 3 };

static bool take_value(void *context, span value, span weight, error *err) {
    cell_splitter *s = context;
    double number;
    s->has_weights |= weight.size > 0;
    if (parse_real(weight, &number))
        sizes_add(&s->weights, number);
    else
        s->has_other_members |= weight.size > 0;
    if (!array_reserve(&s->values, s->values.count + 1, err))
        return false;
    s->values.items[s->values.count++] = (token){value.data, (uint32_t)value.size, s->origin};
    return true;
}

bool cell_split(cell_splitter *s, const sample_cell *cell, error *err) {
    list_reader reader = {span_of(s->separator ? s->separator : ""), &s->memory, take_value, s};
    arena_reset(&s->memory);
    s->values.count = 0;
    s->has_weights = s->has_other_members = false;
    for (size_t i = 0; i < cell->count; i++) {
        span text = token_text(cell->values[i]);
        s->origin = cell->values[i].origin;
        if (!(s->separator ? list_text_split(&reader, text, err)
                           : take_value(s, span_trim(text), span_of(""), err)))
            return false;
    }
    return true;
}

void cell_splitter_free(cell_splitter *s) {
    free(s->values.items);
    arena_free(&s->memory);
}

static const sample_cell *judged_end(const sample_column *c) {
    return c->cells.items + size_min(c->cells.count, MOST_CELLS_JUDGED);
}

typedef struct {
    double from, to;
} range;

/* A number with any unit after it, as 1k or 30d; or inf. */
static bool read_bound(span text, double *bound) {
    text = span_trim(text);
    if (parse_real(text, bound))
        return true;
    if (text.size < 2 || !parse_real((span){text.data, text.size - 1}, bound))
        return false;
    char unit = (char)tolower((unsigned char)text.data[text.size - 1]);
    *bound *= unit == 'k' ? 1e3 : unit == 'm' ? 1e6 : 1;
    return true;
}

static bool read_range(span text, range *r) {
    if (text.size < strlen("[0,1]"))
        return false;
    const char *comma = memchr(text.data, ',', text.size), *last = text.data + text.size - 1;
    return comma && strchr("[(", text.data[0]) && strchr("])", *last) && text.data < comma &&
           comma < last &&
           read_bound((span){text.data + 1, (size_t)(comma - text.data) - 1}, &r->from) &&
           read_bound((span){comma + 1, (size_t)(last - comma) - 1}, &r->to) && r->from <= r->to;
}

/* [0,10] and [10,20] could be lists, but lists of two would not all rise and never overlap. */
static bool holds_ranges(const sample_column *c) {
    range ranges[MOST_RANGES];
    size_t count = 0;
    for (const sample_cell *cell = c->cells.items; cell < cells_end(c); cell++) {
        span text = cell_text(cell);
        if (count == MOST_RANGES)
            return false;
        if (!read_range(text, &ranges[count])) {
            if (list_text_is_printed(text))
                return false;
            continue;
        }
        for (size_t i = 0; i < count; i++)
            if (ranges[i].from < ranges[count].to && ranges[count].from < ranges[i].to)
                return false;
        count++;
    }
    return count > 1;
}

static bool has_printed_lists(const sample_column *c) {
    size_t printed = 0, others = 0;
    for (const sample_cell *cell = c->cells.items; cell < judged_end(c); cell++) {
        span text = cell_text(cell);
        if (list_text_is_printed(text))
            printed += cell->rows;
        else if (text.size > 0 && !is_missing_word(text))
            others += cell->rows;
    }
    return printed > others;
}

/* Brackets hold a name together, as in [100,1k) and a user agent's (X11; Linux). */
static bool has_outside_brackets(span text, char separator) {
    int depth = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == separator && depth <= 0)
            return true;
        depth += (c == '(' || c == '[') - (c == ')' || c == ']');
    }
    return false;
}

/* Spaces separate only numbers, since names and phrases have them too. A list of small ids with
 * commas has some cells that could be one number. */
static bool is_split_by(const sample *s, span text, char separator) {
    float number;
    return has_outside_brackets(text, separator) && !sample_number(s, text, &number) &&
           !is_date(text) && !is_formatted_number(text) &&
           (separator != ' ' || span_has_only(text, "-.0123456789 "));
}

static const char *commonest_separator(const sample *s, const sample_column *c) {
    static const char *const separators[] = {"|", "^", ";", ",", " "};
    const char *best = NULL;
    size_t most = 0;
    for (const sample_cell *cell = c->cells.items + 1; cell < judged_end(c); cell++)
        most += cell->rows;
    most /= CELLS_PER_SEPARATOR;
    for (size_t trial = 0; trial < COUNT_OF(separators); trial++) {
        size_t rows = 0;
        for (const sample_cell *cell = c->cells.items; cell < judged_end(c); cell++)
            rows += is_split_by(s, cell_text(cell), separators[trial][0]) ? cell->rows : 0;
        if (rows > most) {
            most = rows;
            best = separators[trial];
        }
    }
    return best;
}

/* What the cells would be if they were split. */
typedef struct {
    id_set first, later; /* the values in the first place, and in the others */
    size_t fewest, most; /* values in a cell */
    size_t cells, spaced_cells;
} parts;

static bool note_parts(parts *p, span text, char separator, error *err) {
    size_t count = 0;
    bool is_spaced = false;
    for (span rest = text; rest.size > 0; count++) {
        span part = take_before(&rest, separator);
        is_spaced |=
            count > 0 && part.size > 1 && part.data[0] == ' ' && !span_is_digits(span_trim(part));
        part = span_trim(part);
        if (!id_set_add(count == 0 ? &p->first : &p->later, hash_bytes(part.data, part.size), err))
            return false;
    }
    p->fewest = size_min(p->fewest, count);
    p->most = size_max(p->most, count);
    p->cells += count > 1;
    p->spaced_cells += is_spaced;
    return true;
}

/* A list's values turn up in any place. The parts of "Paris, France" keep theirs. */
static bool holds_names(const sample_column *c, char separator, bool *are_names, error *err) {
    parts p = {.fewest = SIZE_MAX};
    bool ok = true;
    for (const sample_cell *cell = c->cells.items; ok && cell < judged_end(c); cell++)
        if (cell_text(cell).size > 0 && !is_missing_word(cell_text(cell)))
            ok = note_parts(&p, cell_text(cell), separator, err);
    id_set_close(&p.first);
    id_set_close(&p.later);
    bool keep_places =
        4 * id_set_shared(&p.first, &p.later) <= size_max(p.first.count, p.later.count);
    *are_names = keep_places && (2 * p.spaced_cells > p.cells ||
                                 (p.fewest == p.most && p.most <= MOST_PARTS_OF_A_NAME));
    free(p.first.items);
    free(p.later.items);
    return ok;
}

bool find_list_separator(const sample *s, const sample_column *c, const char **separator,
                         error *err) {
    /* A field or a namespace may have several ids in any later row. */
    bool is_sparse_list =
        s->is_sparse && c->role == CELL_BY_NAME && !c->is_number && !c->is_in_path;
    *separator = c->is_list || is_sparse_list ? PRINTED_LIST : NULL;
    if (!c->is_text || holds_ranges(c))
        return true;
    const char *found = has_printed_lists(c) ? PRINTED_LIST : commonest_separator(s, c);
    bool are_names = false;
    if (found && strchr(",;", found[0]) && !holds_names(c, found[0], &are_names, err))
        return false;
    if (found && !are_names)
        *separator = found;
    return true;
}
