/* The cards of a report, each a plot or a table. */
#pragma once

#include "cli/reports/group_survey.h"
#include "model/metrics/curves.h"

#include <stdio.h>

/* A curve without points is one that the data does not have. */
void card_of_roc(FILE *out, const roc_curve *curve);
void card_of_calibration(FILE *out, const calibration_curve *curve);

/* Every member of what `eval` prints. */
void card_of_figures(FILE *out, json_t *figures);

void card_of_group_aucs(FILE *out, const group_survey *groups);
void card_of_group_calibration(FILE *out, const group_survey *groups);
void card_of_largest_groups(FILE *out, const group_survey *groups, const char *column);
