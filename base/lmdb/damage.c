#include "base/lmdb/damage.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/privacy.h"

#include <fcntl.h>
#include <lmdb.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const int faults[] = {SIGBUS, SIGSEGV};
static struct sigaction earlier[COUNT_OF(faults)];

static atomic_bool leaves_notes;

void damage_leave_notes(void) {
    atomic_store(&leaves_notes, true);
}

/* Safe in a signal's handler. */
static bool name_note(const char *path, path_buffer *note) {
    if (strlen(path) + sizeof DAMAGE_NOTE_SUFFIX > sizeof note->text)
        return false;
    stpcpy(stpcpy(note->text, path), DAMAGE_NOTE_SUFFIX);
    return true;
}

bool damage_check_note(const char *path, error *err) {
    path_buffer note;
    return !name_note(path, &note) || !path_exists(note.text) ||
           fail_damaged(err,
                        "%s is damaged: reading it has ended the daemon before (if you have "
                        "restored it since, delete %s)",
                        path, note.text);
}

_Noreturn void damage_report(const char *path) {
    path_buffer note;
    bool is_noted = atomic_load(&leaves_notes) && name_note(path, &note) &&
                    open(note.text, O_WRONLY | O_CREAT | O_CLOEXEC, PRIVATE_FILE) >= 0;
    const char *parts[] = {
        "clickd: ",      path,
        " is damaged; ", is_noted ? "the next start repairs it if it can, or else, " : "",
        DAMAGE_ADVICE,   "\n"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0)
            break;
    _exit(EXIT_FAILURE);
}

/* A line of /proc/self/maps is "START-END ... PATH". */
static void report_if_within(const char *line, uintptr_t address) {
    char *rest;
    uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, NULL, 16);
    const char *path = strchr(line, '/'), *ending = strrchr(line, '.');
    if (address >= start && address < end && path && ending && strcmp(ending, ".mdb") == 0)
        damage_report(path);
}

/* Any other fault happens again on the return, and then meets what was there before. */
static void on_fault(int number, siginfo_t *facts, void *context) {
    (void)context;
    char line[4352];
    int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    for (size_t size = 0; read(maps, &line[size], 1) == 1;) {
        if (line[size] != '\n') {
            size += size + 1 < sizeof line;
            continue;
        }
        line[size] = '\0';
        report_if_within(line, (uintptr_t)facts->si_addr);
        size = 0;
    }
    close(maps);
    sigaction(number, &earlier[number == SIGSEGV], NULL);
    if (facts->si_code <= 0)
        raise(number);
}

void damage_watch(void) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigaction(faults[i], &action, &earlier[i]);
}

/* LMDB's own two tables: the free pages, and the names of all other tables. */
enum { FREE_PAGES = 0, TABLE_NAMES = 1 };

static sigjmp_buf missed_page;

static void on_bus_error(int number) {
    (void)number;
    siglongjmp(missed_page, 1);
}

static bool is_short(MDB_env *environment) {
    MDB_envinfo info;
    MDB_stat pages;
    struct stat file;
    int descriptor;
    return mdb_env_info(environment, &info) == 0 && mdb_env_stat(environment, &pages) == 0 &&
           mdb_env_get_fd(environment, &descriptor) == 0 && fstat(descriptor, &file) == 0 &&
           (size_t)file.st_size < (info.me_last_pgno + 1) * pages.ms_psize;
}

/* The cursors are the caller's, so that it can close them after a jump. */
typedef struct {
    MDB_txn *transaction;
    MDB_cursor *names, *entries;
} walk;

static bool read_table(walk *w, MDB_dbi table) {
    MDB_val key, value;
    int code = mdb_cursor_open(w->transaction, table, &w->entries);
    while (code == 0 && (code = mdb_cursor_get(w->entries, &key, &value, MDB_NEXT)) == 0)
        if (value.mv_size > 0)
            (void)((volatile const char *)value.mv_data)[value.mv_size - 1];
    mdb_cursor_close(w->entries);
    w->entries = NULL;
    return code == MDB_NOTFOUND;
}

static bool read_all_tables(walk *w) {
    MDB_val key, value;
    int code = mdb_cursor_open(w->transaction, TABLE_NAMES, &w->names);
    while (code == 0 && (code = mdb_cursor_get(w->names, &key, &value, MDB_NEXT)) == 0) {
        char name[64];
        MDB_dbi table;
        snprintf(name, sizeof name, "%.*s", (int)key.mv_size, (const char *)key.mv_data);
        if (mdb_dbi_open(w->transaction, name, 0, &table) != 0 || !read_table(w, table))
            return false;
    }
    return code == MDB_NOTFOUND && read_table(w, FREE_PAGES);
}

static bool survives_reading(walk *w) {
    if (sigsetjmp(missed_page, 1) != 0)
        return false;
    return read_all_tables(w);
}

/* A sound file may be shorter than its last page, when its last pages were freed before they were
 * ever written. So a short file, which is rare, is read through to see if it lacks a page. */
bool database_is_whole(MDB_env *environment) {
    walk w = {0};
    if (!is_short(environment))
        return true;
    if (mdb_txn_begin(environment, NULL, MDB_RDONLY, &w.transaction) != 0)
        return false;
    struct sigaction before;
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus_error}, &before);
    bool whole = survives_reading(&w);
    sigaction(SIGBUS, &before, NULL);
    mdb_cursor_close(w.entries);
    mdb_cursor_close(w.names);
    mdb_txn_abort(w.transaction);
    return whole;
}
