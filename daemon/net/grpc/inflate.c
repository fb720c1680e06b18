/* Compressed requests. Wraps zlib, since the core would inflate one whole before it looked at the
 * size, and before any token was checked. */
#include "daemon/net/grpc/core.h"

#include "base/memory.h"

#include <zlib.h>

enum { EITHER_HEADER = 32, PIECE_BYTES = 64 << 10 };

typedef ARRAY(char) content;

static bool inflate_all(z_stream *z, size_t limit, content *out, error *err) {
    int code = Z_OK;
    while (code == Z_OK && out->count <= limit) {
        if (!array_reserve(out, out->count + PIECE_BYTES, err))
            return false;
        z->next_out = (Bytef *)out->items + out->count;
        z->avail_out = PIECE_BYTES;
        code = inflate(z, Z_NO_FLUSH);
        out->count = z->total_out;
    }
    if (out->count > limit)
        return fail(err, ERROR_EXHAUSTED,
                    "the message is larger than max (%zu) once it is inflated", limit);
    if (code == Z_MEM_ERROR)
        return fail(err, ERROR_FAILED, "out of memory");
    return code == Z_STREAM_END || fail(err, ERROR_INVALID, "the compressed message is damaged");
}

bool inflate_message(span *bytes, size_t limit, arena *memory, error *err) {
    z_stream z = {.next_in = (Bytef *)bytes->data, .avail_in = (uInt)bytes->size};
    if (inflateInit2(&z, MAX_WBITS + EITHER_HEADER) != Z_OK)
        return fail(err, ERROR_FAILED, "out of memory");
    content out = {0};
    bool ok = inflate_all(&z, limit, &out, err);
    *bytes = (span){ok ? arena_copy(memory, (span){out.items, out.count}, err) : NULL, out.count};
    inflateEnd(&z);
    free(out.items);
    return bytes->data != NULL;
}
