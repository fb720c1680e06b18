/* An id is open for one window from when it came, and remembered for one more, so that a repeat or
 * a late click is known for what it is:
 *
 *     ... forgotten | remembered | open | <- new ids
 *
 * Join entries never change, so undoing a change is dropping the newest and restoring the state. */
#include "daemon/journal/join.h"

#include "daemon/journal/click_watch.h"
#include "daemon/journal/internal.h"
#include "daemon/journal/join_pieces.h"

#define STATE_KEY span_of("join")

enum { MOST_LABELS_IN_A_RECORD = 4096, MOST_CLOSED_AT_ONCE = 1 << 18 };

/* A click's key is that of its impression with these bits flipped. */
#define CLICK_BITS 0x9e3779b97f4a7c15ULL

/* Stored as it is. The first four are numbers of join entries, and rise in this order. */
typedef struct {
    uint64_t stored_from, remembered_from, open_from, end;
    join_counts counts;
    uint64_t clock;
    click_watch watch;
} join_state;
static_assert(sizeof(join_state) == 152, "it is stored");

struct join {
    const feedback_settings *settings;
    join_queue seen;
    join_state state; /* with the change in progress */
    ARRAY(uint64_t) labels;
    bool clicks_are_odd;
    pthread_mutex_t lock; /* guards `stored` */
    join_state stored;
};

static bool get_state(journal *j, transaction *t, join_state *state, error *err) {
    span stored;
    *state = (join_state){0};
    if (!tallied_get(j, t, TABLE_STATE, STATE_KEY, &stored, err))
        return false;
    if (stored.data)
        memcpy(state, stored.data, size_min(stored.size, sizeof *state));
    return true;
}

bool join_find_stored(journal *source, transaction *t, uint64_t *first, uint64_t *end, error *err) {
    join_state state;
    bool ok = get_state(source, t, &state, err);
    *first = state.stored_from;
    *end = state.end;
    return ok;
}

static bool load_entries(journal *j, transaction *t, const join_state *state, join_queue *seen,
                         error *err) {
    seen->first = seen->end = state->remembered_from;
    for (uint64_t number = state->stored_from; number < state->end;) {
        span piece;
        if (!join_piece_get(j, t, number, &piece, err))
            return false;
        for (join_entry e; span_take(&piece, &e, sizeof e);)
            if (number++ >= seen->first && !join_queue_add(seen, e, err))
                return false;
    }
    return seen->end == state->end || journal_refuse_table(j, TABLE_PIECES, err);
}

static bool load_state(journal *j, join_state *state, join_queue *seen, error *err) {
    transaction t = {0};
    bool ok = transaction_read(&t, j->db, err) && get_state(j, &t, state, err) &&
              load_entries(j, &t, state, seen, err);
    transaction_end(&t);
    return ok;
}

/* Brings the file from `before` to `state`, whose `stored_from` it moves. Time alone is not worth a
 * sync: a restart that sets the clock back only lengthens windows. */
static bool save_state(journal_change *c, const join_state *before, join_state *state,
                       const join_queue *seen, error *err) {
    if (memcmp(before, state, offsetof(join_state, clock)) == 0)
        return true;
    return (state->end == before->end || join_piece_add(c, seen, before->end, err)) &&
           join_pieces_drop(c, &state->stored_from, state->remembered_from, err) &&
           tallied_put(c, TABLE_STATE, STATE_KEY, (span){(char *)state, sizeof *state}, err);
}

join *join_open(journal *source, const feedback_settings *settings, error *err) {
    join *j = memory_zeroed(1, sizeof *j, err);
    if (!j)
        return NULL;
    j->settings = settings;
    pthread_mutex_init(&j->lock, NULL);
    if (!load_state(source, &j->state, &j->seen, err)) {
        join_close(j);
        return NULL;
    }
    j->stored = j->state;
    return j;
}

