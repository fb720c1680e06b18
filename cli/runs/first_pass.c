#include "cli/runs/first_pass.h"

#include "base/hash.h"
#include "base/sort/sorter.h"
#include "cli/common/output_file.h"
#include "cli/offline/scores.h"
#include "model/checkpoint/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SCORES_IN_MEMORY = 1 << 16 };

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

/* Writes a line for each data row, from scores keyed by their rows' places. A bad row gets nan. */
static bool scores_file_write(const char *path, sorter *scores, uint64_t input_count, error *err) {
    output_file file;
    bool ok =
        output_file_open(&file, path, DEFFILEMODE, COMPRESSION_NONE, err) &&
        print_all(&(score_printer){.file = file.stream, .name = path}, scores, input_count, err);
    return output_file_finish(&file, ok, err);
}

bool first_pass_open(first_pass *p, const char *scores_path, bool keeps_scores, error *err) {
    *p = (first_pass){.scores_path = scores_path, .keeps_scores = keeps_scores};
    p->by_origin = scores_path ? sorter_create(SCORES_IN_MEMORY, sizeof(float), err) : NULL;
    return !scores_path || p->by_origin;
}

void first_pass_close(first_pass *p) {
    if (p->has_saved_file)
        close(p->saved_file);
    quality_meter_free(&p->meter);
    feature_order_free(&p->sorting);
    sorter_destroy(p->by_origin);
    spool_free(&p->kept);
    free(p->replayed.items);
    *p = (first_pass){0};
}

bool first_pass_add(first_pass *p, const placed_batch *b, const float *scores, error *err) {
    size_t bytes = b->examples.count * sizeof *scores;
    for (uint32_t i = 0; p->by_origin && i < b->examples.count; i++) {
        sort_record record = {b->origins.items[i], {(const char *)&scores[i], sizeof *scores}};
        if (!sorter_add(p->by_origin, record, err))
            return false;
    }
    label_order_add(&p->order, &b->examples);
    p->hash = hash_at(p->hash, hash_bytes(scores, bytes));
    return feature_order_add(&p->sorting, &b->examples, err) &&
           quality_meter_add(&p->meter, &b->examples, scores, err) &&
           (!p->keeps_scores || spool_append(&p->kept, scores, bytes, err));
}

static bool are_probabilities(const float *scores, size_t count, error *err) {
    for (size_t i = 0; i < count; i++)
        if (!(scores[i] >= 0 && scores[i] <= 1))
            return fail(err, ERROR_INVALID, "it is damaged");
    return true;
}

bool first_pass_replay(first_pass *p, const placed_batch *b, const char *checkpoint, error *err) {
    path_buffer path;
    uint64_t size;
    size_t count = b->examples.count;
    if (!path_format(&path, err, "%s/" RUN_SCORES_FILE, checkpoint) ||
        !(p->has_saved_file || file_open(path.text, &p->saved_file, &size, err)))
        return false;
    p->has_saved_file = true;
    if (!array_reserve(&p->replayed, count, err) ||
        !file_read_at(p->saved_file, p->replayed.items, count * sizeof(float), p->kept.size, err) ||
        !are_probabilities(p->replayed.items, count, err))
        return fail_at(err, "%s", path.text);
    return first_pass_add(p, b, p->replayed.items, err);
}

static bool write_kept(first_pass *p, int file, uint64_t from, error *err) {
    char block[1 << 16];
    for (uint64_t at = from; at < p->kept.size; at += sizeof block) {
        size_t size = size_min(sizeof block, p->kept.size - at);
        if (!spool_read(&p->kept, block, size, at, err) ||
            !file_write_at(file, block, size, at, err))
            return false;
    }
    return fsync(file) == 0 || fail_errno(err, "cannot sync");
}

/* The two checkpoints share the file where they can, so frequent saves stay cheap. That does the
 * older no harm: it reads only as many scores as it has examples. */
bool first_pass_save(first_pass *p, const char *folder, const char *previous,
                     uint64_t previous_count, error *err) {
    path_buffer old, path;
    if (!path_format(&old, err, "%s/" RUN_SCORES_FILE, previous) ||
        !path_format(&path, err, "%s/" RUN_SCORES_FILE, folder))
        return false;
    bool is_shared =
        previous_count > 0 && access(old.text, W_OK) == 0 && link(old.text, path.text) == 0;
    int file = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0)
        return fail_errno(err, RUN_SCORES_FILE);
    bool ok = write_kept(p, file, is_shared ? previous_count * sizeof(float) : 0, err);
    close(file);
    return ok || fail_at(err, RUN_SCORES_FILE);
}

bool first_pass_has_examples(const first_pass *p) {
    return p->order.examples[0] + p->order.examples[1] > 0;
}

json_t *first_pass_finish(first_pass *p, uint64_t input_count, error *err) {
    quality measured;
    bool ok =
        quality_meter_read(&p->meter, &measured, err) &&
        (!p->scores_path || scores_file_write(p->scores_path, p->by_origin, input_count, err));
    return ok ? quality_to_json(measured) : NULL;
}
