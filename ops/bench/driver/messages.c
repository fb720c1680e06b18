#include "ops/bench/driver/messages.h"

#include <assert.h>
#include <endian.h>
#include <unistd.h>

static bool find_starts(message_file *f, uint64_t end, error *err) {
    uint32_t size;
    for (uint64_t at = 0; at <= end; at += sizeof size + le32toh(size)) {
        if (!array_reserve(&f->starts, f->starts.count + 1, err))
            return false;
        f->starts.items[f->starts.count++] = at;
        if (at == end)
            return true;
        if (!file_read_at(f->descriptor, &size, sizeof size, at, err))
            return false;
    }
    return fail(err, ERROR_INVALID, "message %zu is cut short", f->starts.count - 1);
}

bool message_file_open(message_file *f, const char *path, error *err) {
    uint64_t size;
    if (strcmp(f->path.text, path) == 0)
        return true;
    message_file_close(f);
    path_buffer name;
    if (!path_format(&name, err, "%s", path) || !file_open(path, &f->descriptor, &size, err))
        return false;
    f->path = name;
    if (find_starts(f, size, err))
        return true;
    message_file_close(f);
    return fail_at(err, "%s", path);
}

void message_file_close(message_file *f) {
    if (f->path.text[0])
        close(f->descriptor);
    free(f->starts.items);
    *f = (message_file){0};
}

bool message_file_read(const message_file *f, size_t number, arena *memory, span *bytes,
                       error *err) {
    assert(number < message_file_count(f));
    uint64_t start = f->starts.items[number] + sizeof(uint32_t);
    size_t size = f->starts.items[number + 1] - start;
    char *data = arena_allocate(memory, size, 1, err);
    *bytes = (span){data, size};
    return data && file_read_at(f->descriptor, data, size, start, err);
}
