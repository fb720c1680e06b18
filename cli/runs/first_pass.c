#include "cli/runs/first_pass.h"

#include "base/hash.h"
#include "model/checkpoint/draft.h"

#include <fcntl.h>
#include <unistd.h>

enum { SCORES_IN_MEMORY = 1 << 16 };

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
