/* The Open Inference Protocol over HTTP, under /v2. */
#pragma once

#include "daemon/api/service.h"

extern const http_route kserve_routes[];
