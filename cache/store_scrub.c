/* The scrub goes by the runs' numbers, which only rise. So rows that a merge moves meanwhile are
 * met in their new run. */
#include "cache/store_view.h"

enum { BYTES_AT_ONCE = 1 << 20 };

/* Opening a view verifies the list of segments. */
static bool scrub_blobs(const row_store *store, error *err) {
    store_view *view = store_view_open(store, err);
    bool ok = view && row_store_verify_blobs(store, &view->reading, err);
    store_view_release(view);
    return ok;
}

/* Moves on to the next run that still exists, and returns it; NULL after the last. */
static const viewed_run *find_run(const store_view *view, scrub_place *place) {
    const stored_run *runs = view->list.runs, *next = NULL;
    for (const stored_run *run = runs; run < runs + view->list.count; run++)
        if (run->number >= place->run && (!next || run->number < next->number))
            next = run;
    if (next && next->number > place->run)
        *place = (scrub_place){true, .run = next->number};
    return next ? &view->runs[next - runs] : NULL;
}

static bool scrub_segments(const store_view *view, const viewed_run *run, scrub_place *place,
                           error *err) {
    size_t number = viewed_run_segment_from(run, place->from);
    for (size_t bytes = 0; number < run->segments.count && bytes < BYTES_AT_ONCE; number++) {
        const segment *s = &run->segments.items[number];
        while (number >= run->first_of[place->from.table + 1])
            place->from.table++;
        segment_read_ahead(s);
        if (!segment_is_sound(s, &view->store->form, place->from.table))
            return store_view_fail_damaged(view, place->from.table, err);
        place->from = row_key_next((row_key){run->last_ids.items[number], place->from.table});
        bytes += s->size;
    }
    if (number == run->segments.count)
        *place = (scrub_place){true, .run = place->run + 1};
    return true;
}

bool row_store_scrub(row_store *store, scrub_place *place, bool *ended, error *err) {
    *ended = false;
    if (!place->has_read_blobs) {
        place->has_read_blobs = true;
        return scrub_blobs(store, err);
    }
    store_view *view = store_view_share(store);
    if (!view && store_view_renew(store, err))
        view = store_view_share(store);
    if (!view)
        return false;
    const viewed_run *run = find_run(view, place);
    *ended = !run;
    bool ok = !run || scrub_segments(view, run, place, err);
    store_view_release(view);
    return ok;
}
