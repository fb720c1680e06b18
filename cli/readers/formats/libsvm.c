/* libsvm's text: LABEL[:WEIGHT] [qid:GROUP] INDEX:VALUE ... [# COMMENT]. The column `entries` has
 * the indexes as weighted ids, but for those that are wanted by a name such as f17. */
#include "cli/readers/formats/formats.h"
#include "cli/readers/formats/sparse_columns.h"
#include "cli/readers/formats/sparse_survey.h"
#include "cli/readers/text/words.h"

enum { LINES_JUDGED = 16 };

static const char list_name[] = "entries", group_name[] = "qid";

typedef struct {
    data_file *file;
    bool lacks_labels;
    sparse_line line;
    span group;
    sparse_columns columns;
    arena names;
} libsvm;

static span without_comment(span line) {
    return span_trim(take_before(&line, '#'));
}

/* The next line of a preview that has more than a comment; nothing at the end. */
static span take_example(span *text) {
    span line = *text;
    for (line.size = 0; line.size == 0 && text->size > 0;)
        line = without_comment(take_line(text));
    return line;
}

static bool parse_entry(span word, sparse_entry *entry) {
    span index = take_before(&word, ':');
    *entry = (sparse_entry){.name = without_leading_zeros(index), .text = word};
    entry->id = entry->name;
    return span_is_digits(index) && word.size > 0 && sparse_entry_read_value(entry);
}

static bool is_group(span word) {
    return span_starts_with(word, span_of("qid:"));
}

/* 7:1 is no label with a weight, unless labels count clicks. */
static bool is_surely_entry(const libsvm *f, span word) {
    sparse_entry entry;
    return is_group(word) || (!f->file->settings->count && parse_entry(word, &entry) &&
                              !span_is(entry.name, "0") && !span_is(entry.name, "1"));
}

static bool parse_line(libsvm *f, span text, error *err) {
    span rest = text, first = take_word(&rest);
    sparse_line_clear(&f->line);
    f->group = span_of("");
    if (!f->lacks_labels && !is_surely_entry(f, first)) {
        f->line.label = take_before(&first, ':');
        f->line.weight = first;
        text = rest;
    }
    bool ok = sparse_line_add_namespace(&f->line, span_of(list_name), err);
    for (span word; ok && (word = take_word(&text)).size > 0;) {
        sparse_entry entry;
        if (is_group(word))
            f->group = span_after(word, strlen("qid:"));
        else if (parse_entry(word, &entry))
            ok = sparse_line_add_entry(&f->line, entry, err);
        else
            ok = fail(err, ERROR_INVALID, "\"%s\" is not INDEX:VALUE", span_printable(word).text);
    }
    return ok;
}

static bool read_line(libsvm *f, span text, named_row *row, error *err) {
    named_cell group = {.name = span_of(group_name), .shape = CELL_VALUE};
    return parse_line(f, text, err) && sparse_label_check(f->columns.wanted, f->line.label, err) &&
           sparse_columns_fill(&f->columns, &f->line, row, err) &&
           (f->group.size == 0 || named_row_add_single(row, group, f->group, err));
}

static row_outcome next(void *state, named_row *row, error *err) {
    libsvm *f = state;
    span line;
    row_outcome outcome;
    do
        outcome = data_file_next_line(f->file, row, &line, err);
    while (outcome == ROW_READ && (line = without_comment(line)).size == 0);
    return outcome != ROW_READ || read_line(f, line, row, err) ? outcome : row_outcome_of(err);
}

static long index_of(span word) {
    sparse_entry entry;
    double index;
    return parse_entry(word, &entry) && parse_decimal(entry.name, &index) && index < 1e9
               ? (long)index
               : -1;
}

/* A first word such as 1:0.5 is a label and its weight, or else the first entry of a line that has
 * no label. The other lines tell, unless all of them go on as dense entries would. */
