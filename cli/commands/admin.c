/* The commands that operate a running daemon. */
#include "cli/client/admin_client.h"
#include "cli/commands/commands.h"
#include "cli/common/ticker.h"
#include "model/checkpoint/manifest.h"

/* The whole of a command whose request needs no more than it has. */
static bool report_call(invocation *run, const char *method, const ProtobufCMessage *request,
                        error *err) {
    admin_target target;
    return admin_target_of(run, &target, err) &&
           invocation_report(run, admin_call(&target, method, request, err), err);
}

bool command_status(invocation *run, error *err) {
    Clickd__V1__StatusRequest request = CLICKD__V1__STATUS_REQUEST__INIT;
    return report_call(run, "Status", &request.base, err);
}

bool command_save(invocation *run, error *err) {
    admin_target target;
    if (!admin_target_of(run, &target, err))
        return false;
    ticker waiting;
    ticker_start(&waiting, "saving", run->args.operands[0]);
    json_t *report = admin_save(&target, run->args.operands[0], err);
    ticker_stop(&waiting);
    return invocation_report(run, report, err);
}

/* The daemon checks this too, but its refusal does not tell wrong usage from a bad checkpoint. It
 * alone judges a checkpoint that cannot be read here, or is on another machine. */
static bool check_changes(const char *checkpoint, const config_node *changes, error *err) {
    manifest m;
    error unreadable;
    bool readable = manifest_read(&m, checkpoint, &unreadable);
    model_settings *changed =
        readable ? manifest_settings_under(&m, changes, MORE_FEATURES, err) : NULL;
    bool ok = !readable || changed;
    model_settings_free(changed);
    manifest_free(&m);
    return ok;
}

/* The daemon reads the text, since "2h ago" has to go by the clock of its journal. */
static bool pass_time(const invocation *run, flag f, char **text, error *err) {
    uint64_t checked;
    if (run->args.flags[f])
        *text = (char *)run->args.flags[f];
    return invocation_time(run, f, &checked, err);
}

static bool fill_load_request(const invocation *run, Clickd__V1__LoadRequest *request, error *err) {
    const arguments *args = &run->args;
    request->set = (char **)args->assignments;
    request->n_set = args->assignment_count;
    request->force = args->flags[FLAG_FORCE] != NULL;
    request->catch_up = args->flags[FLAG_CATCH_UP] != NULL;
    if (request->catch_up && args->flags[FLAG_SINCE])
        return fail(err, ERROR_USAGE, "give either --catch-up or --since, not both");
    if (!args->flags[FLAG_SINCE] || strcmp(args->flags[FLAG_SINCE], SINCE_NEVER) != 0)
        return pass_time(run, FLAG_SINCE, &request->since, err);
    request->since = (char *)SINCE_NEVER;
    return true;
}

bool command_load(invocation *run, error *err) {
    const arguments *args = &run->args;
    for (size_t i = 0; i < args->assignment_count; i++)
        if (!assignment_is_for_model(args->assignments[i]))
            return fail(err, ERROR_USAGE, "--set %s: that key belongs to the daemon's process",
                        args->assignments[i]);
    admin_target target;
    Clickd__V1__LoadRequest request = CLICKD__V1__LOAD_REQUEST__INIT;
    if (!fill_load_request(run, &request, err) || !admin_target_of(run, &target, err) ||
        (target.state && !check_changes(args->operands[0], run->config, err)))
        return false;
    ticker waiting;
    ticker_start(&waiting, "loading", args->operands[0]);
    json_t *report = admin_load(&target, args->operands[0], request, err);
    ticker_stop(&waiting);
    return invocation_report(run, report, err);
}

bool command_rollback(invocation *run, error *err) {
    Clickd__V1__RollbackRequest request = CLICKD__V1__ROLLBACK_REQUEST__INIT;
    return report_call(run, "Rollback", &request.base, err);
}

bool command_pause(invocation *run, error *err) {
    Clickd__V1__PauseRequest request = CLICKD__V1__PAUSE_REQUEST__INIT;
    return report_call(run, "Pause", &request.base, err);
}

bool command_resume(invocation *run, error *err) {
    Clickd__V1__ResumeRequest request = CLICKD__V1__RESUME_REQUEST__INIT;
    request.skip = run->args.flags[FLAG_SKIP] != NULL;
    flag_set times = FLAG_BIT(FLAG_SINCE) | FLAG_BIT(FLAG_UNTIL);
    return arguments_check_go_with(&run->args, times, FLAG_SKIP, err) &&
           pass_time(run, FLAG_SINCE, &request.since, err) &&
           pass_time(run, FLAG_UNTIL, &request.until, err) &&
           report_call(run, "Resume", &request.base, err);
}

bool command_forget(invocation *run, error *err) {
    Clickd__V1__ForgetRequest request = CLICKD__V1__FORGET_REQUEST__INIT;
    request.feature = (char *)run->args.operands[0];
    request.ids = (char **)run->args.operands + 1;
    request.n_ids = run->args.operand_count - 1;
    return report_call(run, "Forget", &request.base, err);
}
