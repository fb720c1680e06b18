#include "base/json/stored.h"

#include "base/files.h"
#include "base/hash.h"
#include "base/memory.h"

#include <inttypes.h>

#define CHECKSUM_KEY "xxh3"

enum { FIRST_CHECKED_FORMAT = 2, LARGEST_FILE = 16 << 20 };

/* The text up to the checksum's digits. It takes the place of the object's closing "\n}". */
static const char *text_before_digits(const json_t *document, arena *memory, error *err) {
    const char *text = json_text(document, true, memory, err);
    return text ? arena_format(memory, err, "%.*s,\n  \"" CHECKSUM_KEY "\": \"",
                               (int)(strlen(text) - strlen("\n}")), text)
                : NULL;
}

static const char *ending_for(span head, arena *memory, error *err) {
    return arena_format(memory, err, "%016" PRIx64 "\"\n}\n", hash_bytes(head.data, head.size));
}

bool json_save(json_t *document, const char *path, error *err) {
    assert(!document ||
           (json_object_size(document) > 0 && !json_object_get(document, CHECKSUM_KEY)));
    arena memory = {0};
    const char *head = text_before_digits(document, &memory, err);
    const char *ending = head ? ending_for(span_of(head), &memory, err) : NULL;
    const char *text = ending ? arena_format(&memory, err, "%s%s", head, ending) : NULL;
    bool ok = text && file_replace(path, span_of(text), err);
    arena_free(&memory);
    json_decref(document);
    return ok;
}

static bool verify(const json_t *document, span text, arena *memory, error *err) {
    enum { ENDING_BYTES = 16 + sizeof "\"\n}\n" - 1 };
    json_int_t format = json_integer_value(json_object_get(document, "format"));
    if (format < FIRST_CHECKED_FORMAT && !json_object_get(document, CHECKSUM_KEY))
        return true;
    span head = {text.data, text.size - size_min(text.size, ENDING_BYTES)};
    const char *ending = ending_for(head, memory, err);
    return ending && (span_is(span_after(text, head.size), ending) ||
                      fail_damaged(err, "its checksum does not match"));
}

json_t *json_read_saved(const char *path, unsigned known, error *err) {
    arena memory = {0};
    span text;
    bool is_read = file_read_whole(path, LARGEST_FILE, &memory, &text, err);
    json_t *document = is_read ? json_parse(text, err) : NULL;
    bool ok =
        document && verify(document, text, &memory, err) && json_check_format(document, known, err);
    arena_free(&memory);
    if (ok)
        return document;
    json_decref(document);
    if (is_read)
        error_add_place(err, "%s%s", path, err->code == CODE_DAMAGED ? " is damaged" : "");
    return NULL;
}
