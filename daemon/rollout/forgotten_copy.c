#include "daemon/rollout/forgotten_copy.h"

#include "base/hash.h"

#include <libgen.h>

enum { COPY_FORMAT = 1 };

typedef struct {
    uint64_t format;
    stream_id read_through;
    uint64_t checksum;
} copy_header;

_Static_assert(sizeof(copy_header) == 32, "it is stored");

typedef ARRAY(char) byte_array;

static bool name_copy(path_buffer *path, const char *folder, uint64_t journal_id, error *err) {
    return path_format(path, err, "%s/forgotten-%016" PRIx64, folder, journal_id);
}

static bool append(byte_array *out, const void *data, size_t size, error *err) {
    if (!array_reserve(out, out->count + size, err))
        return false;
    memcpy(out->items + out->count, data, size);
    out->count += size;
    return true;
}

static bool append_requests(journal *j, byte_array *out, error *err) {
    arena memory = {0};
    forget_request r;
    bool ok = forgotten_next(j, 0, &memory, &r, err);
    while (ok && r.number != NO_RECORD) {
        span bytes;
        ok = forget_request_pack(&r, &memory, &bytes, err) &&
             append(out, &(uint64_t){bytes.size}, sizeof(uint64_t), err) &&
             append(out, bytes.data, bytes.size, err);
        arena_reset(&memory);
        ok = ok && forgotten_next(j, r.number + 1, &memory, &r, err);
    }
    arena_free(&memory);
    return ok;
}

static bool save(served_model *s, const char *folder, byte_array *content, error *err) {
    stream_cursor cursor;
    path_buffer path;
    if (!journal_stream_cursor(s->journal, s->keys.stream, &cursor, err))
        return false;
    copy_header header = {
        COPY_FORMAT, stream_id_parse(cursor.text),
        hash_bytes(content->items + sizeof header, content->count - sizeof header)};
    memcpy(content->items, &header, sizeof header);
    return name_copy(&path, folder, journal_summarize(s->journal).id, err) &&
           folder_create(folder, err) &&
           file_replace(path.text, (span){content->items, content->count}, err);
}

bool forgotten_copy_write(served_model *s, const char *folder, error *err) {
    byte_array content = {0};
    bool ok = append(&content, &(copy_header){0}, sizeof(copy_header), err) &&
              append_requests(s->journal, &content, err) &&
              (content.count == sizeof(copy_header) || save(s, folder, &content, err));
    free(content.items);
    return ok;
}

static bool parse(span content, forgotten_copy *copy, error *err) {
    copy_header header = {0};
    bool has_header = span_take(&content, &header, sizeof header);
    if (header.format > COPY_FORMAT)
        return fail(err, ERROR_FAILED,
                    "it has format %" PRIu64 ", and this clickd reads up to format %d; upgrade it",
                    header.format, COPY_FORMAT);
    if (!has_header || header.checksum != hash_bytes(content.data, content.size))
        return fail_damaged(
            err, "it is damaged; restore it, or remove it and then forget those ids again");
    copy->read_through = header.read_through;
    for (uint64_t size; span_take(&content, &size, sizeof size);) {
        span bytes = {content.data, size_min(size, content.size)};
        content = span_after(content, bytes.size);
        if (!array_reserve(&copy->requests, copy->requests.count + 1, err) ||
            !forget_request_unpack(bytes, &copy->memory,
                                   &copy->requests.items[copy->requests.count++], err))
            return false;
    }
    return true;
}

/* The checkpoint's path may be a link to the newest snapshot. */
bool forgotten_copy_read(const served_model *s, forgotten_copy *copy, error *err) {
    uint64_t origin = s->current->model->opened_at.position.journal;
    path_buffer checkpoint, path;
    span content;
    *copy = (forgotten_copy){0};
    if (origin == 0 || !realpath(s->state.started_from.text, checkpoint.text))
        return true;
    if (!name_copy(&path, dirname(checkpoint.text), origin, err))
        return false;
    return !path_exists(path.text) ||
           (file_read_whole(path.text, UINT32_MAX, &copy->memory, &content, err) &&
            (parse(content, copy, err) || fail_at(err, "%s", path.text)));
}

void forgotten_copy_free(forgotten_copy *copy) {
    free(copy->requests.items);
    arena_free(&copy->memory);
}
