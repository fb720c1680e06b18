#include "ops/bench/load/requests.h"

#include "base/files.h"

#include <endian.h>

static const size_t LARGEST_FILE = (size_t)2 << 30;

static bool take_request(span *rest, span *request) {
    uint32_t size;
    if (!span_take(rest, &size, sizeof size) || le32toh(size) > rest->size)
        return false;
    *request = (span){rest->data, le32toh(size)};
    *rest = span_after(*rest, request->size);
    return true;
}

bool request_file_read(request_file *file, const char *path, error *err) {
    *file = (request_file){0};
    span rest;
    if (!file_read_whole(path, LARGEST_FILE, &file->memory, &rest, err))
        return false;
    for (; rest.size > 0; file->list.count++) {
        if (!array_reserve(&file->list, file->list.count + 1, err))
            return false;
        if (!take_request(&rest, &file->list.items[file->list.count]))
            return fail(err, ERROR_INVALID, "%s: request %zu is cut short", path, file->list.count);
    }
    return file->list.count > 0 || fail(err, ERROR_INVALID, "%s holds no request", path);
}

void request_file_free(request_file *file) {
    free(file->list.items);
    arena_free(&file->memory);
}
