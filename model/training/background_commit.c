#include "model/training/background_commit.h"

static void *write_commit(void *context) {
    background_commit *b = context;
    b->failed = !model_write_commit(b->model, &b->commit, &b->cause);
    model_commit_drop(&b->commit);
    return NULL;
}

bool background_commit_start(background_commit *b, model *m, model_commit commit, error *err) {
    *b = (background_commit){.model = m, .commit = commit};
    if (thread_start(&b->writer, "clickd-commit", write_commit, b, err))
        return true;
    write_commit(b);
    return background_commit_wait(b, err);
}

bool background_commit_wait(background_commit *b, error *err) {
    thread_join(&b->writer);
    if (b->failed)
        *err = b->cause;
    return !b->failed;
}
