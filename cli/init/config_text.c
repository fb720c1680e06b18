/* A guess as a commented config. */
#include "base/text.h"
#include "cli/init/guess.h"
#include "cli/readers/formats/formats.h"
#include "cli/runs/label_order.h"
#include "model/features/list_text.h"

#include <ctype.h>

enum { SHORTEST_RANGE = 3 };

#define ENCODING_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

/* Other readers of YAML take these for something other than text. */
static bool is_keyword(span name) {
    static const char *const words[] = {"null", "true", "false", "yes", "no", "on", "off"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (span_is_any_case(name, words[i]))
            return true;
    return false;
}

static bool is_plain(span name) {
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum((unsigned char)name.data[i]) && name.data[i] != '_')
            return false;
    return name.size > 0 && !isdigit((unsigned char)name.data[0]) && !is_keyword(name);
}

static void print_quoted(span text, FILE *out) {
    fputc('"', out);
    while (text.size > 0) {
        uint32_t code = 0;
        size_t size = size_max(text_decode(text, &code), 1);
        if (text_steers(code))
            fprintf(out, code < 0x80 ? "\\x%02x" : "\\u%04x", code);
        else
            fprintf(out, "%s%.*s", code == '"' || code == '\\' ? "\\" : "", (int)size, text.data);
        text = span_after(text, size);
    }
    fputc('"', out);
}

static void print_name(span name, FILE *out) {
    if (is_plain(name))
        fprintf(out, "%.*s", (int)name.size, name.data);
    else
        print_quoted(name, out);
}

static bool is_next_name(span name, span next) {
    size_t prefix = name.size;
    while (prefix > 0 && isdigit((unsigned char)name.data[prefix - 1]))
        prefix--;
    int digits = (int)(name.size - prefix);
    if (!is_plain(name) || digits == 0 || digits > 8 || name.size > LONGEST_NAME)
        return false;
    char expected[LONGEST_NAME + 2];
    snprintf(expected, sizeof expected, "%.*s%0*ld", (int)prefix, name.data, digits,
             strtol(name.data + prefix, NULL, 10) + 1);
    return span_is(next, expected);
}

static bool is_same_missing(const column_guess *a, const column_guess *b) {
    if (!a->states_missing || !b->states_missing)
        return a->states_missing == b->states_missing;
    for (size_t i = 0; a->missing_count == b->missing_count && i < a->missing_count; i++)
        if (!span_equal(a->missing[i], b->missing[i]))
            return false;
    return a->missing_count == b->missing_count;
}

static bool is_same_feature(const column_guess *a, const column_guess *b) {
    return a->use == b->use && a->type == b->type && a->target == b->target && !a->note &&
           !b->note && a->values.separator == b->values.separator && !a->weights && !b->weights &&
           a->takes_mean == b->takes_mean && a->values.has_pipes == b->values.has_pipes &&
           a->verbatim == b->verbatim && is_same_missing(a, b);
}

/* Prints the name, or a range such as C1..C26, and returns how many columns that stands for. */
static size_t print_names(const guess *g, const column_guess *first, bool are_features, FILE *out) {
    const column_guess *last = first;
    while (last + 1 < g->columns + g->count && is_next_name(last->name, last[1].name) &&
           (are_features ? is_same_feature(last, last + 1) : !last[1].column->is_in_path))
        last++;
    print_name(first->name, out);
    if (last - first + 1 < SHORTEST_RANGE)
        return 1;
    fprintf(out, "..%s", last->name.data);
    return (size_t)(last - first + 1);
}

static void end_line(const char *note, FILE *out) {
    fprintf(out, "%s%s\n", note ? "  # " : "", note ? note : "");
}

static void print_key(const char *key, span value, const char *note, FILE *out) {
    fprintf(out, "  %s: ", key);
    print_name(value, out);
    end_line(note, out);
}

static void print_dialect(const sample *s, FILE *out) {
    if (s->encoding.value && span_has_only(span_of(s->encoding.value), ENCODING_CHARACTERS)) {
        fprintf(out, "  encoding: %s", s->encoding.value);
        end_line(s->encoding.note, out);
    } else if (s->encoding.value) {
        print_key("encoding", span_of(s->encoding.value), NULL, out);
    }
    if (s->separator.value)
        print_key("separator", span_of(s->separator.value), s->separator.note, out);
    if (s->decimal.value)
        print_key("decimal", span_of(s->decimal.value), s->decimal.note, out);
}

static void print_weight(const column_guess *c, FILE *out) {
    if (!c->is_only_suggested)
        print_key("weight", c->name, c->note ? c->note : "how much each example counts", out);
    else
        print_key("# weight", c->name,
                  "if it says how much each example counts; else list it as a number", out);
}

static void print_data(const guess *g, FILE *out) {
    fputs("data:\n", out);
    print_key("label", g->label->name, g->label->note, out);
    if (g->impressions)
        print_key("count", g->impressions->name,
                  "a data row stands for this many impressions, and the label counts their clicks",
                  out);
    if (g->sample->lacks_header) {
        fputs("  columns: [", out);
        for (size_t i = 0; i < columns_in_files(g);) {
            fputs(i > 0 ? ", " : "", out);
            i += print_names(g, &g->columns[i], false, out);
        }
        fputs("]  # the file has no header\n", out);
    }
    for (const column_guess *c = g->columns; c < columns_end(g); c++)
        if (c->use == AS_WEIGHT)
            print_weight(c, out);
    if (g->negative_sample_rate > 0)
        fprintf(
            out,
            "  negative_sample_rate: %g  # check this: a column that is left out below gives it\n",
            g->negative_sample_rate);
    print_dialect(g->sample, out);
}

