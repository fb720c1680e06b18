/* A request of the Open Inference Protocol, whether it came by gRPC or by HTTP. */
#pragma once

#include "daemon/api/kserve/tensor.h"
#include "daemon/serving/served_model.h"
#include "protos/inference/inference.pb-c.h"

typedef struct {
    const char *model, *version;
    input_tensor *inputs;
    size_t input_count;
    id_sentinel missing, padding; /* a tensor of integers has no null */
} infer_request;

/* The sentinel that a parameter of that name sets, or NULL. */
id_sentinel *infer_request_sentinel(infer_request *r, span name);

/* Makes room for one more input. NULL if there are too many. */
input_tensor *infer_request_add_input(infer_request *r, arena *memory, error *err);

bool infer_check_output(span name, error *err);

/* The columns borrow from the request and the arena. */
bool infer_request_view(const infer_request *r, arena *memory, columns *out, error *err);

/* As infer_request_view, but first checks the model and the version that the request names. */
bool infer_request_columns(const infer_request *r, served_model *s, arena *memory, columns *out,
                           error *err);

/* The request borrows from the message and the arena. */
bool infer_request_from_message(const Inference__ModelInferRequest *message, arena *memory,
                                infer_request *r, error *err);
