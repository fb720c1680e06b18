#include "model/features/json_scanner.h"

#include "base/memory.h"
#include "base/text.h"

enum { DEEPEST_NESTING = 32 };

static inline int byte_at(const json_scanner *s, size_t at) {
    return at < s->text.size ? (unsigned char)s->text.data[at] : JSON_SCAN_END;
}

/* Unlike json_scan_take, passes over no white space. */
static inline bool take_word(json_scanner *s, const char *word) {
    size_t size = strlen(word);
    bool found = s->text.size - s->at >= size && memcmp(s->text.data + s->at, word, size) == 0;
    s->at += found ? size : 0;
    return found;
}

int json_scan_peek(json_scanner *s) {
    int c = byte_at(s, s->at);
    while (c == ' ' || c == '\n' || c == '\r' || c == '\t')
        c = byte_at(s, ++s->at);
    return c;
}

bool json_scan_take(json_scanner *s, char punctuation) {
    bool found = json_scan_peek(s) == punctuation;
    s->at += found;
    return found;
}

bool json_scan_refuse(json_scanner *s, const char *expected, error *err) {
    if (s->at == s->text.size)
        return fail(err, ERROR_INVALID, "expected %s, but the text ends", expected);
    span found = {s->text.data + s->at, size_min(s->text.size - s->at, 16)};
    return fail(err, ERROR_INVALID, "expected %s, but found `%s`", expected,
                span_printable(found).text);
}

enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_MASK = 0xfc00 };

static bool take_hex_unit(json_scanner *s, uint32_t *unit, error *err) {
    *unit = 0;
    for (int i = 0; i < 4; i++, s->at++) {
        int c = byte_at(s, s->at), letter = c | 0x20;
        if (c >= '0' && c <= '9')
            *unit = *unit * 16 + (uint32_t)(c - '0');
        else if (letter >= 'a' && letter <= 'f')
            *unit = *unit * 16 + (uint32_t)(letter - 'a' + 10);
        else
            return json_scan_refuse(s, "four hexadecimal digits after \\u", err);
    }
    return true;
}

/* After a backslash and a u. */
static bool take_code_point(json_scanner *s, uint32_t *code, error *err) {
    size_t start = s->at - 2;
    uint32_t low = 0;
    if (!take_hex_unit(s, code, err))
        return false;
    bool is_high = (*code & SURROGATE_MASK) == HIGH_SURROGATE;
    if (!is_high && (*code & SURROGATE_MASK) != LOW_SURROGATE)
        return true;
    if (is_high && take_word(s, "\\u") && !take_hex_unit(s, &low, err))
        return false;
    if ((low & SURROGATE_MASK) != LOW_SURROGATE) {
        s->at = start;
        return fail(err, ERROR_INVALID, "\\u%04x is half of a surrogate pair", *code);
    }
    *code = 0x10000 + ((*code - HIGH_SURROGATE) << 10) + (low - LOW_SURROGATE);
    return true;
}

/* After a backslash. */
static bool take_escape(json_scanner *s, uint32_t *code, error *err) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (take_word(s, "u"))
        return take_code_point(s, code, err);
    const char *letter = memchr(letters, byte_at(s, s->at), sizeof letters - 1);
    if (!letter)
        return json_scan_refuse(s, "one of \" \\ / b f n r t u after a backslash", err);
    *code = (unsigned char)meanings[letter - letters];
    s->at++;
    return true;
}

/* Passes over the characters of a string that need no check, and returns the next. */
static int pass_plain_text(json_scanner *s) {
    size_t at = s->at;
    int c = byte_at(s, at);
    while (c >= ' ' && c < 0x80 && c != '"' && c != '\\')
        c = byte_at(s, ++at);
    s->at = at;
    return c;
}

/* Checks a string's content, and stops at its closing quote. */
static bool pass_string(json_scanner *s, bool *has_escapes, error *err) {
    for (int c = pass_plain_text(s); c != '"'; c = pass_plain_text(s)) {
        if (c < ' ')
            return json_scan_refuse(s, "a closing quote or an escape", err);
        size_t size = c < 0x80 ? 1 : text_character_size(span_after(s->text, s->at));
        if (size == 0)
            return json_scan_refuse(s, "UTF-8", err);
        s->at += size;
        uint32_t code;
        if (c == '\\' && !take_escape(s, &code, err))
            return false;
        *has_escapes |= c == '\\';
    }
    return true;
}

/* No escape is shorter than what it stands for, so the content's size is room enough. */
static bool unescape(span *content, arena *memory, error *err) {
    json_scanner s = {.text = *content};
    char *out = arena_allocate(memory, content->size, 1, err);
    if (!out)
        return false;
    size_t size = 0;
    while (s.at < s.text.size) {
        uint32_t code = 0;
        if (!take_word(&s, "\\"))
            out[size++] = s.text.data[s.at++];
        else if (take_escape(&s, &code, err))
            size += text_encode(code, out + size);
        else
            return false;
    }
    *content = (span){out, size};
    return true;
}

/* After the opening quote. */
static bool take_rest_of_string(json_scanner *s, span *content, error *err) {
    size_t start = s->at;
    bool has_escapes = false;
    if (!pass_string(s, &has_escapes, err))
        return false;
    *content = (span){s->text.data + start, s->at++ - start};
    return !has_escapes || unescape(content, s->memory, err);
}

static bool is_digit(int c) {
    return c >= '0' && c <= '9';
}

/* How many of eight bytes are digits, before any other. A 64-bit id has up to 20. */
static size_t leading_digits(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    word ^= 0x3030303030303030;
    uint64_t others = (word | (word + 0x7676767676767676)) & 0x8080808080808080;
    return others ? (size_t)__builtin_ctzll(others) / 8 : sizeof word;
}

