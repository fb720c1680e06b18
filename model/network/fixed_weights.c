#include "model/network/fixed_weights.h"

bool fixed_weights_init(fixed_weights *f, dense_pool *pool, stream *s, error *err) {
    f->set = dense_pool_take(pool, err);
    if (!f->set)
        return false;
    pthread_mutex_init(&f->lock, NULL);
    dense_weights_pack(f->set, s);
    return true;
}

void fixed_weights_free(fixed_weights *f) {
    if (f->set)
        pthread_mutex_destroy(&f->lock);
    dense_weights_unpin(f->set);
}

bool fixed_weights_catch_up(fixed_weights *f, const dense_weights *served, stream *s, error *err) {
    if (f->serial == served->serial)
        return true;
    bool ok = true;
    pthread_mutex_lock(&f->lock);
    if (f->serial != served->serial) {
        dense_weights_copy(f->set, served, s);
        ok = s->backend->synchronize(s, err);
    }
    if (ok)
        f->serial = served->serial;
    pthread_mutex_unlock(&f->lock);
    return ok;
}
