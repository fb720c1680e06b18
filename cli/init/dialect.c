/* Guesses a sample's decimal mark, and the encoding of its text, which was read as bytes. */
#include "base/text.h"
#include "cli/init/sample.h"
#include "cli/readers/bytes/byte_kinds.h"
#include "cli/readers/formats/formats.h"

#include <ctype.h>
#include <iconv.h>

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

static dialect_key choose_decimal(evidence e, bool has_semicolons) {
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
        s->decimal = choose_decimal(e, has_semicolons);
    s->marks = (decimal_marks){.has_semicolons = has_semicolons,
                               .has_decimal_points = e.points,
                               .has_decimal_commas = e.commas};
    if (s->decimal.value && strcmp(s->decimal.value, "auto") != 0)
        s->marks.stated = s->decimal.value[0];
}

enum { MOST_JUDGED = 2000, SHOWN_BYTES = 40, MOST_GROWTH = 3 };

typedef struct encoding encoding;
struct encoding {
    const char *name;
    /* How many bytes at this place are a common character; 0 if they are none. */
    size_t (*common_size)(const encoding *e, const unsigned char *text, size_t at, size_t size);
    unsigned char least_lead, greatest_lead, least_trail;
};

/* An accented letter stands alone, or with one more inside a word. */
static size_t latin_size(const encoding *e, const unsigned char *text, size_t at, size_t size) {
    (void)e;
    size_t end = at;
    while (end < size && text[end] >= 0x80)
        end++;
    bool follows_ascii = at == 0 || text[at - 1] < 0x80;
    bool is_in_word = (at > 0 && isalpha(text[at - 1])) || (end < size && isalpha(text[end]));
    bool is_common = text[at] >= 0xa0 ||
                     strchr("\x80\x8a\x8e\x92\x93\x94\x96\x97\x99\x9a\x9c\x9e", (char)text[at]);
    return follows_ascii && is_common && end - at <= 1 + (size_t)is_in_word ? end - at : 0;
}

/* A small letter, or a capital that follows none. */
static size_t cyrillic_size(const encoding *e, const unsigned char *text, size_t at, size_t size) {
    (void)e, (void)size;
    return text[at] >= 0xe0 || (text[at] >= 0xc0 && (at == 0 || text[at - 1] < 0xc0));
}

static size_t pair_size(const encoding *e, const unsigned char *text, size_t at, size_t size) {
    bool is_common = text[at] >= e->least_lead && text[at] <= e->greatest_lead && at + 1 < size &&
                     text[at + 1] >= e->least_trail;
    return is_common ? 2 : 0;
}

/* The first wins a tie. The last decodes any bytes. */
static const encoding encodings[] = {
    {.name = "windows-1252", .common_size = latin_size},
    {.name = "windows-1251", .common_size = cyrillic_size},
    {"cp932", pair_size, 0x81, 0x98, 0x40},
    {"cp949", pair_size, 0xb0, 0xc8, 0xa1},
    {"gb18030", pair_size, 0xb0, 0xd7, 0xa1},
    {"big5", pair_size, 0xa4, 0xc6, 0x40},
    {.name = "iso-8859-1", .common_size = latin_size},
};

typedef ARRAY(span) text_list;

typedef struct {
    size_t utf8_count; /* of texts that are UTF-8 and not ASCII */
    text_list others;
    iconv_t decoder;
    arena *memory;
} texts;

typedef bool text_visitor(texts *t, span *text, error *err);

static bool visit_column(sample_column *c, text_visitor *visit, texts *t, error *err) {
    for (const sample_cell *cell = c->cells.items; cell < cells_end(c); cell++)
        for (size_t i = 0; i < cell->count; i++) {
            span text = token_text(cell->values[i]);
            if (bytes_ascii_size(text) < text.size && !visit(t, &text, err))
                return false;
            cell->values[i] = (token){text.data, (uint32_t)text.size, cell->values[i].origin};
        }
    return bytes_ascii_size(c->name) == c->name.size || visit(t, &c->name, err);
}

/* Each name and value that is not ASCII. */
static bool visit_texts(sample *s, text_visitor *visit, texts *t, error *err) {
    for (size_t i = 0; i < s->columns.count; i++)
        if (!s->columns.items[i].is_in_path && !visit_column(&s->columns.items[i], visit, t, err))
            return false;
    return true;
}