static bool take_digits(json_scanner *s, error *err) {
    if (!is_digit(byte_at(s, s->at)))
        return json_scan_refuse(s, "a digit", err);
    size_t at = s->at;
    for (size_t found = 8; found == 8 && s->text.size - at >= 8; at += found)
        found = leading_digits(s->text.data + at);
    while (is_digit(byte_at(s, at)))
        at++;
    s->at = at;
    return true;
}

static bool take_number(json_scanner *s, json_scalar_kind *kind, error *err) {
    take_word(s, "-");
    if (byte_at(s, s->at) == '0' && is_digit(byte_at(s, s->at + 1)))
        return fail(err, ERROR_INVALID, "a number has a leading zero (put such an id in quotes)");
    if (!take_digits(s, err))
        return false;
    size_t integer_end = s->at;
    if (take_word(s, ".") && !take_digits(s, err))
        return false;
    if (take_word(s, "e") || take_word(s, "E")) {
        if (!take_word(s, "+"))
            take_word(s, "-");
        if (!take_digits(s, err))
            return false;
    }
    *kind = s->at == integer_end ? JSON_SCALAR_INTEGER : JSON_SCALAR_REAL;
    return true;
}

static bool take_literal(json_scanner *s, json_scalar_kind *kind, error *err) {
    if (is_digit(byte_at(s, s->at)))
        return take_number(s, kind, err);
    if (take_word(s, "null"))
        *kind = JSON_SCALAR_NULL;
    else if (take_word(s, "true") || take_word(s, "false"))
        *kind = JSON_SCALAR_BOOLEAN;
    else if (take_word(s, "NaN") || take_word(s, "Infinity") || take_word(s, "-Infinity"))
        *kind = JSON_SCALAR_REAL;
    else if (byte_at(s, s->at) == '-')
        return take_number(s, kind, err);
    else
        return json_scan_refuse(s, "a string, a number, true, false or null", err);
    return true;
}

static bool fits_64_bits(span integer) {
    span bound = span_of(integer.data[0] == '-' ? "-9223372036854775808" : "18446744073709551615");
    return integer.size < bound.size ||
           (integer.size == bound.size && memcmp(integer.data, bound.data, bound.size) <= 0);
}

bool json_scan_scalar(json_scanner *s, json_scalar *scalar, error *err) {
    json_scalar_kind kind = JSON_SCALAR_STRING;
    bool is_string = json_scan_take(s, '"');
    size_t start = s->at;
    span text = {s->text.data + start, 0};
    if (!(is_string ? take_rest_of_string(s, &text, err) : take_literal(s, &kind, err)))
        return false;
    if (!is_string && kind != JSON_SCALAR_NULL)
        text.size = s->at - start;
    bool is_float =
        kind == JSON_SCALAR_REAL || (kind == JSON_SCALAR_INTEGER && !fits_64_bits(text));
    *scalar =
        (json_scalar){kind, {text.data, (uint32_t)text.size, is_float ? TOKEN_DOUBLE : TOKEN_TEXT}};
    return true;
}

bool json_scan_items(json_scanner *s, char closing, json_item_reader *read_item, void *context,
                     error *err) {
    if (json_scan_take(s, closing))
        return true;
    do {
        if (!read_item(context, err))
            return false;
    } while (json_scan_take(s, ','));
    return json_scan_take(s, closing) ||
           json_scan_refuse(s, closing == '}' ? "',' or '}'" : "',' or ']'", err);
}

bool json_scan_key(json_scanner *s, span *key, error *err) {
    if (!json_scan_take(s, '"'))
        return json_scan_refuse(s, "a key in double quotes", err);
    return take_rest_of_string(s, key, err) &&
           (json_scan_take(s, ':') || json_scan_refuse(s, "':'", err));
}

bool json_scan_object(json_scanner *s, json_item_reader *read_member, void *context, error *err) {
    return json_scan_take(s, '{') ? json_scan_items(s, '}', read_member, context, err)
                                  : json_scan_refuse(s, "a JSON object", err);
}

bool json_scan_array(json_scanner *s, json_item_reader *read_item, void *context, error *err) {
    return json_scan_take(s, '[') ? json_scan_items(s, ']', read_item, context, err)
                                  : json_scan_refuse(s, "an array", err);
}

bool json_scan_string(json_scanner *s, span *content, error *err) {
    return json_scan_take(s, '"') ? take_rest_of_string(s, content, err)
                                  : json_scan_refuse(s, "a string", err);
}

bool json_scan_null(json_scanner *s) {
    json_scan_peek(s);
    return take_word(s, "null");
}

typedef struct {
    json_scanner *in;
    unsigned depth;
    bool has_key;
} skipped_item;

static bool skip_item(void *context, error *err) {
    const skipped_item *item = context;
    json_scanner *s = item->in;
    span key;
    json_scalar scalar;
    if (item->has_key && !json_scan_key(s, &key, err))
        return false;
    int next = json_scan_peek(s);
    if (next != '{' && next != '[')
        return json_scan_scalar(s, &scalar, err);
    if (item->depth == DEEPEST_NESTING)
        return fail(err, ERROR_INVALID, "values are nested more than %d deep", DEEPEST_NESTING);
    skipped_item inner = {s, item->depth + 1, next == '{'};
    return (inner.has_key ? json_scan_object : json_scan_array)(s, skip_item, &inner, err);
}

bool json_scan_skip(json_scanner *s, error *err) {
    return skip_item(&(skipped_item){.in = s}, err);
}
