#include "model/training/expiry.h"

#include <assert.h>

/* One pause ages the rows by at most this share of the period. */
enum { PAUSES_PER_PERIOD = 8 };

/* After a pause that exceeds both this and the period, all rows start a new period. A shorter
 * pause may come every day, and then no row would ever expire. */
enum { LONG_PAUSE_SECONDS = 2 * 24 * 3600 };

/* How many rows a step sweeps. Those for each new row let the sweep keep up with any rate of new
 * ids, and the laps make it go on when none come. */
enum { ROWS_PER_STEP = 32, ROWS_PER_NEW_ROW = 4, LAPS_PER_PERIOD = 4, MOST_FOR_LAPS = 1 << 14 };

static uint64_t period_of(uint64_t expire_after) {
    return divide_up(expire_after, 1000);
}

static expiry_state moved_forward(expiry_state e, uint32_t time, uint64_t period) {
    assert(time >= e.latest);
    uint64_t pause = time - e.latest;
    e.now = size_min(e.now + size_min(pause, divide_up(period, PAUSES_PER_PERIOD)), UINT32_MAX);
    if (pause > size_max(period, LONG_PAUSE_SECONDS))
        e.since = e.now;
    e.latest = time;
    e.behind = 0;
    return e;
}

/* Steps of early and late times may take turns, and each turn must not count as time. So the clock
 * stands, until a whole period of early times shows that theirs was set back. */
static expiry_state held_back(expiry_state e, uint32_t time, uint64_t period) {
    if (e.behind == 0 || time < e.behind) {
        e.behind = time;
    } else if (time - e.behind > period) {
        e.latest = time;
        e.behind = 0;
    }
    return e;
}

expiry_state expiry_advanced(expiry_state e, uint32_t time, uint64_t expire_after) {
    uint64_t period = period_of(expire_after);
    if (time == 0 || period == 0)
        return (expiry_state){0};
    if (e.now == 0)
        return (expiry_state){.now = time, .since = time, .latest = time};
    return time >= e.latest ? moved_forward(e, time, period) : held_back(e, time, period);
}

/* A stamp from the future is from before expiry started, by a clock that was wrong. */
static bool is_idle(const expiry_state *e, row_facts facts, uint64_t period) {
    uint64_t stamp = facts.trained_at > e->now ? 0 : facts.trained_at;
    return e->now - size_max(stamp, e->since) > period;
}

static size_t stretch_length(const sweep *s, const expiry_state *e) {
    const progress *p = s->before;
    uint64_t passed = p->expiry.now > 0 ? e->now - p->expiry.now : 0;
    double for_laps =
        (double)p->rows * (double)(LAPS_PER_PERIOD * passed) / (double)period_of(s->expire_after);
    return size_min(p->rows, ROWS_PER_STEP + (size_t)ROWS_PER_NEW_ROW * s->new_rows +
                                 (size_t)fmin(for_laps, MOST_FOR_LAPS));
}

/* Past the last row, the stretch goes on with the first. */
static bool list_stretch(const sweep *s, const expiry_state *e, sweep_memory *memory, error *err) {
    size_t length = stretch_length(s, e), to_end = 0, from_start = 0;
    bool ok =
        array_reserve(&memory->stretch, length, err) &&
        row_tiers_list(s->tiers, (row_key){e->id, (uint32_t)e->table}, memory->stretch.items,
                       length, &to_end, err) &&
        (to_end == length || row_tiers_list(s->tiers, (row_key){0}, memory->stretch.items + to_end,
                                            length - to_end, &from_start, err));
    memory->stretch.count = to_end + from_start;
    return ok;
}

bool expiry_sweep(const sweep *s, expiry_state *e, sweep_memory *memory, error *err) {
    memory->idle.count = 0;
    if (e->now == 0)
        return true;
    if (!list_stretch(s, e, memory, err) || !batch_index_make_searchable(s->trained, err) ||
        !array_reserve(&memory->idle, memory->stretch.count, err))
        return false;
    uint64_t period = period_of(s->expire_after);
    for (size_t i = 0; i < memory->stretch.count; i++) {
        listed_row row = memory->stretch.items[i];
        if (is_idle(e, row.facts, period) && !batch_index_has(s->trained, row.key))
            memory->idle.items[memory->idle.count++] = row.key;
        row_key next = row_key_next(row.key);
        e->table = next.table;
        e->id = next.id;
    }
    return true;
}

void sweep_memory_free(sweep_memory *memory) {
    free(memory->stretch.items);
    free(memory->idle.items);
}
