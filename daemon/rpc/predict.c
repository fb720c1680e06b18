/* Predict. Requests are scored in groups: a CPU worker's group is its own request, and the GPU
 * dispatcher's is all that were waiting. */
#include "daemon/rpc/services.h"

#include "base/log.h"
#include "base/stop_signal.h"
#include "model/features/wire_columns.h"

/* A group is closed once it has this many rows or ids. */
enum { GROUP_ROWS = 16384, GROUP_IDS = 1 << 20 };

typedef struct prediction {
    work_item item;
    rpc_call *call; /* the prediction lives in its memory, so it ends with the call */
    columns input;
    uint32_t first_row; /* within the group */
} prediction;

static prediction *next_of(const prediction *p) {
    return (prediction *)p->item.next;
}

static void reply(service *s, const version *v, lane *own, const prediction *p, scoring result) {
    Clickd__V1__PredictResponse response = CLICKD__V1__PREDICT_RESPONSE__INIT;
    response.version = (char *)v->record.name;
    response.step = result.step;
    response.n_scores = p->input.rows;
    if (p->input.rows > 0) {
        response.scores = (float *)result.scores + p->first_row;
        response.unknown_ids =
            scorer_unknown_ids(own->scorer, &own->examples, p->first_row, p->input.rows);
    }
    error err;
    if (!scores_are_finite(response.scores, p->input.rows, &err)) {
        rpc_fail(p->call, &err);
        return;
    }
    traffic_count_scores(s->traffic, p->input.rows, response.unknown_ids);
    rpc_reply(p->call, &response.base);
}

/* Moves requests from `*waiting` into the lane's batch, and returns them. Bad ones end here. */
static prediction *encode_group(lane *own, prediction **waiting) {
    work_item group = {0}, *last = &group;
    own->examples.rows = 0;
    while (*waiting && own->examples.rows < GROUP_ROWS &&
           batch_id_count(&own->examples) < GROUP_IDS) {
        prediction *p = *waiting;
        *waiting = next_of(p);
        p->first_row = own->examples.rows;
        error err;
        bool alone = p->first_row == 0 && !*waiting;
        if ((alone ? encoder_take_request : encoder_append)(own->encoder, &p->input, &own->examples,
                                                            &err))
            last = last->next = &p->item;
        else
            rpc_fail(p->call, &err);
    }
    last->next = NULL;
    return (prediction *)group.next;
}

/* A daemon that can score nothing must not look healthy, and only a new process resets a GPU. */
static void give_up_on_device(service *s, const error *cause) {
    if (atomic_exchange(&s->device_failed, true))
        return;
    log_warning("the device has failed: %s", cause->message);
    stop_signal_request();
}

static void score_group(service *s, unsigned lane_number, prediction **waiting) {
    version *v = serving_acquire(&s->serving);
    lane *own = &v->lanes[lane_number];
    prediction *group = encode_group(own, waiting);
    scoring result = {0};
    error err;
    bool ok = true;
    if (own->examples.rows > 0) {
        ok = scorer_score(own->scorer, &own->examples, &result, &err);
        traffic_count_group(s->traffic);
        if (!ok && scorer_is_broken(own->scorer))
            give_up_on_device(s, &err);
    } else if (group) {
        result.step = learning_report(v->learning).learned.step;
    }
    for (prediction *p = group, *next; p; p = next) {
        next = next_of(p);
        if (ok)
            reply(s, v, own, p, result);
        else
            rpc_fail(p->call, &err);
    }
    if (ok && own->examples.rows > 0)
        scorer_offer(own->scorer);
    serving_release(&s->serving, v);
}

void predict_dispatch(void *context, work_item *items) {
    for (prediction *waiting = (prediction *)items; waiting;)
        score_group(context, LANE_DISPATCHER, &waiting);
}

static bool start(service *s, rpc_call *call, const Clickd__V1__PredictRequest *request,
                  error *err) {
    arena *memory = rpc_call_memory(call);
    prediction *p = arena_allocate(memory, 1, sizeof *p, err);
    if (!p || !service_check_model(s, request->model, err) ||
        !columns_from_request(request, memory, &p->input, err))
        return false;
    p->call = call;
    p->item.cost = rpc_call_bytes(call).size + sizeof(float) * request->rows;
    if (s->dispatcher)
        return work_queue_push(s->dispatcher, &p->item, err);
    score_group(s, LANE_FIRST_WORKER + rpc_call_worker(call), &p);
    return true;
}

void handle_predict(void *context, rpc_call *call, const ProtobufCMessage *request) {
    error err;
    if (!start(context, call, (const Clickd__V1__PredictRequest *)request, &err))
        rpc_fail(call, &err);
}
