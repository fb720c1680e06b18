/* The join against a plain model of docs/serving.md, under random traffic, outages, failed writes,
 * and restarts with another window. */
#include "daemon/journal/internal.h"
#include "tests/unit/daemon/join_rig.h"

enum { CHANGES = 1500, IDS_IN_USE = 120, IDS = CHANGES + IDS_IN_USE + 1 };

typedef enum { UNKNOWN, OPEN, REMEMBERED } stage;

typedef struct {
    stage impression, click;
    uint64_t shown_at, clicked_at;
    example_place place;
    bool clicked, click_waits;
} story;

typedef struct {
    const feedback_settings *settings;
    story ids[IDS];
    join_counts counts;
    uint64_t joined_labels[IDS];
    size_t joined_label_count;
} model;

static void join_click(model *m, story *s) {
    s->clicked = true;
    m->counts.clicks_joined++;
}

static void show(model *m, story *s, example_place place, uint64_t now) {
    if (s->impression != UNKNOWN) {
        m->counts.impressions_repeated++;
        return;
    }
    s->impression = OPEN;
    s->shown_at = now;
    s->place = place;
    s->clicked = false;
    m->counts.impressions_waiting++;
    if (!s->click_waits)
        return;
    s->click_waits = false;
    m->counts.clicks_waiting--;
    m->counts.clicks_early++;
    join_click(m, s);
}

static void click(model *m, story *s, uint64_t now) {
    if (s->click != UNKNOWN || (s->impression != UNKNOWN && s->clicked)) {
        m->counts.clicks_repeated++;
        return;
    }
    s->click = OPEN;
    s->clicked_at = now;
    s->click_waits = s->impression == UNKNOWN;
    m->counts.clicks_waiting += s->click_waits;
    m->counts.clicks_late += s->impression == REMEMBERED;
    if (s->impression == OPEN)
        join_click(m, s);
}

static void age(model *m, story *s, uint64_t watermark) {
    uint64_t window = m->settings->join_window;
    if (s->impression == OPEN && s->shown_at + window <= watermark) {
        s->impression = REMEMBERED;
        m->counts.impressions_waiting--;
        m->counts.impressions_labelled++;
        m->joined_labels[m->joined_label_count++] =
            joined_label_word((joined_label){s->place, .clicked = s->clicked});
    }
    if (s->click_waits && s->clicked_at + window <= watermark) {
        s->click_waits = false;
        m->counts.clicks_waiting--;
        m->counts.clicks_orphaned++;
    }
    s->impression = s->shown_at + 2 * window <= watermark ? UNKNOWN : s->impression;
    s->click = s->clicked_at + 2 * window <= watermark ? UNKNOWN : s->click;
}

static void advance(model *m, const event *e, uint64_t record, join_times times) {
    m->joined_label_count = 0;
    for (uint32_t i = 0; e->impressions[i]; i++)
        show(m, &m->ids[e->impressions[i]], place_of(record, i), times.now);
    for (const uint64_t *id = e->clicks; *id; id++)
        click(m, &m->ids[*id], times.now);
    for (size_t id = 0; id < IDS; id++)
        age(m, &m->ids[id], times.watermark);
}

static int by_value(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static void assert_agree(rig *r, model *m) {
    assert_counts(r, m->counts);
    assert_int_equal(r->joined_labels.count, m->joined_label_count);
    if (m->joined_label_count == 0)
        return;
    qsort(r->joined_labels.items, m->joined_label_count, sizeof(uint64_t), by_value);
    qsort(m->joined_labels, m->joined_label_count, sizeof(uint64_t), by_value);
    assert_memory_equal(r->joined_labels.items, m->joined_labels,
                        m->joined_label_count * sizeof(uint64_t));
}

static uint64_t draws;

static uint64_t below(uint64_t limit) {
    return hash_at(1, draws++) % limit;
}

static void draw_ids(uint64_t *ids, size_t count, uint64_t lowest) {
    for (size_t i = 0; i < count; i++)
        ids[i] = lowest + below(IDS_IN_USE);
    ids[count] = 0;
}

static void restart(rig *r) {
    r->settings.join_window = WINDOW / 2 + below(WINDOW);
    rig_reopen(r);
}

static void assert_nothing_is_left(rig *r) {
    journal_summary held = journal_summarize(r->journal);
    transaction t = {0};
    uint64_t pieces;
    assert_ok(transaction_read(&t, r->journal->db, &err));
    assert_ok(table_count(&t, r->journal->tables[TABLE_PIECES], &pieces, &err));
    transaction_end(&t);
    assert_true(pieces == 0 && held.bytes == 0 && held.open_from == NO_RECORD);
}

/* Some spans have only clicks, so that the journal is trimmed under those that wait. */
TEST(the_join_does_what_the_model_does) {
    static model m;
    static event e;
    rig r;
    rig_open(&r, state);
    m.settings = &r.settings;
    uint64_t now = 0;
    for (uint64_t change = 0; change < CHANGES; change++) {
        draw_ids(e.impressions, change % 150 < 40 ? 0 : below(5), 1 + change);
        draw_ids(e.clicks, below(3), 1 + change);
        now += below(12);
        join_times times = {now,
                            .watermark = change % 110 < 25 ? 0 : now - size_min(now, below(20))};
        if (below(20) == 0)
            rig_fail(&r, &e, times);
        advance(&m, &e, journal_summarize(r.journal).end, times);
        assert_ok(rig_try(&r, &e, times));
        if (below(30) == 0)
            restart(&r);
        assert_agree(&r, &m);
    }
    assert_true(m.counts.impressions_repeated && m.counts.clicks_repeated && m.counts.clicks_late &&
                m.counts.clicks_orphaned && m.counts.clicks_early);
    for (int i = 0; i < 2; i++)
        assert_ok(rig_try(&r, NULL, (join_times){now + 4 * WINDOW, .watermark = now + 4 * WINDOW}));
    assert_nothing_is_left(&r);
    rig_close(&r);
}

int main(void) {
    const struct CMUnitTest tests[] = {scratch_test(the_join_does_what_the_model_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
