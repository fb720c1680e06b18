/* A JSON string's escapes and UTF-8. */
#include "base/text.h"
#include "model/features/json_scanner_internal.h"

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

bool json_scan_rest_of_string(json_scanner *s, span *content, error *err) {
    size_t start = s->at;
    bool has_escapes = false;
    if (!pass_string(s, &has_escapes, err))
        return false;
    *content = (span){s->text.data + start, s->at++ - start};
    return !has_escapes || unescape(content, s->memory, err);
}
