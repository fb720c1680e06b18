/* The Admin service. Status is answered at once; the rest wait their turn on a thread. */
#include "daemon/api/rpc/handlers.h"

#include "base/clock.h"
#include "base/time_text.h"
#include "daemon/api/monitoring/status.h"
#include "daemon/feedback/forget.h"
#include "daemon/rollout/pausing.h"
#include "daemon/rollout/rollout.h"
#include "protos/clickd/v1/admin.pb-c.h"

/* Lives in its call's memory. */
typedef struct {
    control_job job;
    service *service;
    rpc_call *call;
    const ProtobufCMessage *request;
} command;

/* Sends the report and releases it. If the report is NULL, sends the failure in `err`. */
static void reply(rpc_call *call, json_t *report, error *err) {
    Clickd__V1__Report response = CLICKD__V1__REPORT__INIT;
    response.json = report ? json_text(report, false, rpc_call_memory(call), err) : NULL;
    json_decref(report);
    if (response.json)
        rpc_reply(call, &response.base);
    else
        rpc_fail(call, err);
}

static bool check_path(const char *path, error *err) {
    return path[0] == '/' || fail(err, ERROR_INVALID, "the path must be absolute");
}

/* An empty text leaves the time as it is. The slack is for a time taken on another machine. */
static bool parse_time(const char *text, const char *name, uint64_t *time, error *err) {
    enum { SLACK_MS = 60000 };
    uint64_t now = clock_wall_ms();
    if (!text[0])
        return true;
    if (!time_parse(text, now, time, err))
        return fail_at(err, "%s", name);
    return *time <= now + SLACK_MS ||
           fail(err, ERROR_INVALID, "%s: that is in the future; the daemon's clock says %s", name,
                time_format(now).text);
}

static bool parse_catch_up(const Clickd__V1__LoadRequest *request, load_options *o, error *err) {
    bool never = strcmp(request->since, SINCE_NEVER) == 0;
    o->catch_up = never ? CATCH_UP_NEVER : request->catch_up ? CATCH_UP_ALWAYS : CATCH_UP_AUTO;
    o->has_since = request->since[0] && !never;
    return never || parse_time(request->since, "since", &o->since, err);
}

static json_t *load(service *s, const Clickd__V1__LoadRequest *request, arena *memory, error *err) {
    config_node changes = {.kind = NODE_MAP, .place = "--set"};
    const field *table = model_settings_fields;
    for (size_t i = 0; i < request->n_set; i++)
        if (!config_assign(&changes, request->set[i], memory, err))
            return NULL;
    if (!check_path(request->path, err) || !config_check_keys(&changes, &table, 1, err))
        return NULL;
    load_options options = {&changes, .force = request->force};
    return parse_catch_up(request, &options, err)
               ? rollout_load(&s->control, request->path, &options, err)
               : NULL;
}

static json_t *resume(service *s, const Clickd__V1__ResumeRequest *request, error *err) {
    uint64_t since = 0, until = UINT64_MAX;
    if (!parse_time(request->since, "since", &since, err) ||
        !parse_time(request->until, "until", &until, err))
        return NULL;
    if (request->skip)
        return pausing_skip(&s->served, request->since[0] ? &since : NULL, until, err);
    if (!request->since[0] && !request->until[0])
        return pausing_resume(&s->served, err);
    error_set(err, ERROR_INVALID, "%s goes with skip", request->until[0] ? "until" : "since");
    return NULL;
}

static json_t *run(service *s, const command *c, error *err) {
    const ProtobufCMessageDescriptor *type = c->request->descriptor;
    if (type == &clickd__v1__save_request__descriptor) {
        const char *path = ((const Clickd__V1__SaveRequest *)c->request)->path;
        return check_path(path, err) ? rollout_save(&s->control, path, err) : NULL;
    }
    if (type == &clickd__v1__load_request__descriptor)
        return load(s, (const Clickd__V1__LoadRequest *)c->request, rpc_call_memory(c->call), err);
    if (type == &clickd__v1__rollback_request__descriptor)
        return rollout_roll_back(&s->control, err);
    if (type == &clickd__v1__forget_request__descriptor) {
        const Clickd__V1__ForgetRequest *request = (const Clickd__V1__ForgetRequest *)c->request;
        return forget_ids(&s->served, s->automation, request->feature, request->ids, request->n_ids,
                          err);
    }
    if (type == &clickd__v1__resume_request__descriptor)
        return resume(s, (const Clickd__V1__ResumeRequest *)c->request, err);
    return pausing_pause(&s->served, err);
}

static void answer(control_job *job) {
    const command *c = (const command *)job;
    error err;
    reply(c->call, run(c->service, c, &err), &err);
}

static void enqueue(service *s, work_queue *queue, rpc_call *call,
                    const ProtobufCMessage *request) {
    error err =
        ERROR_OF(ERROR_PRECONDITION,
                 "this daemon is a replica; give the command to its learner, and it will follow");
    command *c = queue ? arena_allocate(rpc_call_memory(call), 1, sizeof *c, &err) : NULL;
    if (c)
        *c = (command){{{.cost = 1}, answer}, s, call, request};
    if (!c || !work_queue_push(queue, &c->job.item, &err))
        rpc_fail(call, &err);
}

static void handle_command(void *context, rpc_call *call, const ProtobufCMessage *request) {
    enqueue(context, ((service *)context)->control.commands, call, request);
}

static void handle_pausing(void *context, rpc_call *call, const ProtobufCMessage *request) {
    enqueue(context, ((service *)context)->control.pausing, call, request);
}

/* A skip changes what a load in progress would catch up on, and so waits its turn. */
static void handle_resume(void *context, rpc_call *call, const ProtobufCMessage *request) {
    bool skips = ((const Clickd__V1__ResumeRequest *)request)->skip;
    (skips ? handle_command : handle_pausing)(context, call, request);
}

static void handle_status(void *context, rpc_call *call, const ProtobufCMessage *request) {
    (void)request;
    error err;
    daemon_status status;
    reply(call,
          status_gather(context, &status, &err) ? status_to_json(context, &status, &err) : NULL,
          &err);
}

rpc_server_options admin_server_options(service *s) {
    static const rpc_method methods[] = {
        {&clickd__v1__admin__descriptor, "Status", .handle = handle_status},
        {&clickd__v1__admin__descriptor, "Save", .handle = handle_command},
        {&clickd__v1__admin__descriptor, "Load", .handle = handle_command},
        {&clickd__v1__admin__descriptor, "Rollback", .handle = handle_command},
        {&clickd__v1__admin__descriptor, "Pause", .handle = handle_pausing},
        {&clickd__v1__admin__descriptor, "Resume", .handle = handle_resume},
        {&clickd__v1__admin__descriptor, "Forget", .handle = handle_command},
    };
    return (rpc_server_options){
        .workers = 1, .methods = methods, .method_count = COUNT_OF(methods), .context = s};
}
