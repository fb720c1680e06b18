#include "cli/readers/file_set.h"

#include "base/files.h"
#include "cli/readers/formats/data_file.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_LIST = 64 << 20 };

static const char list_name[] = "_file_list.txt";

/* What tools and people leave beside data. */
static const char *const not_data[] = {
    ".*",       "_*",      "~*",        "*~",          "*.crc",      "*.md5",     "*.sha*sum",
    "*.sha256", "*.md",    "readme",    "readme.*",    "license",    "license.*", "*.yaml",
    "*.yml",    "*.pbtxt", "thumbs.db", "desktop.ini", "*_$folder$",
};

/* Does not open the file: there may be more files than descriptors, and a named pipe's writer would
 * take our closing it for the end. */
static bool examine(const char *path, struct stat *facts, error *err) {
    return (is_standard_input(path) ? fstat(STDIN_FILENO, facts) == 0
                                    : stat(path, facts) == 0 && access(path, R_OK) == 0) ||
           fail_errno(err, "%s", name_of_path(path));
}

static bool add_file(file_set *set, const char *path, bool may_be_empty, const struct stat *facts,
                     error *err) {
    if (!array_reserve(&set->files, set->files.count + 1, err))
        return false;
    set->files.items[set->files.count++] =
        (listed_file){path, may_be_empty, facts->st_dev, facts->st_ino};
    set->bytes += S_ISREG(facts->st_mode) ? (double)facts->st_size : NAN;
    return true;
}

/* day1/part-0 and day2/part-0 must not both become the part-0 beside the list. */
static bool check_stands_for_one(const file_set *set, size_t first, const char *given,
                                 const char *path, error *err) {
    for (size_t i = first; i < set->files.count; i++)
        if (strcmp(set->files.items[i].path, path) == 0)
            return fail(err, ERROR_INVALID,
                        "%s is not there, and %s is already in the list (correct the list)", given,
                        path);
    return true;
}

/* HugeCTR takes a path from the current folder, and NVTabular writes where the files once were.
 * The list's own files start at `first`. */
static bool add_listed(file_set *set, size_t first, const char *list, span line, error *err) {
    if (memchr(line.data, 0, line.size))
        return fail(err, ERROR_INVALID, "the path has a NUL byte (correct the list)");
    int folder = (int)(basename(list) - list);
    const char *given = arena_copy(&set->memory, line, err), *path = given;
    if (given && given[0] != '/')
        path = arena_format(&set->memory, err, "%s%.*s%s", folder ? "" : "./", folder, list, given);
    if (path && !path_exists(path))
        path = given;
    bool has_moved = path && !path_exists(path);
    if (has_moved)
        path = arena_format(&set->memory, err, "%s%.*s%s", folder ? "" : "./", folder, list,
                            basename(given));
    if (!path || (has_moved && !check_stands_for_one(set, first, given, path, err)))
        return false;
    struct stat facts;
    bool is_found = path_exists(path);
    if (examine(is_found ? path : given, &facts, err))
        return add_file(set, path, false, &facts, err);
    if (!is_found)
        err->kind = ERROR_INVALID; /* the list is at fault, not the system */
    return false;
}

static span take_trimmed_line(span *text) {
    return span_trim(without_byte_order_mark(take_line(text)));
}

static bool add_list(file_set *set, const char *path, error *err) {
    span text;
    if (!file_read_whole(path, LARGEST_LIST, &set->memory, &text, err))
        return false;
    span count = take_trimmed_line(&text);
    if (!span_is_digits(count))
        return fail(err, ERROR_INVALID, "%s:1: a list of files starts with their number", path);
    size_t before = set->files.count;
    for (size_t number = 2; text.size > 0; number++) {
        span line = take_trimmed_line(&text);
        if (line.size > 0 && !add_listed(set, before, path, line, err))
            return fail_at(err, "%s:%zu", path, number);
    }
    printable promised = span_printable(count);
    return set->files.count - before == strtoull(promised.text, NULL, 10) ||
           fail(err, ERROR_INVALID, "%s:1: it says %s files, but lists %zu (correct the list)",
                path, promised.text, set->files.count - before);
}

/* A list is named like _file_list.txt, or starts with a count and the path of a Parquet file. */
static bool is_list(const char *path, const struct stat *facts) {
    if (is_standard_input(path) || !S_ISREG(facts->st_mode))
        return false;
    if (fnmatch("*file_list*.txt", basename(path), 0) == 0)
        return true;
    char start[PATH_MAX];
    FILE *file = fopen(path, "re");
    span text = {start, file ? fread(start, 1, sizeof start, file) : 0};
    if (file)
        fclose(file);
    span count = take_trimmed_line(&text), first = take_trimmed_line(&text);
    size_t ending = strlen(".parquet");
    return span_is_digits(count) && first.size > ending &&
           span_is(span_after(first, first.size - ending), ".parquet");
}

