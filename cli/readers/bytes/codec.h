/* A kind of compression, undone a step at a time. */
#pragma once

#include "base/error.h"
#include "base/span.h"

typedef struct {
    span input;   /* a step uses up some of it */
    char *output; /* a step fills some of the `room` bytes here */
    size_t room;
    bool inside_frame; /* the input may not end here */
} codec_buffers;

typedef struct {
    const char *name;
    bool (*recognises)(span head);
    void *(*create)(error *err);
    /* Corrupt input is ERROR_INVALID, and the caller says so before the message. */
    bool (*step)(void *state, codec_buffers *buffers, error *err);
    void (*destroy)(void *state);
} codec;

extern const codec gzip_codec, zlib_codec, zstd_codec;
