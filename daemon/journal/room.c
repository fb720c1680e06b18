#include "daemon/journal/room.h"

#include "base/lmdb/layout.h"
#include "daemon/journal/internal.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

/* With less, a partial batch could fill the journal, and never be learned. */
enum { LEAST_ROOM = 256 << 10 };

/* The file never shrinks, while the models beside it grow and loads add others. So it takes at
 * most half of what it could. It keeps what it was granted before, which nobody else can use. */
static uint64_t largest_file(journal *j, uint64_t file, uint64_t free_bytes, uint64_t reserve) {
    uint64_t all = file + free_bytes, share = size_min(all / 2, all - size_min(reserve, all));
    j->file_granted =
        j->file_granted == 0 ? file : size_max(j->file_granted, size_min(file, share));
    return size_max(j->file_granted, share);
}

/* LMDB reuses a page only two changes after it was freed. Batch ids are scattered, so one change
 * can copy all of their pages. */
static bool measure_tables(journal_change *c, uint64_t *bytes, error *err) {
    *bytes = 0;
    for (journal_table table = 0; table < JOURNAL_TABLES; table++) {
        uint64_t own;
        if (!table_measure(&c->t, c->journal->tables[table], &own, err))
            return false;
        *bytes += table == TABLE_BATCHES ? 3 * own : own;
    }
    return true;
}

/* A quarter of the file is left for freed pages, and more if it has outgrown its limit all the
 * same. A record can take up twice its size in pages. */
bool journal_room(journal_change *c, uint64_t reserve, uint64_t *room, error *err) {
    int descriptor = raw_file_of(&c->t).descriptor;
    struct statvfs disk;
    struct stat facts;
    uint64_t used, held = c->summary.bytes;
    *room = UINT64_MAX;
    if (fstatvfs(descriptor, &disk) != 0 || disk.f_blocks == 0 || fstat(descriptor, &facts) != 0)
        return true;
    if (!measure_tables(c, &used, err))
        return false;
    uint64_t file = (uint64_t)facts.st_size;
    uint64_t limit = largest_file(c->journal, file, disk.f_bavail * disk.f_frsize, reserve);
    uint64_t usable = limit / 4 * 3 - size_min(file - size_min(limit, file), limit / 2);
    *room = used <= usable ? held + (usable - used) / 2
                           : (uint64_t)((double)held * (double)usable / (double)used);
    *room = size_max(*room, LEAST_ROOM);
    return true;
}