typedef struct {
    file_set *set;
    const char *folder;
    bool has_list;
    ARRAY(const char *) paths;
} listing;

static const char *path_in(const listing *l, const char *name, error *err) {
    bool has_slash = basename(l->folder)[0] == 0;
    return arena_format(&l->set->memory, err, "%s%s%s", l->folder, has_slash ? "" : "/", name);
}

/* A partition's value may look like anything, as domain=point.md does. */
static bool is_data(const char *name, const char *path) {
    struct stat facts;
    if (name[0] != '.' && strchr(name, '=') && stat(path, &facts) == 0 && S_ISDIR(facts.st_mode))
        return true;
    for (size_t i = 0; i < COUNT_OF(not_data); i++)
        if (fnmatch(not_data[i], name, FNM_CASEFOLD) == 0)
            return false;
    return true;
}

static bool check_no_table_log(const char *folder, error *err) {
    static const char *const logs[] = {"_delta_log", ".hoodie"};
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        path_buffer log;
        if (!path_format(&log, err, "%s/%s", folder, logs[i]))
            return false;
        if (path_exists(log.text))
            return fail(err, ERROR_INVALID,
                        "%s: a Delta or Hudi table keeps files whose rows were replaced or deleted "
                        "(export it as plain Parquet, or name the files to read)",
                        folder);
    }
    return true;
}

/* A folder may be a partition of a Delta or Hudi table, whose log is in a folder above it. */
static bool check_tables_above(const char *folder, error *err) {
    char path[PATH_MAX];
    if (!realpath(folder, path))
        return true;
    while (strchr(basename(path), '=')) {
        *strrchr(path, '/') = 0;
        if (!check_no_table_log(path, err))
            return false;
    }
    return true;
}

static bool note_entry(void *context, const char *name, error *err) {
    listing *l = context;
    l->has_list |= strcmp(name, list_name) == 0;
    const char *path = path_in(l, name, err);
    if (path && !is_data(name, path))
        return true;
    if (!path || !array_reserve(&l->paths, l->paths.count + 1, err))
        return false;
    l->paths.items[l->paths.count++] = path;
    return true;
}

/* day_2 comes before day_10. */
static int compare_paths(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* A link that leads back up ends in the system's error for too many links. */
static bool add_folder(file_set *set, const char *folder, error *err) {
    listing l = {.set = set, .folder = folder};
    bool ok = check_no_table_log(folder, err) && folder_visit(folder, note_entry, &l, err);
    if (ok && l.has_list) {
        const char *list = path_in(&l, list_name, err);
        ok = list && add_list(set, list, err);
        l.paths.count = 0;
    }
    if (l.paths.count > 1)
        qsort(l.paths.items, l.paths.count, sizeof *l.paths.items, compare_paths);
    for (size_t i = 0; ok && i < l.paths.count; i++) {
        const char *path = l.paths.items[i];
        struct stat facts;
        ok = examine(path, &facts, err) &&
             (S_ISDIR(facts.st_mode) ? add_folder(set, path, err)
                                     : add_file(set, path, true, &facts, err));
    }
    free(l.paths.items);
    return ok;
}

static bool add_operand(file_set *set, const char *path, error *err) {
    struct stat facts;
    size_t before = set->files.count;
    if (!examine(path, &facts, err))
        return false;
    bool is_folder = S_ISDIR(facts.st_mode) && !is_standard_input(path);
    if (!is_folder && !is_list(path, &facts))
        return add_file(set, path, false, &facts, err);
    return (is_folder ? check_tables_above(path, err) && add_folder(set, path, err)
                      : add_list(set, path, err)) &&
           (set->files.count > before ||
            fail(err, ERROR_INVALID, "%s: it has no data files (check the step that wrote it)",
                 path));
}

bool file_set_gather(file_set *set, const char *const *operands, size_t count, error *err) {
    *set = (file_set){0};
    size_t standard_inputs = 0;
    for (size_t i = 0; i < count; i++) {
        standard_inputs += is_standard_input(operands[i]);
        if (!add_operand(set, operands[i], err))
            return false;
    }
    return standard_inputs <= 1 ||
           fail(err, ERROR_USAGE, "standard input can be read only once (give - once)");
}

void file_set_free(file_set *set) {
    free(set->files.items);
    arena_free(&set->memory);
}

const char *file_set_find_shared(const file_set *a, const file_set *b) {
    for (size_t i = 0; i < a->files.count; i++)
        for (size_t j = 0; j < b->files.count; j++)
            if (a->files.items[i].inode == b->files.items[j].inode &&
                a->files.items[i].device == b->files.items[j].device)
                return a->files.items[i].path;
    return NULL;
}
