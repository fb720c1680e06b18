#include "cli/journal/export_name.h"

#include "base/memory.h"
#include "base/span.h"

/* Any other ending, such as a date or .tmp, promises nothing. */
static const char *const other_formats[] = {
    "csv",     "tsv",  "psv",      "parquet",   "parq",     "pq",     "orc",    "avro", "arrow",
    "feather", "ipc",  "tfrecord", "tfrecords", "ofrecord", "ffm",    "libffm", "svm",  "libsvm",
    "vw",      "npy",  "npz",      "h5",        "hdf5",     "pkl",    "pickle", "xls",  "xlsx",
    "xml",     "yaml", "yml",      "db",        "sqlite",   "duckdb", "gz",     "gzip", "zst",
    "zstd",    "bz2",  "xz",       "lz",        "lz4",      "lzma",   "lzo",    "br",   "snappy",
    "z",       "zz",   "zlib",     "deflate",   "zip",      "7z",     "rar",    "tar",  "tgz"};

/* What follows the last dot of a name, which loses it. Empty without a dot. */
static span take_ending(span *name) {
    const char *dot = memrchr(name->data, '.', name->size);
    size_t kept = dot ? (size_t)(dot - name->data) : name->size;
    span ending = span_after(*name, kept + (dot != NULL));
    name->size = kept;
    return ending;
}

bool export_name_read(const char *path, compression *kind, error *err) {
    const char *slash = strrchr(path, '/');
    span name = span_of(slash ? slash + 1 : path), ending = take_ending(&name);
    bool is_gzip = span_is_any_case(ending, "gz") || span_is_any_case(ending, "gzip");
    bool is_zstd = span_is_any_case(ending, "zst") || span_is_any_case(ending, "zstd");
    *kind = is_gzip ? COMPRESSION_GZIP : is_zstd ? COMPRESSION_ZSTD : COMPRESSION_NONE;
    if (*kind != COMPRESSION_NONE)
        ending = take_ending(&name);
    for (size_t i = 0; i < COUNT_OF(other_formats); i++)
        if (span_is_any_case(ending, other_formats[i]))
            return fail(err, ERROR_USAGE,
                        "%s: an export is JSON Lines, and cannot be written as .%s; end its name "
                        "in .jsonl, .jsonl.gz or .jsonl.zst",
                        path, other_formats[i]);
    return true;
}
