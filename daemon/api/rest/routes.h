/* Predict and SendFeedback in plain JSON, under /v1. */
#pragma once

#include "daemon/api/service.h"

extern const http_route rest_routes[];

http_handler post_feedback;
