#include "ops/cli/admin_client.h"

#include "daemon/grpc/client.h"
#include "daemon/versions/state_folder.h"

#include <fcntl.h>
#include <unistd.h>

static json_t *call_in(int folder, const char *method, const ProtobufCMessage *request,
                       error *err) {
    rpc_client *client = rpc_client_create(admin_address_in(folder).text, err);
    if (!client)
        return NULL;
    arena memory = {0};
    const Clickd__V1__Report *report = (const Clickd__V1__Report *)rpc_client_call(
        client, &clickd__v1__admin__descriptor, method, request, 0, &memory, err);
    json_t *parsed = report ? json_parse(span_of(report->json), err) : NULL;
    arena_free(&memory);
    rpc_client_destroy(client);
    return parsed;
}

json_t *admin_call(const char *state, const char *method, const ProtobufCMessage *request,
                   error *err) {
    int folder = open(state, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        error_set_errno(err, "no daemon runs in %s", state);
        err->kind = ERROR_UNAVAILABLE;
        return NULL;
    }
    json_t *report = call_in(folder, method, request, err);
    if (!report && err->kind == ERROR_UNAVAILABLE) {
        bool forbidden = faccessat(folder, ADMIN_SOCKET, F_OK, 0) == 0 &&
                         faccessat(folder, ADMIN_SOCKET, W_OK, 0) != 0;
        error_set(err, ERROR_UNAVAILABLE, "no daemon answers at %s/" ADMIN_SOCKET "; %s", state,
                  forbidden ? "this user may not use it" : "it has stopped, or is still starting");
    }
    close(folder);
    return report;
}

json_t *admin_status(const char *state, error *err) {
    Clickd__V1__StatusRequest request = CLICKD__V1__STATUS_REQUEST__INIT;
    return admin_call(state, "Status", &request.base, err);
}

json_t *admin_save(const char *state, const char *checkpoint, error *err) {
    path_buffer path;
    Clickd__V1__SaveRequest request = CLICKD__V1__SAVE_REQUEST__INIT;
    request.path = path.text;
    return path_absolute(&path, checkpoint, err) ? admin_call(state, "Save", &request.base, err)
                                                 : NULL;
}

json_t *admin_load(const char *state, const char *checkpoint, const char **assignments,
                   size_t count, error *err) {
    path_buffer path;
    Clickd__V1__LoadRequest request = CLICKD__V1__LOAD_REQUEST__INIT;
    request.path = path.text;
    request.set = (char **)assignments;
    request.n_set = count;
    return path_absolute(&path, checkpoint, err) ? admin_call(state, "Load", &request.base, err)
                                                 : NULL;
}
