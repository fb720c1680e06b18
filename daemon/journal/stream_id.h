/* The id of an entry in a Redis stream. No entry has all zeros. */
#pragma once

#include <assert.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    uint64_t time, number;
} stream_id;
static_assert(sizeof(stream_id) == 16, "it is stored");

typedef struct {
    char text[48];
} stream_id_text;

/* All zeros for a text that is not an id. */
static inline stream_id stream_id_parse(const char *text) {
    char *end;
    uint64_t time = strtoull(text, &end, 10),
             number = *end == '-' ? strtoull(end + 1, &end, 10) : 0;
    return *end ? (stream_id){0} : (stream_id){time, number};
}

static inline stream_id_text stream_id_format(stream_id id) {
    stream_id_text out;
    snprintf(out.text, sizeof out.text, "%" PRIu64 "-%" PRIu64, id.time, id.number);
    return out;
}

static inline bool stream_id_is_set(stream_id id) {
    return id.time > 0 || id.number > 0;
}

static inline bool stream_id_less(stream_id a, stream_id b) {
    return a.time != b.time ? a.time < b.time : a.number < b.number;
}

/* The greatest id below `id`, which must be set. */
static inline stream_id stream_id_before(stream_id id) {
    return (stream_id){id.time - (id.number == 0), id.number - 1};
}
