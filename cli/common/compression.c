#include "cli/common/compression.h"

#include "base/memory.h"
#include "base/span.h"

#include <assert.h>
#include <errno.h>
#include <zlib.h>
#include <zstd.h>

enum { GZIP_HEADER = 16 + MAX_WBITS, ZLIB_MEMORY_LEVEL = 8, CHUNK_BYTES = 1 << 16 };

typedef struct {
    FILE *file;
    ZSTD_CCtx *zstd; /* NULL for gzip */
    z_stream gzip;
    char chunk[CHUNK_BYTES];
} compressor;

/* step_gzip and step_zstd compress what fits in the chunk, and move `input` past what they took. */
typedef struct {
    size_t made;
    bool failed, is_done;
} step_outcome;

static step_outcome step_gzip(compressor *c, span *input, bool ends) {
    size_t offered = size_min(input->size, CHUNK_BYTES);
    c->gzip.next_in = (Bytef *)input->data;
    c->gzip.avail_in = (uInt)offered;
    c->gzip.next_out = (Bytef *)c->chunk;
    c->gzip.avail_out = CHUNK_BYTES;
    int status = deflate(&c->gzip, ends ? Z_FINISH : Z_NO_FLUSH);
    *input = span_after(*input, offered - c->gzip.avail_in);
    return (step_outcome){CHUNK_BYTES - c->gzip.avail_out, status == Z_STREAM_ERROR,
                          ends ? status == Z_STREAM_END : input->size == 0};
}

static step_outcome step_zstd(compressor *c, span *input, bool ends) {
    ZSTD_inBuffer in = {input->data, input->size, 0};
    ZSTD_outBuffer out = {c->chunk, CHUNK_BYTES, 0};
    size_t left = ZSTD_compressStream2(c->zstd, &out, &in, ends ? ZSTD_e_end : ZSTD_e_continue);
    *input = span_after(*input, in.pos);
    return (step_outcome){out.pos, ZSTD_isError(left), ends ? left == 0 : input->size == 0};
}

static bool pass_on(compressor *c, span input, bool ends) {
    for (step_outcome step = {0}; !step.is_done;) {
        step = (c->zstd ? step_zstd : step_gzip)(c, &input, ends);
        if (step.failed)
            errno = ENOMEM; /* neither library has another cause here */
        if (step.failed || fwrite(c->chunk, 1, step.made, c->file) != step.made)
            return false;
    }
    return true;
}

static ssize_t write_stream(void *context, const char *data, size_t size) {
    return pass_on(context, (span){data, size}, false) ? (ssize_t)size : 0;
}

static void destroy(compressor *c) {
    if (c->zstd)
        ZSTD_freeCCtx(c->zstd);
    else
        deflateEnd(&c->gzip);
    free(c);
}

static int close_stream(void *context) {
    bool ok = pass_on(context, span_of(""), true);
    destroy(context);
    return ok ? 0 : EOF;
}

static bool begin(compressor *c, compression kind) {
    if (kind == COMPRESSION_GZIP)
        return deflateInit2(&c->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_HEADER,
                            ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
    c->zstd = ZSTD_createCCtx();
    return c->zstd && !ZSTD_isError(ZSTD_CCtx_setParameter(c->zstd, ZSTD_c_checksumFlag, 1));
}

FILE *compression_open(FILE *file, compression kind, error *err) {
    assert(kind != COMPRESSION_NONE);
    compressor *c = memory_zeroed(1, sizeof *c, err);
    if (!c)
        return NULL;
    c->file = file;
    cookie_io_functions_t calls = {.write = write_stream, .close = close_stream};
    FILE *stream = begin(c, kind) ? fopencookie(c, "w", calls) : NULL;
    if (stream)
        return stream;
    destroy(c);
    error_set(err, ERROR_FAILED, "out of memory for compressing");
    return NULL;
}
