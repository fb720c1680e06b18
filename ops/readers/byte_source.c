#include "ops/readers/byte_source.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { INPUT_SIZE = 64 << 10, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

struct byte_source {
    int descriptor;
    bool owns_descriptor, ended;
    bool gzipped, inside_member;
    uint64_t bytes_read;
    z_stream stream; /* its next_in and avail_in are the unused input, gzipped or not */
    unsigned char input[INPUT_SIZE];
};

bool is_standard_input(const char *path) {
    return strcmp(path, "-") == 0;
}

static bool read_fully(byte_source *s, void *bytes, size_t capacity, size_t *size, error *err) {
    *size = 0;
    while (*size < capacity && !s->ended) {
        ssize_t got = read(s->descriptor, (char *)bytes + *size, capacity - *size);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return fail_errno(err, "cannot read");
        s->ended = got == 0;
        s->bytes_read += (size_t)got;
        *size += (size_t)got;
    }
    return true;
}

static bool refill(byte_source *s, error *err) {
    size_t size;
    if (!read_fully(s, s->input, sizeof s->input, &size, err))
        return false;
    s->stream.next_in = s->input;
    s->stream.avail_in = (uInt)size;
    return true;
}

static void use_input(byte_source *s, size_t size) {
    s->stream.next_in += size;
    s->stream.avail_in -= (uInt)size;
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

static bool detect_gzip(byte_source *s, error *err) {
    if (s->stream.avail_in < 2 || s->input[0] != 0x1f || s->input[1] != 0x8b)
        return true;
    s->gzipped = inflateInit2(&s->stream, GZIP_WINDOW_BITS) == Z_OK;
    return s->gzipped || fail(err, ERROR_FAILED, "out of memory for gzip");
}

byte_source *byte_source_open(const char *path, error *err) {
    byte_source *s = memory_zeroed(1, sizeof *s, err);
    if (s && open_descriptor(s, path, err) && refill(s, err) && detect_gzip(s, err))
        return s;
    byte_source_close(s);
    return NULL;
}

void byte_source_close(byte_source *s) {
    if (s && s->gzipped)
        inflateEnd(&s->stream);
    if (s && s->owns_descriptor)
        close(s->descriptor);
    free(s);
}

static bool inflate_input(byte_source *s, error *err) {
    /* Block devices and tapes pad the last member with zeros, which gzip also accepts. */
    if (!s->inside_member && *s->stream.next_in == 0) {
        use_input(s, 1);
        return true;
    }
    int status = inflate(&s->stream, Z_NO_FLUSH);
    s->inside_member = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        status = inflateReset(&s->stream);
    if (status == Z_MEM_ERROR)
        return fail(err, ERROR_FAILED, "out of memory for gzip");
    return status == Z_OK ||
           fail(err, ERROR_INVALID, "the gzip data is corrupt: %s (copy or compress it again)",
                s->stream.msg ? s->stream.msg : zError(status));
}

static bool read_gzipped(byte_source *s, char *bytes, size_t capacity, size_t *size, error *err) {
    s->stream.next_out = (Bytef *)bytes;
    s->stream.avail_out = (uInt)capacity;
    while (s->stream.avail_out > 0) {
        if (s->stream.avail_in == 0 && !refill(s, err))
            return false;
        if (s->stream.avail_in == 0 && s->inside_member)
            return fail(err, ERROR_INVALID,
                        "the gzip data is cut short (copy or download the file again)");
        if (s->stream.avail_in == 0)
            break;
        if (!inflate_input(s, err))
            return false;
    }
    *size = capacity - s->stream.avail_out;
    return true;
}

static bool read_plain(byte_source *s, char *bytes, size_t capacity, size_t *size, error *err) {
    size_t held = size_min(s->stream.avail_in, capacity);
    memcpy(bytes, s->stream.next_in, held);
    use_input(s, held);
    if (!read_fully(s, bytes + held, capacity - held, size, err))
        return false;
    *size += held;
    return true;
}

bool byte_source_read(byte_source *s, char *bytes, size_t capacity, size_t *size, error *err) {
    return s->gzipped ? read_gzipped(s, bytes, capacity, size, err)
                      : read_plain(s, bytes, capacity, size, err);
}

uint64_t byte_source_position(const byte_source *s) {
    return s->bytes_read - s->stream.avail_in;
}
