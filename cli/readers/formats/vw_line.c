#include "cli/readers/formats/vw_line.h"

#include "cli/readers/text/text_row.h"
#include "cli/readers/text/words.h"

enum { LINES_JUDGED = 16 };

static const char default_namespace[] = "default", blanks[] = " \t";

static bool starts_with_blank(span text) {
    return text.size == 0 || span_has_only((span){text.data, 1}, blanks);
}

/* The last word before the first bar is a tag if it touches the bar, or starts with a quote. */
static span take_tag(span *head) {
    span trimmed = span_trim(*head), tag = span_after(trimmed, trimmed.size);
    while (tag.data > trimmed.data && !starts_with_blank((span){tag.data - 1, 1}))
        tag = (span){tag.data - 1, tag.size + 1};
    bool is_quoted = span_starts_with(tag, span_of("'"));
    if (!is_quoted && tag.data + tag.size != head->data + head->size)
        return span_of("");
    head->size = (size_t)(tag.data - head->data);
    return span_after(tag, is_quoted);
}

static span take_label_words(span text) {
    span head = take_before(&text, '|');
    take_tag(&head);
    return head;
}

bool vw_line_is_shared(span text) {
    span head = take_label_words(text), first = take_word(&head);
    return span_is(first, "shared") || span_is(first, "ccb") || span_is(first, "slates");
}

static bool has_costs(span head) {
    span first = take_word(&head);
    return span_is(first, "ca") ||
           (has_byte(first, ':') && span_has_only(first, "0123456789:.+-eE"));
}

bool vw_line_check_task(span text, error *err) {
    span head = span_trim(take_label_words(text));
    if (vw_line_is_shared(text))
        return fail(err, ERROR_INVALID,
                    "\"%s\" is part of an example of several lines (write one line for each "
                    "impression, with the shared features and a label of 1 or -1)",
                    span_printable(head).text);
    return !has_costs(head) ||
           fail(err, ERROR_INVALID,
                "\"%s\" is a contextual-bandit or cost-sensitive label (write 1 for a click and -1 "
                "for none, and the action as a feature)",
                span_printable(head).text);
}

static bool check_number(span word, const char *role, error *err) {
    double number;
    return word.size == 0 || parse_decimal(word, &number) ||
           fail(err, ERROR_INVALID, "the %s \"%s\" is not a number (start a tag with ')", role,
                span_printable(word).text);
}

static bool parse_head(vw_line *line, span head, error *err) {
    line->tag = take_tag(&head);
    line->parts.label = take_word(&head);
    line->parts.weight = take_word(&head);
    line->base = take_word(&head);
    return check_number(line->parts.weight, "importance", err) &&
           check_number(line->base, "base", err) &&
           (take_word(&head).size == 0 ||
            fail(err, ERROR_INVALID,
                 "more than a label, an importance, a base and a tag stand before the first |"));
}

/* As in Vowpal Wabbit, color:red is one id whatever the scale, and 12,5 is a mistake. */
static bool parse_entry(span word, double scale, sparse_entry *entry, error *err) {
    span value = word, name = take_before(&value, ':');
    *entry = (sparse_entry){.name = name, .text = value, .id = name, .value = 1};
    if (!value.data || sparse_entry_read_value(entry)) {
        entry->value *= scale;
        entry->is_scaled = scale != 1;
        return true;
    }
    *entry = (sparse_entry){.name = name, .text = value, .id = word, .value = 1, .is_word = true};
    return !(span_has_only((span){value.data, 1}, "0123456789.+-") ||
             span_is_any_case(value, "inf") || span_is_any_case(value, "infinity")) ||
           fail(
               err, ERROR_INVALID,
               "the value of \"%s\" is not a finite number (write = for a : that is part of an id)",
               span_printable(word).text);
}

/* Values without a name are numbered from 0. */
static bool name_if_nameless(sparse_entry *entry, size_t *nameless, arena *memory, error *err) {
    if (entry->id.size > 0)
        return true;
    const char *number = arena_format(memory, err, "%zu", (*nameless)++);
    entry->id = entry->name = span_of(number ? number : "");
    return number != NULL;
}