void join_close(join *j) {
    if (!j)
        return;
    join_queue_free(&j->seen);
    free(j->labels.items);
    pthread_mutex_destroy(&j->lock);
    free(j);
}

join_counts join_report(join *j) {
    pthread_mutex_lock(&j->lock);
    join_counts counts = j->stored.counts;
    pthread_mutex_unlock(&j->lock);
    return counts;
}

uint64_t join_stored_clock(const join *j) {
    return j->stored.clock;
}

static bool give_label(join *j, example_place place, bool clicked, error *err) {
    if (!array_reserve(&j->labels, j->labels.count + 1, err))
        return false;
    j->labels.items[j->labels.count++] =
        joined_label_word((joined_label){place, clicked, .suspect = j->clicks_are_odd});
    return true;
}

static bool note(join *j, uint64_t key, example_place place, unsigned how, error *err) {
    assert(join_queue_find(&j->seen, key) == NOT_SEEN);
    assert(how < 16);
    return join_queue_add(&j->seen, (join_entry){key, j->state.clock, place << 4 | how}, err);
}

/* NULL unless the key was seen, and no earlier than the join entry numbered `from`. */
static const join_entry *find_from(const join *j, uint64_t key, uint64_t from) {
    uint64_t number = join_queue_find(&j->seen, key);
    return number != NOT_SEEN && number >= from ? join_queue_at(&j->seen, number) : NULL;
}

static void count_joined(join *j) {
    j->state.counts.clicks_joined++;
    click_watch_count(&j->state.watch, 0, 1);
}

static bool take_impression(join *j, uint64_t key, example_place place, error *err) {
    join_counts *counts = &j->state.counts;
    if (find_from(j, key, 0)) {
        counts->impressions_repeated++;
        return true;
    }
    const join_entry *click = find_from(j, key ^ CLICK_BITS, j->state.open_from);
    bool clicked = click && join_entry_how(click) == SEEN_CLICK_FIRST;
    counts->impressions_waiting++;
    click_watch_count(&j->state.watch, 1, 0);
    if (clicked) {
        counts->clicks_waiting--;
        counts->clicks_early++;
        count_joined(j);
    }
    return note(j, key, place, clicked ? SEEN_AFTER_ITS_CLICK : SEEN_IMPRESSION, err);
}

/* An early click leaves the queue before its impression does, so the impression tells of it. */
static bool take_click(join *j, uint64_t key, example_place place, error *err) {
    join_counts *counts = &j->state.counts;
    const join_entry *shown = find_from(j, key, 0);
    if (find_from(j, key ^ CLICK_BITS, 0) ||
        (shown && join_entry_how(shown) & SEEN_AFTER_ITS_CLICK)) {
        counts->clicks_repeated++;
        return true;
    }
    if (!find_from(j, key, j->state.open_from)) {
        ++*(shown ? &counts->clicks_late : &counts->clicks_waiting);
        return note(j, key ^ CLICK_BITS, place, shown ? SEEN_CLICK_LATE : SEEN_CLICK_FIRST, err);
    }
    count_joined(j);
    return note(j, key ^ CLICK_BITS, place, SEEN_CLICK_JOINED, err);
}

static bool take_record(join *j, const journal_record *r, error *err) {
    assert(r->ids.labelled <= r->ids.impressions);
    const uint64_t *hash = r->ids.hashes;
    for (uint32_t i = 0; i < r->ids.impressions; i++, hash++)
        if (i >= r->ids.labelled && !take_impression(j, *hash, place_of(r->number, i), err))
            return false;
    for (uint32_t i = 0; i < r->ids.clicks; i++)
        if (!take_click(j, *hash++, place_of(r->number, 0), err))
            return false;
    return true;
}

static bool take_batches(join *j, const journal_batch *batch, error *err) {
    for (; batch; batch = (const journal_batch *)batch->item.next)
        for (size_t i = 0; !batch->refused && i < batch->count; i++)
            if (!batch->records[i].duplicate && !take_record(j, &batch->records[i], err))
                return false;
    return true;
}

