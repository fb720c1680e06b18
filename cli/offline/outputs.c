#include "cli/offline/outputs.h"

#include "base/files.h"

#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_file_at(const char *path, const struct stat *file) {
    struct stat facts;
    return path && stat(path, &facts) == 0 && facts.st_dev == file->st_dev &&
           facts.st_ino == file->st_ino;
}

bool paths_are_same(const char *a, const char *b) {
    struct stat facts;
    return a && stat(a, &facts) == 0 && is_file_at(b, &facts);
}

/* At any depth, and through links. The file and its folders need not exist yet. */
static bool lies_in(const char *path, const char *folder) {
    path_buffer copy, above;
    error ignored;
    if (!realpath(path, copy.text) && !path_format(&copy, &ignored, "%s", path))
        return false;
    for (char *at = dirname(copy.text); !realpath(at, above.text); at = dirname(at))
        if (strcmp(at, ".") == 0 || strcmp(at, "/") == 0)
            return false;
    for (char *at = above.text; strcmp(at, "/") != 0; at = dirname(at))
        if (paths_are_same(at, folder))
            return true;
    return false;
}

static bool spares_file(const arguments *args, flag output, const char *input, const char *what,
                        error *err) {
    const char *path = args->flags[output];
    struct stat facts;
    bool is_there =
        input && (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &facts) : stat(input, &facts)) == 0;
    return !(is_there && S_ISREG(facts.st_mode) && is_file_at(path, &facts)) ||
           fail(err, ERROR_USAGE, "%s would overwrite the %s in %s", flag_name(output), what, path);
}

/* A file that is there already is either among the data's files, or one that readers pass over. */
static bool spares_folder(const arguments *args, flag output, const char *folder, error *err) {
    const char *path = args->flags[output];
    struct stat facts;
    bool is_file = stat(path, &facts) == 0 && !S_ISDIR(facts.st_mode);
    return is_file || !lies_in(path, folder) ||
           fail(err, ERROR_USAGE, "%s: put %s outside %s, which is read as data", flag_name(output),
                path, folder);
}

bool output_spares_data(const arguments *args, flag output, const char *const *operands,
                        size_t count, const file_set *files, error *err) {
    if (!args->flags[output])
        return true;
    for (size_t i = 0; i < count; i++)
        if (!spares_file(args, output, operands[i], "data", err) ||
            !spares_folder(args, output, operands[i], err))
            return false;
    for (size_t i = 0; i < files->files.count; i++)
        if (!spares_file(args, output, files->files.items[i].path, "data", err))
            return false;
    return true;
}

bool output_spares_config(const arguments *args, flag output, error *err) {
    return spares_file(args, output, args->flags[FLAG_CONFIG], "config", err);
}

bool output_spares_checkpoint(const arguments *args, flag output, const char *checkpoint,
                              error *err) {
    const char *path = args->flags[output];
    return !path || !lies_in(path, checkpoint) ||
           fail(err, ERROR_USAGE, "%s: put %s outside the checkpoint's folder", flag_name(output),
                path);
}
