#include "daemon/journal/event.h"

#include "base/hash.h"
#include "model/features/json_event.h"
#include "protos/message.h"

enum { LARGEST_DECODED_EVENT = 256 << 20 };
static_assert(MOST_MESSAGE_EXAMPLES <= 1 << 16, "an example_place has 16 bits for the offset");

arena event_arena(void) {
    return (arena){.limit = LARGEST_DECODED_EVENT};
}

/* Unlabelled examples would be encoded as a request is, with the values of `serve_as`. */
static bool label_as_unclicked(columns *examples, arena *memory, error *err) {
    column *labels = arena_allocate(memory, 1, sizeof *labels, err);
    float *zeros = arena_allocate(memory, examples->count, sizeof *zeros, err);
    if (!labels || !zeros)
        return false;
    *labels = (column){.kind = VALUES_NUMBERS, .numbers = zeros, .count = examples->count};
    examples->labels = labels;
    return true;
}

static bool hash_ids(const ProtobufCBinaryData *ids, size_t count, const char *field,
                     uint64_t *hashes, error *err) {
    for (size_t i = 0; i < count; i++) {
        if (ids[i].len == 0)
            return fail(err, ERROR_INVALID, "%s: id %zu is empty", field, i);
        hashes[i] = hash_bytes(ids[i].data, ids[i].len);
    }
    return true;
}

static bool check_join_fields(const Clickd__V1__Feedback *m, error *err) {
    if (m->n_click_ids > MOST_MESSAGE_EXAMPLES)
        return fail(err, ERROR_INVALID, "there are %zu click_ids; a message may have at most %d",
                    m->n_click_ids, MOST_MESSAGE_EXAMPLES);
    if (m->n_impression_ids == 0)
        return true;
    if (m->n_labels > 0)
        return fail(err, ERROR_INVALID, "give labels or impression_ids, not both");
    return m->n_impression_ids == m->rows ||
           fail(err, ERROR_INVALID, "there are %zu impression_ids for %u rows", m->n_impression_ids,
                m->rows);
}

/* A sender may set `rows` to the number of its clicks, as long as it sends no features. */
static bool has_only_clicks(const Clickd__V1__Feedback *m) {
    return m->n_click_ids > 0 && m->n_labels == 0 && m->n_impression_ids == 0 &&
           m->n_candidates == 0 && (m->rows == 0 || m->rows == m->n_click_ids);
}

bool event_from_message(const Clickd__V1__Feedback *m, arena *memory, feedback_event *event,
                        error *err) {
    if (!check_join_fields(m, err))
        return false;
    size_t shown = m->n_impression_ids;
    uint64_t *hashes = arena_allocate(memory, shown + m->n_click_ids, sizeof *hashes, err);
    *event = (feedback_event){.ids = {(uint32_t)shown, (uint32_t)m->n_click_ids, .hashes = hashes},
                              .batch_id = {(const char *)m->batch_id.data, m->batch_id.len},
                              .model = m->model,
                              .weights_are_final = m->weights_are_final};
    if (!hashes || !hash_ids(m->impression_ids, shown, "impression_ids", hashes, err) ||
        !hash_ids(m->click_ids, m->n_click_ids, "click_ids", hashes + shown, err))
        return false;
    return has_only_clicks(m) ||
           (columns_from_feedback(m, memory, &event->examples, err) &&
            (shown == 0 || label_as_unclicked(&event->examples, memory, err)));
}

static bool decode_json(span text, arena *memory, feedback_event *event, error *err) {
    json_event parsed;
    uint64_t *hashes = arena_allocate(memory, 2, sizeof *hashes, err);
    if (!hashes || !json_event_parse(text, memory, &parsed, err))
        return false;
    bool shown = parsed.impression.size > 0, clicked = parsed.click.size > 0;
    *event = (feedback_event){parsed.examples,
                              {shown, clicked, .hashes = hashes},
                              parsed.batch_id,
                              "",
                              parsed.weight_is_final};
    if (shown)
        hashes[0] = hash_bytes(parsed.impression.data, parsed.impression.size);
    if (clicked)
        hashes[shown] = hash_bytes(parsed.click.data, parsed.click.size);
    if (parsed.examples.labels)
        return !(shown || clicked) || fail(err, ERROR_INVALID, "give \"label\" or \"%s\", not both",
                                           shown ? "impression" : "click");
    if (shown && clicked && hashes[0] != hashes[1])
        return fail(err, ERROR_INVALID,
                    "\"click\" is the id of the impression that was clicked; send another's alone");
    if (shown)
        return label_as_unclicked(&event->examples, memory, err);
    event->examples = (columns){0};
    if (!clicked && (parsed.impression.data || parsed.click.data))
        return fail(err, ERROR_INVALID, "%s: the id is empty",
                    parsed.click.data ? "click" : "impression");
    return clicked || fail(err, ERROR_INVALID, "the label is missing");
}

bool event_decode(record_kind kind, span payload, arena *memory, feedback_event *event,
                  error *err) {
    if (payload.size > LARGEST_EVENT)
        return fail(err, ERROR_INVALID, "the event has %zu bytes; the limit is %d", payload.size,
                    LARGEST_EVENT);
    if (kind == RECORD_DAMAGED)
        return fail(err, ERROR_INVALID, "it is damaged");
    if (kind == RECORD_JSON)
        return decode_json(payload, memory, event, err);
    const ProtobufCMessage *message =
        message_unpack(&clickd__v1__feedback__descriptor, payload, memory, err);
    return message && event_from_message((const Clickd__V1__Feedback *)message, memory, event, err);
}
