#include "model/features/list_text.h"

#include "base/memory.h"
#include "base/text.h"

#include <assert.h>

/* A value is split again, as it would be had it come alone, but only to this depth. */
enum { DEEPEST_SPLIT = 4 };

#define SPACES " \t\r\n"

typedef struct {
    span text, weight;
    unsigned depth;
} piece;

static bool split(const list_reader *r, piece whole, error *err);

static bool starts_with_any(span text, const char *set) {
    return text.size > 0 && text.data[0] && strchr(set, text.data[0]);
}

static span take_while(span *text, const char *set, bool among_them) {
    span taken = {text->data, 0};
    for (; text->size > 0 && starts_with_any(*text, set) == among_them; taken.size++)
        *text = span_after(*text, 1);
    return taken;
}

static const char *find_separator(span text, span separator) {
    if (text.size > 0 && separator.size == 1)
        return memchr(text.data, separator.data[0], text.size);
    if (text.size == 0 || span_is(separator, PRINTED_LIST))
        return NULL;
    return memmem(text.data, text.size, separator.data, separator.size);
}

/* Python prints a tuple with a comma, even if it has one value. So (none) is no tuple. */
static bool is_tuple(span text) {
    return text.size >= 2 && text.data[0] == '(' && text.data[text.size - 1] == ')' &&
           (text.size == 2 || memchr(text.data, ',', text.size));
}

bool list_text_is_printed(span text) {
    if (is_tuple(text))
        return true;
    return text.size >= 2 && ((text.data[0] == '[' && text.data[text.size - 1] == ']') ||
                              (text.data[0] == '{' && text.data[text.size - 1] == '}'));
}

bool list_text_is_one_value(span text, span separator) {
    return span_trim(text).size == text.size && !list_text_is_printed(text) &&
           !find_separator(text, separator);
}

/* Whether the bracket that opens a list is closed before a quote or another bracket opens. */
static bool closes_early(span inside, bool is_round) {
    take_while(&inside, is_round ? "()[]{}'\"" : "[]{}'\"", false);
    return starts_with_any(inside, ")]}");
}

/* [CLS]|a|[SEP] and [0,5)|(5,9] are values with a separator, and not one list. */
static bool is_one_printed_list(span text, span separator) {
    if (!list_text_is_printed(text))
        return false;
    span inside = {text.data + 1, text.size - 2};
    if (closes_early(inside, is_tuple(text)))
        return false;
    const char *first = find_separator(inside, separator);
    return !first || !starts_with_any((span){first - 1, 1}, ")]}") ||
           !starts_with_any(
               span_trim(span_after(text, (size_t)(first - text.data) + separator.size)), "([{");
}

static bool take_hex(span *text, size_t digits, uint32_t *code) {
    char copy[9] = "";
    if (text->size < digits || !span_has_only((span){text->data, digits}, "0123456789abcdefABCDEF"))
        return false;
    span_take(text, copy, digits);
    *code = (uint32_t)strtoul(copy, NULL, 16);
    return true;
}

/* After a backslash, as Python, JSON and PostgreSQL write them. Returns the bytes written. */
static size_t take_escape(span *text, char *out) {
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    char letter = '\\';
    span_take(text, &letter, 1);
    size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    uint32_t code, low;
    if (digits == 0 || !take_hex(text, digits, &code)) {
        const char *known = memchr(letters, letter, sizeof letters - 1);
        *out = (char)(known ? meanings[known - letters] : letter);
        return 1;
    }
    if (code >> 10 == 0xd800 >> 10 && span_starts_with(*text, span_of("\\u"))) {
        *text = span_after(*text, 2);
        if (take_hex(text, 4, &low))
            code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
    }
    return text_encode(code, out);
}

/* No escape is shorter than what it stands for, so the text's size is room enough. */
static bool unescape(span *text, arena *memory, error *err) {
    if (text->size == 0 || !memchr(text->data, '\\', text->size))
        return true;
    char *out = arena_allocate(memory, text->size, 1, err);
    size_t size = 0;
    while (out && span_take(text, out + size, 1))
        size += out[size] == '\\' ? take_escape(text, out + size) : 1;
    *text = (span){out, size};
    return out != NULL;
}

span list_text_take_quoted(span *text) {
    assert(text->size > 0);
    size_t end = 1;
    while (end < text->size && text->data[end] != text->data[0])
        end += text->data[end] == '\\' ? 2 : 1;
    span value = {text->data + 1, size_min(end, text->size) - 1};
    *text = span_after(*text, size_min(end + 1, text->size));
    return value;
}

static bool is_null(span word) {
    return span_is(word, "None") || span_is_any_case(word, "null") || span_is(word, "nan");
}

