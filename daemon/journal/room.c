#include "daemon/journal/room.h"

#include "base/lmdb/layout.h"
#include "daemon/journal/internal.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

/* With less, a partial batch could fill the journal, and never be learned. */
enum { LEAST_ROOM = 256 << 10 };

/* The file never shrinks, while the models beside it grow and loads add others. So it takes at
 * most half of what it could. The pages that it has already are of no use to anyone else. */
static uint64_t largest_file(uint64_t file, uint64_t free_bytes, uint64_t reserve) {
    uint64_t all = file + free_bytes;
    return size_max(file, size_min(all / 2, all - size_min(reserve, all)));
}

static bool measure_tables(journal_change *c, uint64_t *bytes, error *err) {
    *bytes = 0;
    for (journal_table table = 0; table < JOURNAL_TABLES; table++) {
        uint64_t own;
        if (!table_measure(&c->t, c->journal->tables[table], &own, err))
            return false;
        *bytes += own;
    }
    return true;
}

/* A quarter of the file is left for freed pages, which LMDB reuses only two changes later. A record
 * can take up twice its size in pages. */
bool journal_room(journal_change *c, uint64_t reserve, uint64_t *room, error *err) {
    int descriptor = raw_file_of(&c->t).descriptor;
    struct statvfs disk;
    struct stat file;
    uint64_t used, held = c->summary.bytes;
    *room = UINT64_MAX;
    if (fstatvfs(descriptor, &disk) != 0 || disk.f_blocks == 0 || fstat(descriptor, &file) != 0)
        return true;
    if (!measure_tables(c, &used, err))
        return false;
    uint64_t usable =
        largest_file((uint64_t)file.st_size, disk.f_bavail * disk.f_frsize, reserve) / 4 * 3;
    *room =
        used <= usable ? held + (usable - used) / 2 : held - size_min((used - usable) / 2, held);
    *room = size_max(*room, LEAST_ROOM);
    return true;
}
