#include "ops/init/config_text.h"

#include "ops/readers/formats.h"

#include <ctype.h>

enum { SHORTEST_RANGE = 3 };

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

static void print_name(span name, FILE *out) {
    if (is_plain(name)) {
        fputs(name.data, out);
        return;
    }
    fputc('"', out);
    for (size_t i = 0; i < name.size; i++) {
        unsigned char c = (unsigned char)name.data[i];
        if (iscntrl(c))
            fprintf(out, "\\x%02x", c);
        else
            fprintf(out, c == '"' || c == '\\' ? "\\%c" : "%c", c);
    }
    fputc('"', out);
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

static bool is_same_feature(const column_guess *a, const column_guess *b) {
    return a->use == b->use && a->type == b->type && a->target == b->target && !a->note &&
           !b->note && a->values.separator == b->values.separator;
}

/* Prints the name, or a range such as C1..C26, and returns how many columns that stands for. */
static size_t print_names(const guess *g, const column_guess *first, bool are_features, FILE *out) {
    const column_guess *last = first;
    while (last + 1 < g->columns + g->count && is_next_name(last->name, last[1].name) &&
           (!are_features || is_same_feature(last, last + 1)))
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

static void print_data(const guess *g, FILE *out) {
    fputs("data:\n  label: ", out);
    print_name(g->label->name, out);
    end_line(g->label->note, out);
    if (g->sample->lacks_header) {
        fputs("  columns: [", out);
        for (size_t i = 0; i < g->count;) {
            fputs(i > 0 ? ", " : "", out);
            i += print_names(g, &g->columns[i], false, out);
        }
        fputs("]  # the file has no header\n", out);
    }
    for (const column_guess *c = g->columns; c < g->columns + g->count; c++) {
        if (c->use != AS_WEIGHT)
            continue;
        /* A plain "weight" may as well be a product's. */
        bool is_sure = memchr(c->name.data, '_', c->name.size);
        fprintf(out, "  %sweight: %s", is_sure ? "" : "# ", c->name.data);
        end_line(is_sure ? "how many rows each row stands for"
                         : "if it says how many rows each stands for; else list it as a number",
                 out);
    }
}

/* A sum over a long list can be large enough to upset training. libffm's fields are sums. */
static size_t print_feature(const guess *g, const column_guess *c, FILE *out) {
    static const char *const types[] = {[FEATURE_NUMBER] = "number, transform: auto",
                                        [FEATURE_ID] = "id",
                                        [FEATURE_IDS] = "ids",
                                        [FEATURE_SEQUENCE] = "sequence"};
    fputs("  - {name: ", out);
    size_t count = print_names(g, c, true, out);
    fprintf(out, ", type: %s", types[c->type]);
    if (c->type == FEATURE_IDS && g->sample->format != &libffm_format)
        fputs(", pooling: mean", out);
    if (c->target) {
        fputs(", target: ", out);
        print_name(c->target->name, out);
    }
    if (c->type != FEATURE_NUMBER && c->type != FEATURE_ID && c->values.separator &&
        c->values.separator[0] != '|')
        fprintf(out, ", separator: \"%s\"", c->values.separator);
    fputc('}', out);
    end_line(c->type == FEATURE_SEQUENCE ? "oldest first" : c->note, out);
    return count;
}

static void print_features(const guess *g, FILE *out) {
    fputs("features:\n", out);
    if (g->sample->format == &libffm_format)
        fputs("  # f0 is field 0's indexes, and value_f0 the sum of its values.\n", out);
    else if (!g->is_criteo)
        fputs("  # Integers are taken for ids unless their names say otherwise. For a count or an\n"
              "  # amount, write `type: number`.\n",
              out);
    for (const column_guess *c = g->columns; c < g->columns + g->count;)
        c += c->use == AS_FEATURE ? print_feature(g, c, out) : 1;
    for (const column_guess *c = g->columns; c < g->columns + g->count; c++)
        if (c->use == AS_NOTHING && c->note)
            fprintf(out, "  # \"%s\" is left out: %s.\n", span_printable(c->name).text, c->note);
}

static void print_model(const guess *g, FILE *out) {
    bool has_target = false;
    for (size_t i = 0; i < g->count; i++)
        has_target |= g->columns[i].target != NULL;
    fputs(has_target ? "model:\n  type: din  # attends to each history by its target\n"
                     : "# model:\n#   type: dcn_v2  # wide_deep, deepfm, din, dlrm or dcn_v2\n",
          out);
    fputs("# train:\n#   shuffle: true  # unless the rows are in time order\n", out);
}

void config_text_print(const guess *g, FILE *out) {
    fprintf(out, "# Guessed by clickd init from %zu row%s of %s%s. To train:\n", g->sample->rows,
            g->sample->rows == 1 ? "" : "s", g->is_criteo ? "Criteo's logs, as " : "",
            g->sample->format->name);
    fputs("#   clickd train -c THIS_FILE DATA --out model\n"
          "# What is not set here has its default; docs/configuration.md lists every key.\n",
          out);
    print_data(g, out);
    print_features(g, out);
    print_model(g, out);
}
