#pragma once

#include "daemon/api/kserve/infer_request.h"
#include "protos/inference/inference.pb-c.h"

/* The request borrows from the message and the arena. */
bool infer_request_from_message(const Inference__ModelInferRequest *message, arena *memory,
                                infer_request *r, error *err);