static bool parse_namespace(sparse_line *line, span text, arena *memory, error *err) {
    span word = starts_with_blank(text) ? span_of(default_namespace) : take_word(&text);
    span scale_text = word, name = take_before(&scale_text, ':');
    double scale = 1;
    if (name.size == 0 || (scale_text.data && !parse_decimal(scale_text, &scale)))
        return fail(err, ERROR_INVALID,
                    "\"|%s\" is not |NAMESPACE or |NAMESPACE:SCALE (put a space before a feature)",
                    span_printable(word).text);
    bool ok = sparse_line_add_namespace(line, name, err);
    for (size_t nameless = 0; ok && (word = take_word(&text)).size > 0;) {
        sparse_entry entry;
        ok = parse_entry(word, scale, &entry, err) &&
             name_if_nameless(&entry, &nameless, memory, err) &&
             sparse_line_add_entry(line, entry, err);
    }
    return ok;
}

bool vw_line_parse(vw_line *line, span text, arena *memory, error *err) {
    sparse_line_clear(&line->parts);
    if (!has_byte(text, '|'))
        return fail(err, ERROR_INVALID, "the line has no | (put one before its features)");
    bool ok = vw_line_check_task(text, err) && parse_head(line, take_before(&text, '|'), err);
    while (ok && text.data)
        ok = parse_namespace(&line->parts, take_before(&text, '|'), memory, err);
    return ok;
}

static bool has_plausible_label(span text) {
    span head = take_label_words(text);
    double number;
    if (vw_line_is_shared(text) || has_costs(head))
        return true;
    span first = take_word(&head);
    bool is_plausible = span_has_only(first, "0123456789,") || parse_decimal(first, &number);
    for (span word; is_plausible && (word = take_word(&head)).size > 0;)
        is_plausible = parse_decimal(word, &number);
    return is_plausible;
}

typedef struct {
    size_t named, unnamed; /* namespaces that have features */
    bool has_named_after_space, has_value;
} line_clues;

static line_clues clues_of(span text) {
    line_clues clues = {0};
    const char *start = text.data;
    double number;
    for (span before = take_before(&text, '|'), part; text.data; before = part) {
        span words = part = take_before(&text, '|');
        bool is_named = !starts_with_blank(part);
        if (is_named)
            take_word(&words);
        if (span_trim(words).size == 0)
            continue;
        *(is_named ? &clues.named : &clues.unnamed) += 1;
        clues.has_named_after_space |=
            is_named &&
            (before.size == 0 ? before.data == start : before.data[before.size - 1] == ' ');
        for (span word; (word = take_word(&words)).size > 0;)
            clues.has_value |= !span_is_digits(take_before(&word, ':')) && word.data &&
                               parse_decimal(word, &number);
    }
    return clues;
}

bool vw_line_is_unmistakable(span text) {
    return has_plausible_label(text) && clues_of(text).has_named_after_space &&
           !has_byte(take_before(&text, '|'), ',');
}

/* A row of a table may start as 1|new york, 1,a|b c or 1 | a | b, and none of these counts. */
static bool may_be_line(span text) {
    line_clues clues = clues_of(text);
    span head = take_before(&(span){text.data, text.size}, '|'), label = take_label_words(text);
    if (!has_plausible_label(text) || clues.named + clues.unnamed == 0)
        return false;
    if (has_byte(span_after(head, label.size), ',') || has_byte(span_after(head, label.size), ';'))
        return clues.has_named_after_space && label.size > 0;
    bool is_clear_head = !has_byte(head, '\t') && (label.size > 0 || head.size == 0 ||
                                                   head.data[0] == '\'' || clues.named == 0);
    return clues.has_named_after_space || clues.has_value || (is_clear_head && clues.unnamed < 2);
}

static bool is_featureless(span text) {
    line_clues clues = clues_of(text);
    return clues.named + clues.unnamed == 0 && has_byte(text, '|') && !has_byte(text, '\t') &&
           has_byte(take_label_words(text), ' ') && has_plausible_label(text);
}

bool vw_recognises(span start) {
    int lines = 0, possible = 0, sure = 0;
    bool may_have_header = false;
    while (lines < LINES_JUDGED && start.size > 0) {
        span line = span_trim(take_line(&start));
        if (line.size == 0 || is_featureless(line))
            continue;
        may_have_header |= lines++ == 0 && !may_be_line(line);
        possible += may_be_line(line);
        sure += vw_line_is_unmistakable(line);
    }
    return 2 * (may_have_header ? sure : possible) > lines;
}
