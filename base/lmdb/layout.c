#include "base/lmdb/layout.h"

#include <lmdb.h>
#include <unistd.h>

static_assert(sizeof(size_t) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "see layout.h");

raw_file raw_file_of(transaction *t) {
    MDB_env *environment = mdb_txn_env(t->handle);
    MDB_stat facts = {0};
    raw_file f = {.descriptor = -1, .next_commit = mdb_txn_id(t->handle)};
    if (mdb_env_stat(environment, &facts) == 0 && facts.ms_psize <= LARGEST_PAGE)
        mdb_env_get_fd(environment, &f.descriptor);
    f.page_bytes = facts.ms_psize;
    return f;
}

bool raw_file_read(raw_file f, uint64_t page, void *out, size_t size) {
    return page < INT64_MAX / LARGEST_PAGE &&
           pread(f.descriptor, out, size, (off_t)(page * f.page_bytes)) == (ssize_t)size;
}