/* Whether NumPy could have printed the text's first word. */
static bool starts_as_numpy(span text) {
    if (starts_with_any(text, "'\""))
        return true;
    span word = take_while(&text, SPACES ",", false);
    return (starts_with_any(word, "-.0123456789") && span_has_only(word, "+-.0123456789e")) ||
           is_null(word) || span_is(word, "True") || span_is(word, "False");
}

/* DuckDB leaves text with spaces bare, and NumPy has only spaces between its values. */
static span take_bare(span *text, bool may_be_key) {
    span rest = *text, word = take_while(&rest, SPACES ",", false);
    bool has_gap = take_while(&rest, SPACES, true).size > 0;
    if (may_be_key && has_gap && word.size > 0 && word.data[word.size - 1] == ':')
        word.size--;
    else if (!has_gap || !starts_as_numpy(word) || !starts_as_numpy(rest))
        return span_unwrap(take_while(text, ",", false));
    *text = span_after(*text, word.size);
    return word;
}

/* NumPy 2 prints the scalars of a Python list as np.int64(7) and np.str_('a'). */
static bool take_numpy_call(span *text) {
    span rest = *text;
    if (!span_starts_with(rest, span_of("np.")))
        return false;
    take_while(&rest, SPACES "(,", false);
    if (!starts_with_any(rest, "("))
        return false;
    *text = span_after(rest, 1);
    return true;
}

static bool check_whole(span value, error *err) {
    if (span_is(value, "..."))
        return fail(err, ERROR_INVALID,
                    "NumPy has left values out of the list for \"...\" (write it with tolist())");
    bool opens_tuple = starts_with_any(value, "(") && !memchr(value.data, ')', value.size);
    return (!opens_tuple && !starts_with_any(value, "[{")) || list_text_is_printed(value) ||
           fail(err, ERROR_INVALID, "a list of lists is not a value (flatten it)");
}

static bool take_item(const list_reader *r, span *text, bool may_be_key, span *value, error *err) {
    take_while(text, SPACES, true);
    bool is_call = take_numpy_call(text), is_quoted = starts_with_any(*text, "'\"");
    *value = is_quoted ? list_text_take_quoted(text)
             : is_call ? take_while(text, ")", false)
                       : take_bare(text, may_be_key);
    *text = span_after(*text, is_call && starts_with_any(*text, ")"));
    take_while(text, SPACES, true);
    if (is_quoted)
        return unescape(value, r->memory, err);
    value->size = is_null(*value) ? 0 : value->size;
    return check_whole(*value, err);
}

static bool split_printed(const list_reader *r, piece whole, error *err) {
    bool in_braces = whole.text.data[0] == '{';
    span rest = span_unwrap((span){whole.text.data + 1, whole.text.size - 2});
    while (rest.size > 0) {
        piece item = {.weight = whole.weight, .depth = whole.depth + 1};
        if (!take_item(r, &rest, in_braces, &item.text, err))
            return false;
        if (in_braces && starts_with_any(rest, ":")) {
            rest = span_after(rest, 1);
            if (!take_item(r, &rest, false, &item.weight, err))
                return false;
        }
        rest = span_after(rest, starts_with_any(rest, ","));
        if (!split(r, item, err))
            return false;
    }
    return true;
}

/* Most values need no more splitting or trimming, which their first and last bytes show. */
static bool has_plain_ends(span text) {
    return text.size > 0 && (unsigned char)text.data[text.size - 1] > ' ' &&
           (unsigned char)text.data[0] > ' ' && text.data[0] != '[' && text.data[0] != '{' &&
           text.data[0] != '(';
}

static bool split_at_separators(const list_reader *r, piece whole, error *err) {
    for (span rest = whole.text;;) {
        const char *stop = find_separator(rest, r->separator);
        span text = {rest.data, stop ? (size_t)(stop - rest.data) : rest.size};
        if (!(has_plain_ends(text) ? r->take(r->context, text, whole.weight, err)
                                   : split(r, (piece){text, whole.weight, whole.depth + 1}, err)))
            return false;
        if (!stop)
            return true;
        rest = span_after(rest, text.size + r->separator.size);
    }
}

static bool split(const list_reader *r, piece whole, error *err) {
    whole.text = span_trim(whole.text);
    if (whole.depth < DEEPEST_SPLIT && is_one_printed_list(whole.text, r->separator))
        return split_printed(r, whole, err);
    if (find_separator(whole.text, r->separator))
        return split_at_separators(r, whole, err);
    return r->take(r->context, whole.text, whole.weight, err);
}

bool list_text_split(const list_reader *r, span text, error *err) {
    return (has_plain_ends(text) ? split_at_separators : split)(r, (piece){.text = text}, err);
}
