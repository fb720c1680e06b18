/* Prometheus's text format. */
#pragma once

#include <stdint.h>
#include <stdio.h>

typedef struct {
    FILE *file;
    const char *family; /* that samples are being written for */
} exposition;

typedef struct {
    const char *name, *value; /* the value may be any bytes, and is shown as base/text.h says */
} metric_label;

#define LABELS(...) ((const metric_label[]){__VA_ARGS__, {0}})

/* Starts a metric. Its samples follow, each under its name plus `suffix`; `labels` may be NULL. */
void exposition_family(exposition *out, const char *name, const char *type, const char *help);
void exposition_sample(exposition *out, const char *suffix, const metric_label *labels,
                       double value);

/* A whole metric with one sample. */
void exposition_counter(exposition *out, const char *name, const char *help, uint64_t value);
void exposition_gauge(exposition *out, const char *name, const char *help, double value);