static bool close_oldest(join *j, bool due, error *err) {
    assert(j->state.open_from < j->state.end);
    join_counts *counts = &j->state.counts;
    const join_entry *oldest = join_queue_at(&j->seen, j->state.open_from++);
    const join_entry *partner = find_from(j, oldest->key ^ CLICK_BITS, j->state.open_from);
    unsigned how = join_entry_how(oldest);
    if (how == SEEN_CLICK_FIRST && !partner) {
        counts->clicks_waiting--;
        counts->clicks_orphaned++;
    }
    if (how >= SEEN_CLICK_JOINED)
        return true;
    counts->impressions_waiting--;
    counts->impressions_labelled++;
    counts->impressions_cut_short += !due;
    return give_label(j, join_entry_place(oldest), how & SEEN_AFTER_ITS_CLICK || partner, err);
}

static bool is_due(const join *j, uint64_t number, unsigned windows, uint64_t watermark) {
    return join_queue_at(&j->seen, number)->clock + windows * j->settings->join_window <= watermark;
}

static bool close_windows(join *j, join_times times, error *err) {
    join_state *s = &j->state;
    uint64_t forced = s->open_from + (times.make_room ? divide_up(s->end - s->open_from, 4) : 0);
    uint64_t limit = size_min(s->end, size_max(forced, s->open_from + MOST_CLOSED_AT_ONCE));
    while (s->open_from < limit) {
        bool due = is_due(j, s->open_from, 1, times.watermark);
        if (!due && s->open_from >= forced)
            break;
        if (!close_oldest(j, due, err))
            return false;
    }
    /* In a journal that keeps filling up, the watermark never moves. */
    uint64_t reached = times.make_room ? times.now : times.watermark;
    while (s->remembered_from < s->open_from && is_due(j, s->remembered_from, 2, reached))
        s->remembered_from++;
    return true;
}

static bool record_labels(const join *j, journal_change *c, error *err) {
    for (size_t done = 0; done < j->labels.count; done += MOST_LABELS_IN_A_RECORD) {
        size_t count = size_min(j->labels.count - done, MOST_LABELS_IN_A_RECORD);
        journal_record record = {
            .kind = RECORD_LABELS,
            .examples = (uint32_t)count,
            .payload = {(const char *)(j->labels.items + done), count * sizeof *j->labels.items}};
        if (!journal_add(c, &record, err))
            return false;
    }
    return true;
}

/* The oldest open id may be a click from before any open impression, whose record is trimmed. */
static uint64_t oldest_open_record(const join *j, uint64_t so_far) {
    if (j->state.counts.impressions_waiting == 0)
        return NO_RECORD;
    const join_entry *oldest = join_queue_at(&j->seen, j->state.open_from);
    return size_max(so_far, place_record(join_entry_place(oldest)));
}

bool join_advance(join *j, journal_change *c, const journal_batch *batches, join_times times,
                  error *err) {
    assert(times.now >= j->state.clock);
    assert(j->state.end == j->stored.end && j->seen.end == j->state.end);
    join_state *s = &j->state;
    j->labels.count = 0;
    click_watch_pass_time(&s->watch,
                          (double)(times.now - s->clock) / (double)j->settings->join_window);
    j->clicks_are_odd = click_watch_is_alarmed(&s->watch);
    s->clock = times.now;
    if (!take_batches(j, batches, err))
        return false;
    s->end = j->seen.end;
    if (!close_windows(j, times, err) || !record_labels(j, c, err))
        return false;
    c->summary.open_from = oldest_open_record(j, c->summary.open_from);
    return save_state(c, &j->stored, s, &j->seen, err);
}

void join_conclude(join *j, bool committed) {
    pthread_mutex_lock(&j->lock);
    j->state = j->stored = committed ? j->state : j->stored;
    pthread_mutex_unlock(&j->lock);
    join_queue_keep(&j->seen, j->state.remembered_from, j->state.end);
}
