#include "daemon/net/prometheus.h"

#include "base/text.h"

#include <math.h>

void exposition_family(exposition *out, const char *name, const char *type, const char *help) {
    out->family = name;
    fprintf(out->file, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_label(FILE *file, const metric_label *l) {
    fprintf(file, "%s=\"", l->name);
    for (span rest = span_of(l->value); rest.size > 0;) {
        shown_character next = text_show_next(&rest);
        for (const char *c = next.text; *c; c++) {
            if (*c == '"' || *c == '\\')
                fputc('\\', file);
            fputc(*c, file);
        }
    }
    fputc('"', file);
}

void exposition_sample(exposition *out, const char *suffix, const metric_label *labels,
                       double value) {
    fprintf(out->file, "%s%s", out->family, suffix);
    for (const metric_label *l = labels; l && l->name; l++) {
        fputc(l == labels ? '{' : ',', out->file);
        write_label(out->file, l);
    }
    fputs(labels ? "} " : " ", out->file);
    if (isnan(value))
        fputs("NaN\n", out->file);
    else
        fprintf(out->file, "%.15g\n", value);
}

void exposition_counter(exposition *out, const char *name, const char *help, uint64_t value) {
    exposition_family(out, name, "counter", help);
    exposition_sample(out, "", NULL, (double)value);
}

void exposition_gauge(exposition *out, const char *name, const char *help, double value) {
    exposition_family(out, name, "gauge", help);
    exposition_sample(out, "", NULL, value);
}