static bool collect(texts *t, span *text, error *err) {
    if (bytes_are_utf8(*text, true))
        t->utf8_count++;
    else if (array_reserve(&t->others, t->others.count + 1, err))
        t->others.items[t->others.count++] = *text;
    else
        return false;
    return true;
}

/* False unless all of it decodes. With `out` NULL, it only tries. */
static bool convert(iconv_t decoder, span text, char *out, size_t *size) {
    char *from = (char *)text.data;
    for (*size = 0; text.size > 0;) {
        char piece[256], *to = piece;
        size_t room = sizeof piece;
        iconv(decoder, &from, &text.size, &to, &room);
        if (to == piece)
            return false;
        if (out)
            memcpy(out + *size, piece, (size_t)(to - piece));
        *size += (size_t)(to - piece);
    }
    return true;
}

static bool decode(texts *t, span *text, error *err) {
    size_t size;
    char *out = arena_allocate(t->memory, MOST_GROWTH * text->size + 1, 1, err);
    if (out && convert(t->decoder, *text, out, &size))
        *text = (span){out, size};
    return out != NULL;
}

static size_t count_rare_bytes(const encoding *e, span text) {
    const unsigned char *bytes = (const unsigned char *)text.data;
    size_t rare = 0;
    for (size_t at = 0; at < text.size;) {
        size_t size = bytes[at] < 0x80 ? 1 : e->common_size(e, bytes, at, text.size);
        rare += size == 0;
        at += size_max(size, 1);
    }
    return rare;
}

/* Lower for a better fit; SIZE_MAX if some text does not decode. */
static size_t misfit(const encoding *e, iconv_t decoder, const text_list *list) {
    size_t rare = 0, size;
    for (size_t i = 0; i < list->count; i++) {
        if (!convert(decoder, list->items[i], NULL, &size))
            return SIZE_MAX;
        rare += i < MOST_JUDGED ? count_rare_bytes(e, list->items[i]) : 0;
    }
    return rare;
}

/* The encoding that fits best, or NULL. Its decoder stays open, in `t`. */
static const char *choose(texts *t) {
    const char *best = NULL;
    size_t least = SIZE_MAX;
    for (const encoding *e = encodings; e < encodings + COUNT_OF(encodings); e++) {
        iconv_t trial = iconv_open("UTF-8", e->name), loser = trial;
        if ((intptr_t)trial == -1)
            continue;
        size_t rare = misfit(e, trial, &t->others);
        if (rare < least) {
            least = rare;
            best = e->name;
            loser = t->decoder;
            t->decoder = trial;
        }
        if (loser)
            iconv_close(loser);
    }
    return best;
}

static bool refuse(span text, const char *cause, error *err) {
    return fail(err, ERROR_INVALID, "\"%s\" is not UTF-8, %s", span_printable(text).text, cause);
}

static bool set_encoding(sample *s, const char *name, const char *note, span example, error *err) {
    example.size = size_min(example.size, MOST_GROWTH * SHOWN_BYTES);
    s->encoding = (dialect_key){
        name, arena_format(&s->memory, err, "%s \"%s\"", note, text_shown(example).text)};
    return s->encoding.note != NULL;
}

static bool settle(sample *s, texts *t, error *err) {
    span example = t->others.items[0];
    if (s->format == &json_lines_format)
        return refuse(example, "as JSON must be (convert the file with iconv)", err);
    if (t->utf8_count >= 10 * t->others.count)
        return set_encoding(s, NO_ENCODING, "UTF-8 with some damaged text, such as", example, err);
    if (2 * t->utf8_count > t->others.count)
        return refuse(example, "but other text is (convert all files to UTF-8 with iconv)", err);
    const char *name = choose(t);
    if (!name)
        return refuse(example, "and iconv knows no usual encoding (set data.encoding)", err);
    return decode(t, &example, err) && visit_texts(s, decode, t, err) &&
           set_encoding(
               s, name,
               "a guess, since the text is not UTF-8; check that this reads well:", example, err);
}

bool encoding_guess(sample *s, error *err) {
    if (!s->is_text)
        return true;
    texts t = {.memory = &s->memory};
    bool ok = visit_texts(s, collect, &t, err) && (t.others.count == 0 || settle(s, &t, err));
    if (t.decoder)
        iconv_close(t.decoder);
    free(t.others.items);
    return ok;
}
