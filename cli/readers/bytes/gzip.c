/* gzip, and the bare zlib streams that TensorFlow can write. Wraps zlib. */
#include "base/memory.h"
#include "cli/readers/bytes/byte_kinds.h"
#include "cli/readers/bytes/codec.h"

#include <zlib.h>

enum { EITHER_HEADER = 32 + MAX_WBITS };

/* A file of records starts with a small 64-bit length, whose low bytes may be any magic number. */
static bool may_be_length(span head) {
    return head.size > 8 && memcmp(head.data + 4, "\0\0\0", 4) == 0;
}

static bool is_gzip(span head) {
    return span_starts_with(head, span_of("\x1f\x8b")) &&
           (!may_be_length(head) || (head.data[2] == Z_DEFLATED && (head.data[8] & ~6) == 0));
}

/* Whether a stream ends within `head`, with the right checksum. */
static bool inflates_whole(span head) {
    z_stream stream = {.next_in = (Bytef *)head.data, .avail_in = (uInt)head.size};
    Bytef discarded[4096];
    int status = inflateInit(&stream);
    while (status == Z_OK) {
        stream.next_out = discarded;
        stream.avail_out = sizeof discarded;
        status = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

/* The header has only two bytes, which text such as "x^" or "HK" may start with. So the rest must
 * be binary, unless the stream is too short to show that. */
static bool is_zlib(span head) {
    const unsigned char *bytes = (const unsigned char *)head.data;
    bool has_header =
        head.size >= 2 && (bytes[0] & 0x8f) == Z_DEFLATED && (bytes[0] << 8 | bytes[1]) % 31 == 0;
    return has_header && !may_be_length(head) && (bytes_look_binary(head) || inflates_whole(head));
}

static void *create(error *err) {
    z_stream *stream = memory_zeroed(1, sizeof *stream, err);
    if (!stream || inflateInit2(stream, EITHER_HEADER) == Z_OK)
        return stream;
    free(stream);
    error_set(err, ERROR_FAILED, "out of memory for gzip");
    return NULL;
}

static bool step(void *state, codec_buffers *b, error *err) {
    /* Block devices and tapes pad the last member with zeros, which gzip also accepts. */
    if (!b->inside_frame && b->input.data[0] == 0) {
        b->input = span_after(b->input, 1);
        return true;
    }
    z_stream *stream = state;
    stream->next_in = (Bytef *)b->input.data;
    stream->avail_in = (uInt)b->input.size;
    stream->next_out = (Bytef *)b->output;
    stream->avail_out = (uInt)b->room;
    int status = inflate(stream, Z_NO_FLUSH);
    *b = (codec_buffers){{(char *)stream->next_in, stream->avail_in},
                         (char *)stream->next_out,
                         stream->avail_out,
                         status != Z_STREAM_END};
    if (status == Z_STREAM_END)
        status = inflateReset(stream);
    if (status == Z_MEM_ERROR)
        return fail(err, ERROR_FAILED, "out of memory for gzip");
    return status == Z_OK || status == Z_BUF_ERROR ||
           fail(err, ERROR_INVALID, "%s (copy or compress it again)",
                stream->msg ? stream->msg : zError(status));
}

static void destroy(void *state) {
    inflateEnd(state);
    free(state);
}

const codec gzip_codec = {"gzip", is_gzip, create, step, destroy};
const codec zlib_codec = {"zlib", is_zlib, create, step, destroy};
