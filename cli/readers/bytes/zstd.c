/* Zstandard. Wraps libzstd. */
#include "cli/readers/bytes/codec.h"

#include <zstd.h>
#include <zstd_errors.h>

/* pzstd starts with a skippable frame, of which there are 16 kinds. */
static bool recognises(span head) {
    return span_starts_with(head, span_of("\x28\xb5\x2f\xfd")) ||
           (head.size >= 4 && (head.data[0] & 0xf0) == 0x50 &&
            memcmp(head.data + 1, "\x2a\x4d\x18", 3) == 0);
}

static void *create(error *err) {
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context) {
        error_set(err, ERROR_FAILED, "out of memory for zstd");
        return NULL;
    }
    /* By default it refuses the large windows of `zstd --long`. */
    ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return context;
}

static bool step(void *state, codec_buffers *b, error *err) {
    ZSTD_inBuffer in = {b->input.data, b->input.size, 0};
    ZSTD_outBuffer out = {b->output, b->room, 0};
    size_t status = ZSTD_decompressStream(state, &out, &in);
    *b = (codec_buffers){span_after(b->input, in.pos), b->output + out.pos, b->room - out.pos,
                         status != 0};
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        return fail(err, ERROR_FAILED, "out of memory for zstd");
    return !ZSTD_isError(status) ||
           fail(err, ERROR_INVALID, "%s (copy or compress it again)", ZSTD_getErrorName(status));
}

static void destroy(void *state) {
    ZSTD_freeDCtx(state);
}

const codec zstd_codec = {"zstd", recognises, create, step, destroy};
