#include "base/json/json.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/time_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* jansson takes a failed allocation for bad text, or goes on without a part of it. */
static _Thread_local unsigned failed_allocations;

static void *allocate(size_t size) {
    void *memory = malloc(size);
    failed_allocations += !memory;
    return memory;
}

__attribute__((constructor)) static void watch_allocations(void) {
    json_set_alloc_funcs(allocate, free);
}

bool json_check_memory(error *err) {
    return failed_allocations == 0 || json_or_fail(NULL, err) != NULL;
}

json_t *json_parse(span text, error *err) {
    json_error_t problem;
    unsigned failed_before = failed_allocations;
    json_t *value = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, &problem);
    if (failed_allocations != failed_before) {
        json_decref(value);
        return json_or_fail(NULL, err);
    }
    if (!value)
        (void)fail_with_code(err, CODE_DAMAGED, ERROR_INVALID, "line %d: not valid JSON (%s)",
                             problem.line, problem.text);
    return value;
}

/* Settings are read back as YAML, which takes these characters for line breaks or refuses them;
 * and some would turn a log's line round. Returns the length of one at `at`, or 0. */
static size_t unfit_for_yaml(const char *at, uint32_t *code) {
    enum { LONGEST_CHARACTER = 4 };
    if ((unsigned char)*at < 0x7f)
        return 0;
    size_t size = text_decode((span){at, strnlen(at, LONGEST_CHARACTER)}, code);
    return size > 0 && (text_steers(*code) || (*code | 1) == 0xffff) ? size : 0;
}

static char *escaped_for_yaml(char *text, arena *memory, error *err) {
    enum { ESCAPE_SIZE = 6 };
    uint32_t code = 0;
    size_t count = 0;
    for (const char *at = text; *at; at++)
        count += unfit_for_yaml(at, &code) > 0;
    if (count == 0)
        return text;
    char *escaped = arena_allocate(memory, strlen(text) + count * ESCAPE_SIZE + 1, 1, err);
    for (char *out = escaped; out && *text;) {
        size_t size = unfit_for_yaml(text, &code);
        if (size > 0)
            out += snprintf(out, ESCAPE_SIZE + 1, "\\u%04x", code & 0xffff);
        else
            *out++ = *text;
        text += size > 0 ? size : 1;
    }
    return escaped;
}

char *json_text(const json_t *value, bool indented, arena *memory, error *err) {
    /* With 15 digits, 0.001 prints as it was typed. */
    size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(15) | JSON_INDENT(indented ? 2 : 0);
    size_t size = value ? json_dumpb(value, NULL, 0, flags) : 0;
    char *text = size > 0 ? arena_allocate(memory, size + 1, 1, err) : NULL;
    if (size > 0 && !text)
        return NULL;
    if (!text || json_dumpb(value, text, size, flags) != size) {
        json_or_fail(NULL, err);
        return NULL;
    }
    return escaped_for_yaml(text, memory, err);
}

bool json_take(const json_t *value, error *err, const char *format, ...) {
    json_error_t problem;
    va_list arguments;
    va_start(arguments, format);
    unsigned failed_before = failed_allocations;
    int result = json_vunpack_ex((json_t *)value, &problem, 0, format, arguments);
    va_end(arguments);
    bool ran_out = failed_allocations != failed_before;
    return result == 0 || (ran_out ? json_or_fail(NULL, err) != NULL
                                   : fail(err, ERROR_INVALID, "%s", problem.text));
}

bool json_take_count(const json_t *object, const char *key, uint64_t *count, error *err) {
    const json_t *value = json_object_get(object, key);
    if (!json_is_integer(value) || json_integer_value(value) < 0)
        return fail(err, ERROR_INVALID, "\"%s\" must be a whole number, 0 or more", key);
    *count = (uint64_t)json_integer_value(value);
    return true;
}

bool json_check_format(const json_t *document, unsigned known, error *err) {
    uint64_t format;
    if (!json_take_count(document, "format", &format, err))
        return fail_at(err, "not written by clickd");
    return (format >= 1 && format <= known) ||
           fail(err, ERROR_INVALID,
                "it has format %" PRIu64 ", and this clickd reads up to format %u; upgrade clickd",
                format, known);
}

json_t *json_joined(json_t *object, json_t *more) {
    if (json_object_update_new(object, more) == 0)
        return object;
    json_decref(object);
    return NULL;
}

json_t *json_or_fail(json_t *built, error *err) {
    if (!built)
        error_set(err, ERROR_FAILED, "out of memory for a JSON document");
    return built;
}

json_t *json_unless_failed(json_t *built, int failed) {
    if (!failed)
        return built;
    json_decref(built);
    return NULL;
}

json_t *json_figure(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_any_string(const char *text) {
    json_t *string = json_string(text);
    char *mended = string ? NULL : strdup(text);
    if (!mended)
        return string;
    for (size_t at = 0, end = strlen(mended); at < end;) {
        size_t size = text_character_size((span){mended + at, end - at});
        if (size == 0)
            mended[at++] = '?';
        at += size;
    }
    string = json_string(mended);
    free(mended);
    return string;
}

json_t *json_hex(uint64_t word) {
    return json_sprintf("%016" PRIx64, word);
}

bool json_parse_hex(const char *text, uint64_t *word, error *err) {
    if (strlen(text) != 16 || strspn(text, "0123456789abcdef") != 16)
        return fail(err, ERROR_INVALID, "\"%s\" is not 16 hexadecimal digits",
                    span_printable(span_of(text)).text);
    *word = strtoull(text, NULL, 16);
    return true;
}

bool json_write_log_line(const char *level, const char *message) {
    json_t *line = json_pack("{ss ss so}", "time", time_format(clock_wall_ms()).text, "level",
                             level, "message", json_any_string(message));
    arena memory = {0};
    error ignored;
    const char *text = json_text(line, false, &memory, &ignored);
    if (text)
        fprintf(stderr, "%s\n", text);
    json_decref(line);
    arena_free(&memory);
    return text != NULL;
}
