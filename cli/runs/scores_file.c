#include "cli/runs/scores_file.h"

#include "cli/common/output_file.h"
#include "cli/offline/scores.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

static bool begins_with_a_score(const char *path) {
    char line[32], *end = line;
    FILE *file = fopen(path, "re");
    bool is_score = file && fgets(line, sizeof line, file) && !(strtod(line, &end) > 1) &&
                    end > line && *end == '\n';
    if (file)
        fclose(file);
    return is_score;
}

static bool check_folder_of(const char *path, error *err) {
    path_buffer target;
    return (realpath(path, target.text) || path_absolute(&target, path, err)) &&
           (access(dirname(target.text), W_OK | X_OK) == 0 ||
            fail_errno(err, "cannot write to %s", path));
}

/* With its FILE forgotten, or a shell pattern for it, --scores takes the name of a data file. */
bool scores_file_check(const char *path, error *err) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return errno == ENOENT ? check_folder_of(path, err)
                               : fail_errno(err, "cannot write to %s", path);
    if (S_ISDIR(facts.st_mode))
        return fail(err, ERROR_USAGE, "--scores: %s is a folder; give a file's name", path);
    if (access(path, W_OK) != 0)
        return fail_errno(err, "cannot write to %s", path);
    if (!S_ISREG(facts.st_mode))
        return true;
    if (facts.st_size > 0 && !begins_with_a_score(path))
        return fail(err, ERROR_USAGE,
                    "--scores: %s is there and holds no scores, so it stays; give another name",
                    path);
    return check_folder_of(path, err);
}

static bool print_skipped(score_printer *p, uint64_t up_to, error *err) {
    while (p->count < up_to)
        if (!scores_print(p, &(float){NAN}, 1, err))
            return false;
    return true;
}

static bool print_all(score_printer *p, sorter *scores, uint64_t input_count, error *err) {
    const sort_record *record;
    while (sorter_next(scores, &record, err)) {
        if (!record)
            return print_skipped(p, input_count, err);
        float score;
        memcpy(&score, record->value.data, sizeof score);
        if (!print_skipped(p, record->key, err) || !scores_print(p, &score, 1, err))
            break;
    }
    return false;
}

bool scores_file_write(const char *path, sorter *scores, uint64_t input_count, error *err) {
    output_file file;
    bool ok =
        output_file_open(&file, path, DEFFILEMODE, COMPRESSION_NONE, err) &&
        print_all(&(score_printer){.file = file.stream, .name = path}, scores, input_count, err);
    return output_file_finish(&file, ok, err);
}
