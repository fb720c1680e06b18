/* The status page: the files of the folder page/, built in, and the figures that its script asks
 * for. Those are the page's own, and may change with any release. */
#pragma once

#include "daemon/net/http/call.h"

http_handler page_serve_index, page_serve_file, page_serve_figures;

/* The report of `clickd eval` has the same looks. */
span page_style_sheet(void);
