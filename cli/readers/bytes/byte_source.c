#include "cli/readers/bytes/byte_source.h"

#include "base/memory.h"
#include "cli/readers/bytes/codec.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { INPUT_SIZE = 64 << 10 };

struct byte_source {
    int descriptor;
    bool owns_descriptor, ended;
    uint64_t bytes_read;
    const codec *codec; /* NULL if the bytes are not compressed */
    void *decoder;
    codec_buffers buffers; /* its input is the unused part of `input`, compressed or not */
    size_t head_size, head_used;
    char head[BYTE_SOURCE_HEAD_SIZE], input[INPUT_SIZE];
};

bool is_standard_input(const char *path) {
    return strcmp(path, "-") == 0;
}

static bool refill(byte_source *s, error *err) {
    size_t size = 0;
    while (size < sizeof s->input && !s->ended) {
        ssize_t got = read(s->descriptor, s->input + size, sizeof s->input - size);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return fail_errno(err, "cannot read");
        s->ended = got == 0;
        size += (size_t)got;
    }
    s->bytes_read += size;
    s->buffers.input = (span){s->input, size};
    return true;
}

static bool open_descriptor(byte_source *s, const char *path, error *err) {
    if (is_standard_input(path)) {
        s->descriptor = STDIN_FILENO;
        return true;
    }
    s->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    s->owns_descriptor = s->descriptor >= 0;
    return s->owns_descriptor || fail_errno(err, "cannot open");
}

static bool choose_codec(byte_source *s, error *err) {
    static const codec *const codecs[] = {&gzip_codec, &zlib_codec, &zstd_codec};
    for (size_t i = 0; i < COUNT_OF(codecs) && !s->codec; i++)
        if (codecs[i]->recognises(s->buffers.input))
            s->codec = codecs[i];
    s->decoder = s->codec ? s->codec->create(err) : NULL;
    return !s->codec || s->decoder;
}

static void copy_input(codec_buffers *b) {
    size_t size = size_min(b->input.size, b->room);
    memcpy(b->output, b->input.data, size);
    *b = (codec_buffers){span_after(b->input, size), b->output + size, b->room - size, false};
}

/* The decoder may hold output when all the input is used, so it is asked once more. */
static bool decode_input(byte_source *s, error *err) {
    assert(s->codec && s->buffers.room > 0);
    codec_buffers before = s->buffers;
    if (!s->codec->step(s->decoder, &s->buffers, err))
        return err->kind == ERROR_INVALID && fail_at(err, "the %s data is corrupt", s->codec->name);
    return before.input.size > 0 || s->buffers.room < before.room || !s->buffers.inside_frame ||
           fail(err, ERROR_INVALID, "the %s data is cut short (copy or download the file again)",
                s->codec->name);
}

static bool read_body(byte_source *s, char *bytes, size_t capacity, size_t *size, error *err) {
    codec_buffers *b = &s->buffers;
    b->output = bytes;
    b->room = capacity;
    while (b->room > 0) {
        if (b->input.size == 0 && !refill(s, err))
            return false;
        if (b->input.size == 0 && !b->inside_frame)
            break;
        if (!s->codec)
            copy_input(b);
        else if (!decode_input(s, err))
            return false;
    }
    *size = capacity - b->room;
    return true;
}

byte_source *byte_source_open(const char *path, error *err) {
    byte_source *s = memory_zeroed(1, sizeof *s, err);
    if (s && open_descriptor(s, path, err) && refill(s, err) && choose_codec(s, err) &&
        read_body(s, s->head, sizeof s->head, &s->head_size, err))
        return s;
    byte_source_close(s);
    return NULL;
}

void byte_source_close(byte_source *s) {
    if (s && s->decoder)
        s->codec->destroy(s->decoder);
    if (s && s->owns_descriptor)
        close(s->descriptor);
    free(s);
}

span byte_source_head(const byte_source *s) {
    return (span){s->head, s->head_size};
}

bool byte_source_read(byte_source *s, char *bytes, size_t capacity, size_t *size, error *err) {
    size_t held = size_min(s->head_size - s->head_used, capacity);
    memcpy(bytes, s->head + s->head_used, held);
    s->head_used += held;
    if (!read_body(s, bytes + held, capacity - held, size, err))
        return false;
    *size += held;
    return true;
}

uint64_t byte_source_position(const byte_source *s) {
    return s->bytes_read - s->buffers.input.size;
}

bool byte_source_seekable(const byte_source *s, int *descriptor, uint64_t *size) {
    struct stat facts;
    if (s->codec || fstat(s->descriptor, &facts) != 0 || !S_ISREG(facts.st_mode))
        return false;
    *descriptor = s->descriptor;
    *size = (uint64_t)facts.st_size;
    return true;
}
