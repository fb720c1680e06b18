/* `eval --report`: the plots of an evaluation, as one HTML file with no script. Neither its memory
 * nor its size grows with the examples or the groups. */
#pragma once

#include "cli/offline/example_source.h"
#include "model/metrics/meter.h"

typedef struct html_report html_report;

/* Fails at once if the path cannot be written, or holds what is no report. Borrows everything. */
html_report *html_report_open(const char *path, const char *checkpoint, path_list data, error *err);

/* Takes each block as it is read, the empty last one too. Fails once a stop signal has come. */
bool html_report_add(html_report *r, const example_source *source, error *err);

/* For both meters, once all blocks have been added. */
meter_listener html_report_listener(html_report *r);

/* Releases the report, and says whether the file was written. `figures` are what `eval` prints. If
 * they are NULL, nothing is written: the path holds what it held, and `err` stays as it is. */
bool html_report_finish(html_report *r, json_t *figures, error *err);
