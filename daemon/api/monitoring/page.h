/* The status page: the files of the folder page/, built in, and the figures that its script asks
 * for. Those are the page's own, and may change with any release. */
#pragma once

#include "daemon/net/http/call.h"

http_handler page_serve_index, page_serve_file, page_serve_figures;

/* The report of `clickd eval` shares the page's style sheet. */
span page_style_sheet(void);

/* All that the HTTP port has for operators and their tools: the page, probes and metrics. */
extern const http_route monitoring_routes[];
