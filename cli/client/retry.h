/* Calls that try again, for up to a minute, while their peer is busy or restarting. Repeating the
 * call must do no harm. docs/serving.md says which errors are worth it. */
#pragma once

#include "daemon/net/grpc/client.h"
#include "daemon/net/redis/client.h"

typedef struct {
    double give_up_at, pause;
} backoff;

backoff backoff_begin(void);

/* Pauses before the next try. False once it is time to give up. */
bool backoff_wait(backoff *b, const error *cause);

/* Nobody listening means a wrong address at the first call, and a restart at any later one. */
typedef enum { FIRST_CALL, LATER_CALL } call_turn;

/* As rpc_client_call. The timeout is that of one try. */
const ProtobufCMessage *retry_rpc(rpc_client *client, const ProtobufCServiceDescriptor *service,
                                  const char *method, const ProtobufCMessage *request,
                                  double timeout_seconds, call_turn turn, arena *memory,
                                  error *err);

bool retry_redis(redis_client *client, redis_call call, call_turn turn, error *err);
