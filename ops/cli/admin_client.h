/* Calls to the daemon that runs in a state folder. */
#pragma once

#include "base/json.h"
#include "protos/clickd/v1/admin.pb-c.h"

/* The report, or NULL. No daemon there is ERROR_UNAVAILABLE. Waits as long as the daemon takes. */
json_t *admin_call(const char *state, const char *method, const ProtobufCMessage *request,
                   error *err);

json_t *admin_status(const char *state, error *err);
json_t *admin_save(const char *state, const char *checkpoint, error *err);
json_t *admin_load(const char *state, const char *checkpoint, const char **assignments,
                   size_t count, error *err);
