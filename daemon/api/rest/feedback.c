/* POST /v1/feedback: one JSON event, an array of them, or one a line. They are taken all or none.
 */
#include "daemon/api/rest/routes.h"
#include "daemon/feedback/intake.h"
#include "daemon/journal/packing.h"
#include "model/features/json_scanner.h"

/* Lives in its call's memory. */
typedef struct {
    journal_batch batch;
    served_model *served;
    kept_examples kept;
    http_call *call;
    error rejection;
} delivery;

typedef struct {
    service *service;
    delivery *delivery;
    json_scanner in;
    arena scratch; /* for one event at a time */
} parser;

static void reply(journal_batch *appended, const error *failure) {
    delivery *d = (delivery *)appended;
    if (appended->rejected == 0 && !failure)
        intake_hand_over(d->served, &d->kept, appended);
    kept_examples_free(&d->kept);
    if (appended->rejected > 0 || failure) {
        http_fail(d->call, appended->rejected > 0 ? &d->rejection : failure);
        return;
    }
    json_int_t accepted = 0, duplicates = 0;
    for (size_t i = 0; i < appended->count; i++)
        *(appended->records[i].duplicate ? &duplicates : &accepted) +=
            journal_record_items(&appended->records[i]);
    http_reply_json(d->call, json_pack("{sI sI}", "accepted", accepted, "duplicates", duplicates));
}

static int compare_batch_ids(const void *a, const void *b) {
    const journal_record *first = *(const journal_record *const *)a,
                         *second = *(const journal_record *const *)b;
    span one = first->batch_id, other = second->batch_id;
    int order = one.size == other.size  ? memcmp(one.data, other.data, one.size)
                : one.size < other.size ? -1
                                        : 1;
    return order != 0 ? order : (first > second) - (first < second);
}

/* A sender who put one batch_id on every event of a body would lose all but the first. */
static bool check_batch_ids(const journal_batch *b, arena *memory, error *err) {
    const journal_record **named = arena_allocate(memory, b->count, sizeof *named, err);
    size_t count = 0;
    if (!named)
        return false;
    for (size_t i = 0; i < b->count; i++)
        if (b->records[i].batch_id.size > 0)
            named[count++] = &b->records[i];
    qsort((void *)named, count, sizeof *named, compare_batch_ids);
    for (size_t i = 1; i < count; i++)
        if (span_equal(named[i]->batch_id, named[i - 1]->batch_id) &&
            !span_equal(named[i]->payload, named[i - 1]->payload))
            return fail(err, ERROR_INVALID,
                        "event %td: event %td has the same batch_id, so this one would count as "
                        "its copy; give each event its own",
                        named[i] - b->records, named[i - 1] - b->records);
    return true;
}

static bool add_event(parser *p, span text, error *err) {
    journal_batch *b = &p->delivery->batch;
    if (b->count == MOST_MESSAGE_EXAMPLES)
        return fail(err, ERROR_INVALID, "a request may have at most %d events",
                    MOST_MESSAGE_EXAMPLES);
    b->records = arena_make_room(p->in.memory, b->records, b->count, sizeof *b->records, err);
    if (!b->records)
        return false;
    journal_record *r = &b->records[b->count];
    *r = (journal_record){.kind = RECORD_JSON, .payload = text};
    feedback_event event;
    arena_reset(&p->scratch);
    return event_decode(RECORD_JSON, text, &p->scratch, &event, err) &&
           intake_validate(&p->service->served, desk_of_http_call(p->service, p->delivery->call),
                           &event, r, &p->delivery->kept, err) &&
           intake_keep_ids(r, p->in.memory, err);
}

static bool read_event(void *context, error *err) {
    parser *p = context;
    json_scan_peek(&p->in);
    size_t start = p->in.at, *count = &p->delivery->batch.count;
    if (!json_scan_skip(&p->in, err))
        return fail_at(err, "event %zu: byte %zu", *count, p->in.at - start);
    if (!add_event(p, (span){p->in.text.data + start, p->in.at - start}, err))
        return fail_at(err, "event %zu", *count);
    ++*count;
    return true;
}

static bool read_events(parser *p, error *err) {
    if (json_scan_peek(&p->in) == '[')
        return json_scan_array(&p->in, read_event, p, err) &&
               (json_scan_peek(&p->in) == JSON_SCAN_END ||
                json_scan_refuse(&p->in, "nothing after the array", err));
    if (json_scan_peek(&p->in) != '{')
        return json_scan_refuse(&p->in, "a JSON event, or an array of them", err);
    while (json_scan_peek(&p->in) != JSON_SCAN_END)
        if (!read_event(p, err))
            return false;
    return true;
}

/* A rejection passes through the journal too, which keeps the count. */
void post_feedback(void *context, http_call *call) {
    service *s = context;
    arena *memory = http_call_memory(call);
    error err;
    delivery *d = arena_allocate(memory, 1, sizeof *d, &err);
    if (!d) {
        http_fail(call, &err);
        return;
    }
    d->call = call;
    d->served = &s->served;
    span text = without_byte_order_mark(http_call_body(call));
    parser p = {s, d, {.text = text, .memory = memory}, event_arena()};
    if (!read_events(&p, &d->rejection) || !check_batch_ids(&d->batch, memory, &d->rejection))
        d->batch = (journal_batch){.rejected = 1};
    arena_free(&p.scratch);
    d->batch.done = reply;
    if (!s->fleet.is_replica)
        packing_apply(&d->batch, memory);
    if (!intake_submit(&s->fleet, &d->batch, &err))
        reply(&d->batch, &err);
}
