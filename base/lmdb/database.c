#include "base/lmdb/database.h"

#include "base/files.h"
#include "base/hash.h"
#include "base/lmdb/damage.h"
#include "base/lmdb/spare_header.h"
#include "base/memory.h"
#include "base/privacy.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <lmdb.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* The map is address space only. A smaller one is taken where the system refuses this much. */
#define LARGEST_MAP ((size_t)1 << 41)
#define SMALLEST_MAP ((size_t)1 << 28)

enum { MOST_READERS = 2048, LOCK_FILE_BYTES = 4096 + MOST_READERS * 64 };

#define LOCK_SUFFIX "-lock"

struct database {
    MDB_env *environment;
    path_buffer path;
    bool is_scratch;
    atomic_bool is_given_up;
    pthread_mutex_t lock; /* guards `damage` */
    error damage;         /* the first that was met */
};

bool database_fail_damaged(database *db, error *err, const char *format, ...) {
    char cause[ERROR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    error_set(err, ERROR_FAILED, "%s is damaged: %s", db->path.text, cause);
    err->code = CODE_DAMAGED;
    pthread_mutex_lock(&db->lock);
    if (db->damage.code != CODE_DAMAGED)
        db->damage = *err;
    pthread_mutex_unlock(&db->lock);
    return false;
}

bool database_damage(database *db, error *found) {
    pthread_mutex_lock(&db->lock);
    bool is_damaged = db->damage.code == CODE_DAMAGED;
    if (is_damaged)
        *found = db->damage;
    pthread_mutex_unlock(&db->lock);
    return is_damaged;
}

/* LMDB reports a write that was cut short as EIO, which is also how a full disk shows. */
static bool is_disk_full(const database *db, int code) {
    struct statvfs disk;
    int descriptor;
    return code == ENOSPC || code == EDQUOT || code == MDB_MAP_FULL ||
           (code == EIO && mdb_env_get_fd(db->environment, &descriptor) == 0 &&
            fstatvfs(descriptor, &disk) == 0 && disk.f_bavail == 0);
}

static bool is_damage(int code) {
    return code == MDB_CORRUPTED || code == MDB_PAGE_NOTFOUND || code == MDB_INVALID ||
           code == MDB_INCOMPATIBLE || code == MDB_KEYEXIST || code == MDB_VERSION_MISMATCH;
}

static bool check(database *db, int code, error *err) {
    if (code == MDB_SUCCESS)
        return true;
    if (code == MDB_PANIC) {
        atomic_store(&db->is_given_up, true);
        return fail(err, ERROR_FAILED, "%s: the disk failed at the end of a commit; restart clickd",
                    db->path.text);
    }
    if (code == EAGAIN)
        return fail(
            err, ERROR_UNAVAILABLE,
            "%s is in use by a process with the same id in another container; run this in that one",
            db->path.text);
    if (is_damage(code))
        return database_fail_damaged(db, err, "%s", mdb_strerror(code));
    bool full = is_disk_full(db, code);
    return fail(err, full ? ERROR_EXHAUSTED : ERROR_FAILED, "%s: %s", db->path.text,
                mdb_strerror(full && code == EIO ? ENOSPC : code));
}

static void on_assertion(MDB_env *environment, const char *message) {
    (void)message;
    damage_report(database_path(mdb_env_get_userctx(environment)));
}

static int open_with_map(database *db, size_t map, unsigned flags, unsigned most_tables) {
    int code = mdb_env_create(&db->environment);
    if (code == MDB_SUCCESS) {
        mdb_env_set_userctx(db->environment, db);
        mdb_env_set_assert(db->environment, on_assertion);
        mdb_env_set_maxdbs(db->environment, most_tables);
        mdb_env_set_maxreaders(db->environment, MOST_READERS);
        mdb_env_set_mapsize(db->environment, map);
        code = mdb_env_open(db->environment, db->path.text, flags, PRIVATE_FILE);
    }
    return code;
}

/* LMDB would leave its lock file sparse and write to it through a map, which on a full disk is a
 * SIGBUS, at the opening or at any later reader. */
static bool reserve_lock_file(const database *db, error *err) {
    path_buffer lock;
    if (!path_format(&lock, err, "%s" LOCK_SUFFIX, db->path.text))
        return false;
    int descriptor = open(lock.text, O_RDWR | O_CREAT | O_CLOEXEC, PRIVATE_FILE);
    if (descriptor < 0)
        return fail_errno(err, "%s", lock.text);
    int code = posix_fallocate(descriptor, 0, LOCK_FILE_BYTES);
    close(descriptor);
    errno = code;
    return code == 0 || fail_errno(err, "%s", lock.text);
}

static bool open_environment(database *db, unsigned flags, unsigned most_tables, error *err) {
    if (!reserve_lock_file(db, err))
        return false;
    size_t map = LARGEST_MAP;
    int code = open_with_map(db, map, flags, most_tables);
    while ((code == ENOMEM || code == EINVAL) && map > SMALLEST_MAP) {
        mdb_env_close(db->environment);
        db->environment = NULL;
        map /= 2;
        code = open_with_map(db, map, flags, most_tables);
    }
    int stale_readers;
    return check(db, code, err) &&
           check(db, mdb_reader_check(db->environment, &stale_readers), err);
}

static bool open_in_mode(database *db, const char *path, database_mode mode, unsigned flags,
                         unsigned most_tables, error *err) {
    flags |= MDB_NOSUBDIR | MDB_NOTLS;
    db->is_scratch = mode == DATABASE_SCRATCH;
    if (db->is_scratch) {
        if (!path_format(&db->path, err, "%s/clickd-%" PRIx64 ".mdb", path, hash_entropy()))
            return false;
        bool ok = open_environment(db, flags | MDB_NOSYNC, most_tables, err);
        database_remove(db->path.text);
        return ok || fail_at(err, "cannot make a scratch file (TMPDIR sets the folder)");
    }
    if (mode == DATABASE_EXISTING && !path_exists(path))
        return fail_errno(err, "%s", path);
    return path_format(&db->path, err, "%s", path) &&
           open_environment(db, flags, most_tables, err) &&
           (database_is_whole(db->environment) ||
            fail_damaged(err, "%s is damaged: it ends early; was it copied whole?", path)) &&
           folder_sync_entry(path, err);
}

static database *open_with_flags(const char *path, database_mode mode, unsigned flags,
                                 unsigned most_tables, error *err) {
    database *db = memory_zeroed(1, sizeof *db, err);
    if (!db)
        return NULL;
    pthread_mutex_init(&db->lock, NULL);
    if (open_in_mode(db, path, mode, flags, most_tables, err))
        return db;
    database_close(db);
    return NULL;
}

database *database_open(const char *path, database_mode mode, unsigned most_tables, error *err) {
    return open_with_flags(path, mode, 0, most_tables, err);
}

database *database_open_scattered(const char *path, database_mode mode, unsigned most_tables,
                                  error *err) {
    return open_with_flags(path, mode, MDB_NORDAHEAD, most_tables, err);
}

void database_close(database *db) {
    if (!db)
        return;
    if (db->environment)
        mdb_env_close(db->environment);
    pthread_mutex_destroy(&db->lock);
    free(db);
}

const char *database_path(const database *db) {
    return db->path.text;
}

bool database_is_scratch(const database *db) {
    return db->is_scratch;
}

bool database_is_given_up(const database *db) {
    return atomic_load(&db->is_given_up);
}

static void remove_lock_file(const char *path) {
    path_buffer lock;
    error ignored;
    if (path_format(&lock, &ignored, "%s" LOCK_SUFFIX, path))
        unlink(lock.text);
}

void database_remove(const char *path) {
    unlink(path);
    remove_lock_file(path);
}

/* A visitor may still have the replaced file open, so the new one must not share its lock file. */
bool database_rename(const char *from, const char *to, error *err) {
    if (rename(from, to) != 0)
        return fail_errno(err, "cannot rename %s", from);
    remove_lock_file(from);
    remove_lock_file(to);
    return folder_sync_entry(to, err);
}

bool transaction_read(transaction *t, database *db, error *err) {
    assert(!t->handle || t->db == db);
    t->db = db;
    if (t->handle)
        return check(db, mdb_txn_renew(t->handle), err);
    return check(db, mdb_txn_begin(db->environment, NULL, MDB_RDONLY, &t->handle), err);
}

bool transaction_write(transaction *t, database *db, error *err) {
    *t = (transaction){.db = db};
    /* A visitor that was killed while reading would keep freed pages from being used again. */
    return check(db, mdb_reader_check(db->environment, NULL), err) &&
           check(db, mdb_txn_begin(db->environment, NULL, 0, &t->handle), err);
}

bool transaction_is_newest(const transaction *t) {
    MDB_envinfo info;
    return mdb_env_info(t->db->environment, &info) == 0 &&
           info.me_last_txnid == mdb_txn_id(t->handle);
}

void transaction_pause(transaction *t) {
    if (t->handle)
        mdb_txn_reset(t->handle);
}

/* A commit that fails in its last write returns the disk's error. Only the next transaction hears,
 * by MDB_PANIC, that LMDB has given the file up. */
static void note_if_given_up(database *db) {
    transaction probe = {0};
    error ignored;
    transaction_read(&probe, db, &ignored);
    transaction_end(&probe);
}

bool transaction_finish(transaction *t, bool ok, error *err) {
    if (!ok) {
        transaction_end(t);
        return false;
    }
    raw_file file = raw_file_of(t);
    int code = mdb_txn_commit(t->handle);
    t->handle = NULL;
    if (code != MDB_SUCCESS)
        note_if_given_up(t->db);
    if (code != MDB_SUCCESS && database_is_given_up(t->db))
        spare_header_disown(file);
    return check(t->db, code, err) || (database_is_given_up(t->db) &&
                                       fail(err, ERROR_FAILED, "%s; restart clickd", err->message));
}

void transaction_end(transaction *t) {
    if (t->handle)
        mdb_txn_abort(t->handle);
    t->handle = NULL;
}

bool transaction_table(transaction *t, const char *name, bool numbered, bool create,
                       table_handle *table, error *err) {
    unsigned flags = (numbered ? MDB_INTEGERKEY : 0) | (create ? MDB_CREATE : 0);
    int code = mdb_dbi_open(t->handle, name, flags, table);
    if (code == MDB_NOTFOUND)
        return database_fail_damaged(t->db, err, "it has no table \"%s\"", name);
    return check(t->db, code, err);
}

static MDB_val value_of(span bytes) {
    return (MDB_val){bytes.size, (void *)bytes.data};
}

static span span_from(MDB_val value) {
    return (span){value.mv_data, value.mv_size};
}

bool table_get(transaction *t, table_handle table, span key, span *value, error *err) {
    assert(t->handle);
    MDB_val wanted = value_of(key), found = {0};
    int code = mdb_get(t->handle, table, &wanted, &found);
    *value = span_from(found);
    return code == MDB_NOTFOUND || check(t->db, code, err);
}

void *table_reserve(transaction *t, table_handle table, span key, size_t size, bool appending,
                    error *err) {
    assert(t->handle);
    MDB_val name = value_of(key), place = {.mv_size = size};
    int code = mdb_put(t->handle, table, &name, &place, MDB_RESERVE | (appending ? MDB_APPEND : 0));
    return check(t->db, code, err) ? place.mv_data : NULL;
}

bool table_put(transaction *t, table_handle table, span key, span value, error *err) {
    MDB_val name = value_of(key), content = value_of(value);
    return check(t->db, mdb_put(t->handle, table, &name, &content, 0), err);
}

bool table_delete(transaction *t, table_handle table, span key, error *err) {
    MDB_val name = value_of(key);
    return check(t->db, mdb_del(t->handle, table, &name, NULL), err);
}

bool table_delete_from(transaction *t, table_handle table, span from, error *err) {
    MDB_cursor *cursor;
    if (!check(t->db, mdb_cursor_open(t->handle, table, &cursor), err))
        return false;
    int code;
    do {
        MDB_val key = value_of(from), value;
        code = mdb_cursor_get(cursor, &key, &value, MDB_SET_RANGE);
    } while (code == MDB_SUCCESS && (code = mdb_cursor_del(cursor, 0)) == MDB_SUCCESS);
    mdb_cursor_close(cursor);
    return code == MDB_NOTFOUND || check(t->db, code, err);
}

bool table_delete_first(transaction *t, table_handle table, error *err) {
    MDB_cursor *cursor;
    MDB_val key;
    if (!check(t->db, mdb_cursor_open(t->handle, table, &cursor), err))
        return false;
    int code = mdb_cursor_get(cursor, &key, NULL, MDB_FIRST);
    code = code == MDB_SUCCESS ? mdb_cursor_del(cursor, 0) : code;
    mdb_cursor_close(cursor);
    return check(t->db, code, err);
}

bool table_clear(transaction *t, table_handle table, error *err) {
    return check(t->db, mdb_drop(t->handle, table, 0), err);
}

bool table_measure(transaction *t, table_handle table, uint64_t *bytes, error *err) {
    MDB_stat facts = {0};
    bool ok = check(t->db, mdb_stat(t->handle, table, &facts), err);
    *bytes =
        (facts.ms_branch_pages + facts.ms_leaf_pages + facts.ms_overflow_pages) * facts.ms_psize;
    return ok;
}

bool table_count(transaction *t, table_handle table, uint64_t *count, error *err) {
    MDB_stat facts = {0};
    bool ok = check(t->db, mdb_stat(t->handle, table, &facts), err);
    *count = facts.ms_entries;
    return ok;
}

bool table_visit_some(transaction *t, table_handle table, span from, size_t most,
                      table_visitor *visit, void *context, error *err) {
    MDB_cursor *cursor;
    if (!check(t->db, mdb_cursor_open(t->handle, table, &cursor), err))
        return false;
    MDB_val key = value_of(from), value;
    MDB_cursor_op start = from.size > 0 ? MDB_SET_RANGE : MDB_FIRST;
    int code = most > 0 ? mdb_cursor_get(cursor, &key, &value, start) : MDB_NOTFOUND;
    while (code == MDB_SUCCESS && visit(context, span_from(key), span_from(value), err))
        code = --most > 0 ? mdb_cursor_get(cursor, &key, &value, MDB_NEXT) : MDB_NOTFOUND;
    mdb_cursor_close(cursor);
    return code == MDB_NOTFOUND || (code != MDB_SUCCESS && check(t->db, code, err));
}

bool table_visit(transaction *t, table_handle table, table_visitor *visit, void *context,
                 error *err) {
    return table_visit_some(t, table, (span){0}, SIZE_MAX, visit, context, err);
}
