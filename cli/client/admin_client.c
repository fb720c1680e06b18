#include "cli/client/admin_client.h"

#include "cli/client/retry.h"
#include "daemon/serving/state_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool admin_target_of(invocation *run, admin_target *target, error *err) {
    const arguments *args = &run->args;
    *target = (admin_target){args->flags[FLAG_STATE], .server = args->flags[FLAG_SERVER]};
    if (!target->state == !target->server)
        return fail(err, ERROR_USAGE, "%s needs --state DIR or --server ADDR%s", args->command,
                    target->state ? ", not both" : "");
    return credentials_admin_token(run, FLAG_SERVER, &target->token, err) &&
           arguments_check_go_with(args, TLS_FLAGS, FLAG_SERVER, err) &&
           credentials_client_tls(run, &target->tls, err);
}

/* A path as the daemon must be given it. One for a server has to be absolute as it stands. */
static bool admin_path(const admin_target *target, const char *given, path_buffer *path,
                       error *err) {
    if (target->server && given[0] != '/')
        return fail(err, ERROR_USAGE,
                    "%s: with --server, a path is on the daemon's machine, and must be absolute",
                    given);
    return path_absolute(path, given, err);
}

/* Only Status is retried. Any other command may have acted though its reply was lost, and a full
 * disk is something that its operator should hear of at once. */
static json_t *ask(rpc_client *client, const char *method, const ProtobufCMessage *request,
                   error *err) {
    const ProtobufCServiceDescriptor *admin = &clickd__v1__admin__descriptor;
    arena memory = {0};
    const Clickd__V1__Report *report =
        (const void *)(strcmp(method, "Status") == 0
                           ? retry_rpc(client, admin, method, request, 0, FIRST_CALL, &memory, err)
                           : rpc_client_call(client, admin, method, request, 0, &memory, err));
    json_t *parsed = report ? json_parse(span_of(report->json), err) : NULL;
    arena_free(&memory);
    return parsed;
}

static json_t *call_in_folder(const char *state, const char *method,
                              const ProtobufCMessage *request, error *err) {
    int folder = open(state, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 && errno == EACCES) {
        fail_as_stranger(state, err);
        return NULL;
    }
    if (folder < 0) {
        error_set_errno(err, "no daemon runs in %s", state);
        err->kind = ERROR_UNAVAILABLE;
        return NULL;
    }
    rpc_client *client = rpc_client_create(admin_address_in(folder).text, err);
    json_t *report = client ? ask(client, method, request, err) : NULL;
    rpc_client_destroy(client);
    if (!report && err->kind == ERROR_UNAVAILABLE) {
        bool forbidden = faccessat(folder, ADMIN_SOCKET, F_OK, 0) == 0 &&
                         faccessat(folder, ADMIN_SOCKET, W_OK, 0) != 0;
        error_set(err, ERROR_UNAVAILABLE, "no daemon answers at %s/" ADMIN_SOCKET "; %s", state,
                  forbidden ? "this user may not use it" : "it has stopped, or is still starting");
    }
    close(folder);
    return report;
}

static void add_way_out(const char *server, const char *method, rpc_outcome outcome, error *err) {
    if (outcome == RPC_NOT_CONNECTED)
        error_append(err, "; is that the --admin address of a running daemon?");
    else if (outcome == RPC_CUT_OFF)
        error_append(err,
                     "; the daemon may carry the command out all the same, so look at its status");
    else if (outcome == RPC_UNAUTHENTICATED)
        error_set(err, err->kind,
                  "%s refused the token; put the daemon's own in " ADMIN_TOKEN_VARIABLE
                  " or --admin-token-file",
                  server);
    else if (outcome == RPC_UNIMPLEMENTED)
        error_set(err, err->kind,
                  "%s does not serve clickd.v1.Admin/%s; give the daemon's --admin address, not "
                  "the Predictor's (--listen)",
                  server, method);
}

static json_t *call_server(const admin_target *target, const char *method,
                           const ProtobufCMessage *request, error *err) {
    rpc_client *client = rpc_client_create(target->server, err);
    if (!client)
        return NULL;
    rpc_client_use_token(client, target->token);
    rpc_client_use_tls(client, target->tls);
    rpc_client_check_liveness(client);
    json_t *report = ask(client, method, request, err);
    if (!report)
        add_way_out(target->server, method, rpc_client_outcome(client), err);
    rpc_client_destroy(client);
    return report;
}

json_t *admin_call(const admin_target *target, const char *method, const ProtobufCMessage *request,
                   error *err) {
    return target->server ? call_server(target, method, request, err)
                          : call_in_folder(target->state, method, request, err);
}

json_t *admin_status(const admin_target *target, error *err) {
    Clickd__V1__StatusRequest request = CLICKD__V1__STATUS_REQUEST__INIT;
    return admin_call(target, "Status", &request.base, err);
}

json_t *admin_save(const admin_target *target, const char *checkpoint, error *err) {
    path_buffer path;
    Clickd__V1__SaveRequest request = CLICKD__V1__SAVE_REQUEST__INIT;
    request.path = path.text;
    return admin_path(target, checkpoint, &path, err)
               ? admin_call(target, "Save", &request.base, err)
               : NULL;
}

json_t *admin_load(const admin_target *target, const char *checkpoint,
                   Clickd__V1__LoadRequest request, error *err) {
    path_buffer path;
    request.path = path.text;
    return admin_path(target, checkpoint, &path, err)
               ? admin_call(target, "Load", &request.base, err)
               : NULL;
}