static bool find_whether_labelled(libsvm *f, error *err) {
    span text = without_byte_order_mark(f->file->preview), line = take_example(&text);
    long start = index_of(take_word(&(span){line.data, line.size}));
    bool is_one_run = start >= 0, has_entry_first = false;
    for (int i = 0; i < PREVIEW_LINES && line.size > 0; i++, line = take_example(&text)) {
        span first = take_word(&line);
        if (index_of(first) < 0 && !is_group(first))
            return true;
        has_entry_first |= is_surely_entry(f, first);
        is_one_run &= index_of(first) == start && index_of(take_word(&line)) == start + 1;
    }
    f->lacks_labels = has_entry_first;
    bool may_be_rare_clicks = start == 0 && (!f->columns.wanted || f->columns.wanted->labelled);
    return f->lacks_labels || !is_one_run || may_be_rare_clicks ||
           fail(err, ERROR_INVALID,
                "%s: its lines start with \"%ld:\", which could be an entry or a label with a "
                "weight (start each line with a plain label; predict takes 0)",
                f->file->name, start);
}

static bool single_out(libsvm *f, span name, error *err) {
    singled_entry entry = {name, span_after(name, 1), .is_zero_if_absent = true};
    return sparse_columns_single_out(&f->columns, entry, err);
}

static bool single_out_dense(libsvm *f, error *err) {
    sparse_survey survey = {0};
    span text = without_byte_order_mark(f->file->preview);
    bool ok = true;
    for (span line; ok && (line = take_example(&text)).size > 0;)
        ok = parse_line(f, line, err) ? sparse_survey_add(&survey, &f->line, err)
                                      : err->kind == ERROR_INVALID;
    ok = ok && sparse_survey_finish(&survey, &f->names, err);
    for (size_t i = 0; ok && i < survey.dense.count; i++) {
        const char *name = arena_format(&f->names, err, "f%s", survey.dense.items[i].name.data);
        ok = name && single_out(f, span_of(name), err);
    }
    sparse_survey_free(&survey);
    return ok;
}

static bool single_out_wanted(libsvm *f, const wanted_columns *w, error *err) {
    for (const wanted_column *c = w->items; c < w->items + w->count; c++) {
        if (c->is_in_path || wanted_is_outcome(w, c) || !wanted_is_first(w, c) ||
            span_is_any_case(c->name, list_name) || span_is_any_case(c->name, group_name))
            continue;
        if (!is_numbered_name(c->name))
            return fail(err, ERROR_INVALID,
                        "%s: libsvm has no column \"%s\" (it has %s, %s, and f0, f1 and so on)",
                        f->file->name, c->name.data, list_name, group_name);
        if (!single_out(f, c->name, err))
            return false;
    }
    return true;
}

static void close_file(void *state) {
    libsvm *f = state;
    sparse_line_free(&f->line);
    sparse_columns_free(&f->columns);
    arena_free(&f->names);
    free(f);
}

static void *open_file(data_file *file, const wanted_columns *wanted, error *err) {
    libsvm *f = memory_zeroed(1, sizeof *f, err);
    if (!f)
        return NULL;
    *f = (libsvm){.file = file, .columns.wanted = wanted};
    if (find_whether_labelled(f, err) &&
        (wanted ? single_out_wanted(f, wanted, err) : single_out_dense(f, err)))
        return f;
    close_file(f);
    return NULL;
}

/* 1 if the line is libsvm's, -1 if it is not, and 0 for a lone number, which any format has. */
static int judge(span line) {
    span first = take_word(&line), word = take_word(&line);
    sparse_entry entry;
    double number;
    bool has_labels = span_has_only(first, "0123456789,");
    if (!has_labels && !is_group(first) && !parse_decimal(take_before(&first, ':'), &number))
        return -1;
    if (word.size == 0)
        return has_labels && has_byte(first, ',') ? -1 : 0;
    for (; word.size > 0; word = take_word(&line))
        if (!is_group(word) && !parse_entry(word, &entry))
            return -1;
    return 1;
}

/* Under a first line that could be a header, a tab or a comma shows a table. */
static bool recognises(span start) {
    int lead = 0;
    bool may_have_header = false;
    for (int i = 0, judged = 0; judged < LINES_JUDGED && start.size > 0; i++) {
        span line = take_example(&start);
        int vote = line.size > 0 ? judge(line) : 0;
        may_have_header |= i == 0 && vote < 0;
        if (may_have_header && (has_byte(line, '\t') || has_byte(line, ',')))
            vote = -1;
        lead += vote;
        judged += vote != 0;
    }
    return lead > 0;
}

const row_format libsvm_format = {"libsvm", true, recognises, open_file, next, close_file};
