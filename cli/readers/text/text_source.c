#include "cli/readers/text/text_source.h"

#include "base/memory.h"
#include "cli/readers/bytes/byte_kinds.h"
#include "model/settings/settings.h"

#include <assert.h>
#include <iconv.h>
#include <strings.h>

enum { HELD_SIZE = 64 << 10, SHOWN_BYTES = 12 };

struct text_source {
    byte_source *bytes;
    const char *encoding;
    const char *authority; /* what chose the encoding, if data.encoding did not */
    iconv_t decoder;       /* NULL if the bytes are handed out as they are */
    bool is_ascii_so_far;  /* the bytes may yet prove to be UTF-8, against data.encoding */
    bool is_misencoded;
    char *next; /* with `left`, the part of `held` that is still to be handed out */
    size_t left;
    char held[HELD_SIZE];
};

static bool names_utf8(const char *encoding) {
    return strcasecmp(encoding, "utf-8") == 0 || strcasecmp(encoding, "utf8") == 0;
}

/* Leaves NULL for UTF-8, which iconv copies slowly and checks loosely. */
static bool open_decoder(const char *encoding, iconv_t *decoder, error *err) {
    *decoder = NULL;
    if (names_utf8(encoding) || strcmp(encoding, NO_ENCODING) == 0)
        return true;
    iconv_t opened = iconv_open("UTF-8", encoding);
    if ((intptr_t)opened == -1)
        return fail(err, ERROR_USAGE,
                    "data.encoding: \"%s\" is unknown here (use a name that `iconv -l` lists)",
                    span_printable(span_of(encoding)).text);
    *decoder = opened;
    return true;
}

bool text_encoding_check(const char *encoding, error *err) {
    iconv_t decoder;
    bool ok = open_decoder(encoding, &decoder, err);
    if (decoder)
        iconv_close(decoder);
    return ok;
}

/* Without a byte order mark, UTF-16 shows by the zero half of its first few characters. */
static bool is_wide_ascii(span head, size_t zero_half) {
    size_t size = size_min(head.size, 16);
    for (size_t i = 0; i < size; i++)
        if ((head.data[i] == 0) != (i % 2 == zero_half))
            return false;
    return size >= 4;
}

static const char *wide_encoding_of(span head) {
    if (span_starts_with(head, (span){"\xff\xfe\0\0", 4}))
        return "UTF-32LE";
    if (span_starts_with(head, (span){"\0\0\xfe\xff", 4}))
        return "UTF-32BE";
    if (span_starts_with(head, span_of("\xff\xfe")) || is_wide_ascii(head, 1))
        return "UTF-16LE";
    return span_starts_with(head, span_of("\xfe\xff")) || is_wide_ascii(head, 0) ? "UTF-16BE"
                                                                                 : NULL;
}

static void obey_the_file(text_source *s, span head, bool is_json) {
    const char *wide = wide_encoding_of(head);
    bool is_utf8 = is_json || without_byte_order_mark(head).size < head.size;
    if (wide || (is_utf8 && strcmp(s->encoding, NO_ENCODING) != 0)) {
        s->encoding = wide ? wide : "UTF-8";
        s->authority = is_json ? "JSON's standard" : "the file's start";
    }
}

/* False for UTF-16, UTF-32 and EBCDIC. */
static bool extends_ascii(iconv_t decoder) {
    char line_break = '\n', decoded[LEAST_TEXT_READ] = "", *from = &line_break, *to = decoded;
    size_t left = 1, room = sizeof decoded;
    iconv(decoder, &from, &left, &to, &room);
    iconv(decoder, NULL, NULL, NULL, NULL);
    return decoded[0] == '\n';
}

/* Most encodings decode UTF-8 without complaint, into other ids. */
static bool refuse_utf8(text_source *s, error *err) {
    s->is_misencoded = true;
    return fail(err, ERROR_INVALID,
                "this looks like UTF-8, but data.encoding is %s (give --set data.encoding=utf-8, "
                "after converting the file with iconv if it is no UTF-8)",
                s->encoding);
}