static void print_missing(const column_guess *c, FILE *out) {
    fputs(", missing: [", out);
    for (size_t i = 0; i < c->missing_count; i++) {
        span word = c->missing[i];
        fputs(i > 0 ? ", " : "", out);
        if (span_is(word, "0") || span_is(word, "-1"))
            fprintf(out, "%.*s", (int)word.size, word.data);
        else
            print_quoted(word, out);
    }
    fputc(']', out);
}

/* Printed lists are split under any separator, but so are their values. */
static bool needs_separator(const profile *p) {
    return strcmp(p->separator, PRINTED_LIST) == 0 ? p->has_pipes : p->separator[0] != '|';
}

static void print_column_key(const char *key, const column_guess *c, FILE *out) {
    if (!c)
        return;
    fprintf(out, ", %s: ", key);
    print_name(c->name, out);
}

static size_t print_feature(const guess *g, const column_guess *c, FILE *out) {
    static const char *const types[] = {[FEATURE_NUMBER] = "number, transform: auto",
                                        [FEATURE_ID] = "id",
                                        [FEATURE_IDS] = "ids",
                                        [FEATURE_SEQUENCE] = "sequence"};
    fputs("  - {name: ", out);
    size_t count = print_names(g, c, true, out);
    fprintf(out, ", type: %s", types[c->type]);
    if (c->takes_mean)
        fputs(", pooling: mean", out);
    print_column_key("target", c->target, out);
    print_column_key("weights", c->weights, out);
    if (c->type != FEATURE_NUMBER && is_list(c) && needs_separator(&c->values))
        fprintf(out, ", separator: \"%s\"", c->values.separator);
    if (c->states_missing)
        print_missing(c, out);
    fputs(c->verbatim ? ", verbatim: true}" : "}", out);
    if (c->type == FEATURE_SEQUENCE)
        fprintf(out, "  # oldest first%s%s\n", c->note ? "; " : "", c->note ? c->note : "");
    else
        end_line(c->note, out);
    return count;
}

static void print_features(const guess *g, FILE *out) {
    fputs("features:\n", out);
    if (g->sample->format == &libffm_format)
        fputs("  # f0 is field 0's indexes, each weighed by its value. As a number, it is that "
              "value.\n",
              out);
    else if (g->sample->format == &libsvm_format)
        fputs("  # f7 is index 7's value. `entries` has the other indexes, each weighed by its "
              "value.\n",
              out);
    else if (g->sample->format == &vowpal_wabbit_format)
        fputs("  # A namespace is a list of weighted ids. A feature with varying values is a "
              "number.\n",
              out);
    else if (!g->is_criteo)
        fputs("  # Integers are taken for ids unless their names say otherwise. For a count or an\n"
              "  # amount, write `type: number`.\n",
              out);
    for (const column_guess *c = g->columns; c < columns_end(g);)
        c += c->use == AS_FEATURE ? print_feature(g, c, out) : 1;
    for (const column_guess *c = g->columns; c < columns_end(g); c++)
        if (c->use == AS_NOTHING && c->note)
            fprintf(out, "  # \"%s\" is left out: %s.\n", text_shown(c->name).text, c->note);
}

/* Goes by the rule under which training refuses sorted examples. */
static bool is_sorted_by_label(const guess *g) {
    const sample_column *c = g->label->column;
    label_order order = {0};
    float label, weight = 1;
    const batch one = {.count = 1, .labels.items = &label, .weights.items = &weight};
    for (size_t row = 0; row < c->by_row.count; row++) {
        label = cell_number(g->sample, cell_in_row(c, row));
        label_order_add(&order, &one);
    }
    error refusal;
    return !label_order_check(&order, &refusal);
}

/* Whether they come one value of a feature after another, as partitions by country do.
 * A folder's name that varies and is no feature is a date, and then time orders the rows. */
static bool is_sorted_by_folders(const guess *g) {
    bool has_feature = false;
    for (const column_guess *c = g->columns; c < columns_end(g); c++) {
        if (!c->column->is_in_path)
            continue;
        if (c->use == AS_NOTHING && c->column->cells.count > EMPTY_CELL + 2)
            return false;
        has_feature |= c->use == AS_FEATURE;
    }
    return has_feature;
}

static void print_model(const guess *g, FILE *out) {
    bool has_target = false;
    for (size_t i = 0; i < g->count; i++)
        has_target |= g->columns[i].target != NULL;
    fputs(has_target ? "model:\n  type: din  # attends to each history by its target\n"
                     : "# model:\n#   type: dcn_v2  # wide_deep, deepfm, din, dlrm or dcn_v2\n",
          out);
    fputs(is_sorted_by_label(g) ? "train:\n  shuffle: true  # the examples are sorted by label\n"
          : is_sorted_by_folders(g)
              ? "train:\n  shuffle: true  # the examples come folder by folder\n"
              : "# train:\n#   shuffle: true  # unless the examples are in time order\n",
          out);
}

void config_text_print(const guess *g, FILE *out) {
    fprintf(out, "# Guessed by clickd init from %zu data row%s of %s%s. To train:\n",
            g->sample->rows, g->sample->rows == 1 ? "" : "s",
            g->is_criteo ? "Criteo's logs, as " : "", g->sample->format->name);
    fputs("#   clickd train -c THIS_FILE DATA --out model\n"
          "# What is not set here has its default; docs/configuration.md lists every key.\n",
          out);
    print_data(g, out);
    print_features(g, out);
    print_model(g, out);
}
