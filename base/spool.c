#include "base/spool.h"

#include "base/files.h"

#include <fcntl.h>
#include <unistd.h>

enum { BYTES_PER_WRITE = 64 << 10 };

static bool fail_in_scratch(error *err) {
    return fail_at(err, "a scratch file in %s (TMPDIR sets the folder)", path_for_scratch());
}

static bool create_file(spool *s, error *err) {
    path_buffer path;
    s->descriptor = open(path_for_scratch(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    /* Not every file system has O_TMPFILE. */
    if (s->descriptor < 0) {
        if (!path_format(&path, err, "%s/clickd-XXXXXX", path_for_scratch()))
            return false;
        s->descriptor = mkostemp(path.text, O_CLOEXEC);
        if (s->descriptor < 0)
            return fail_errno(err, "cannot create it");
        unlink(path.text);
    }
    s->has_file = true;
    return true;
}

static bool flush(spool *s, error *err) {
    size_t size = s->unwritten.count;
    if (size > 0 && !((s->has_file || create_file(s, err)) &&
                      file_write_at(s->descriptor, s->unwritten.items, size, s->size - size, err)))
        return fail_in_scratch(err);
    s->unwritten.count = 0;
    return true;
}

bool spool_append(spool *s, const void *data, size_t size, error *err) {
    if (size == 0)
        return true;
    if ((s->unwritten.count + size > BYTES_PER_WRITE && !flush(s, err)) ||
        !array_reserve(&s->unwritten, s->unwritten.count + size, err))
        return false;
    memcpy(s->unwritten.items + s->unwritten.count, data, size);
    s->unwritten.count += size;
    s->size += size;
    return true;
}

bool spool_read(spool *s, void *data, size_t size, uint64_t offset, error *err) {
    assert(offset <= s->size && size <= s->size - offset);
    if (offset + size > s->size - s->unwritten.count && !flush(s, err))
        return false;
    return file_read_at(s->descriptor, data, size, offset, err) || fail_in_scratch(err);
}

void spool_discard(spool *s, uint64_t offset, uint64_t size) {
    if (s->has_file)
        fallocate(s->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                  (off_t)size);
}

void spool_free(spool *s) {
    if (s->has_file)
        close(s->descriptor);
    free(s->unwritten.items);
    *s = (spool){0};
}