static bool check_start(text_source *s, span head, error *err) {
    if (s->decoder && !extends_ascii(s->decoder))
        return s->authority || head.size == 0 || bytes_look_binary(head) ||
               !bytes_are_utf8(head, head.size < BYTE_SOURCE_HEAD_SIZE) || refuse_utf8(s, err);
    s->is_ascii_so_far = s->decoder != NULL;
    return !bytes_look_binary(head) ||
           fail(err, ERROR_INVALID,
                "this is binary data, with NUL or control bytes, but not Parquet, TFRecord, "
                "OFRecord, gzip or zstd (unpack it, or export it as CSV without such bytes)");
}

text_source *text_source_open(byte_source *bytes, const char *encoding, bool is_json, error *err) {
    text_source *s = memory_zeroed(1, sizeof *s, err);
    if (!s)
        return NULL;
    s->bytes = bytes;
    s->encoding = encoding;
    obey_the_file(s, byte_source_head(bytes), is_json);
    if (open_decoder(s->encoding, &s->decoder, err) && check_start(s, byte_source_head(bytes), err))
        return s;
    text_source_close(s);
    return NULL;
}

void text_source_close(text_source *s) {
    if (s && s->decoder)
        iconv_close(s->decoder);
    free(s);
}

/* Keeps what is left, which may be the first half of a character. */
static bool hold_more(text_source *s, error *err) {
    if (s->left > 0)
        memmove(s->held, s->next, s->left);
    s->next = s->held;
    size_t added;
    if (!byte_source_read(s->bytes, s->held + s->left, sizeof s->held - s->left, &added, err))
        return false;
    s->left += added;
    return true;
}

/* Hands out as much of the next `count` bytes as is valid and fits. Returns the text's size. */
static size_t convert(text_source *s, size_t count, char *text, size_t capacity) {
    assert(count <= s->left);
    char *start = s->next;
    size_t room = capacity;
    if (s->decoder) {
        /* With no input, iconv gives the letter that it held back for a combining accent. */
        iconv(s->decoder, count > 0 ? &s->next : NULL, &count, &text, &room);
    } else {
        span bytes = {s->next, size_min(count, capacity)};
        bytes.size = names_utf8(s->encoding) ? bytes_utf8_size(bytes) : bytes.size;
        memcpy(text, bytes.data, bytes.size);
        s->next += bytes.size;
        room -= bytes.size;
    }
    s->left -= (size_t)(s->next - start);
    return capacity - room;
}

static bool refuse_bytes(text_source *s, error *err) {
    s->is_misencoded = true;
    span rest = {s->next, size_min(s->left, SHOWN_BYTES)};
    if (s->authority)
        return fail(err, ERROR_INVALID,
                    "the text from \"%s\" on is not %s, which %s demands whatever data.encoding "
                    "is (convert the file with iconv, or write it again)",
                    span_printable(rest).text, s->encoding, s->authority);
    return fail(err, ERROR_INVALID,
                "the text from \"%s\" on is not %s (set data.encoding to the file's encoding%s)",
                span_printable(rest).text, s->encoding, s->decoder ? "" : ", such as windows-1252");
}

bool text_source_read(text_source *s, char *text, size_t capacity, size_t *size, error *err) {
    assert(capacity >= LEAST_TEXT_READ);
    for (;;) {
        if (!hold_more(s, err))
            return false;
        span held = {s->next, s->left};
        size_t ascii = s->is_ascii_so_far ? bytes_ascii_size(held) : 0;
        if (s->is_ascii_so_far && ascii == 0 && held.size > 0 &&
            bytes_are_utf8(held, held.size < HELD_SIZE))
            return refuse_utf8(s, err);
        s->is_ascii_so_far = ascii > 0;
        *size = convert(s, ascii > 0 ? ascii : held.size, text, capacity);
        if (*size > 0 || held.size == 0)
            return true;
        /* There was room for a character, so one that stays is broken or cut. */
        if (s->left == held.size)
            return refuse_bytes(s, err);
    }
}

bool text_source_is_misencoded(const text_source *s) {
    return s->is_misencoded;
}
