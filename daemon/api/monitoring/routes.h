/* What the HTTP port has for operators and their tools. */
#pragma once

#include "daemon/api/service.h"

extern const http_route monitoring_routes[];
