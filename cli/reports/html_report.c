#include "cli/reports/html_report.h"

#include "base/text.h"
#include "cli/common/output_file.h"
#include "cli/readers/formats/data_file.h"
#include "cli/reports/cards.h"
#include "cli/reports/html.h"
#include "daemon/api/monitoring/page.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATHS_LISTED = 3 };

struct html_report {
    output_file file;
    const char *checkpoint;
    path_list data;
    printable model_name;
    roc_curve roc;
    calibration_curve calibration;
    group_survey groups;
};

static bool looks_like_html(const char *path) {
    const char *dot = strrchr(path, '.');
    if (dot && (span_is_any_case(span_of(dot), ".html") || span_is_any_case(span_of(dot), ".htm")))
        return true;
    FILE *file = fopen(path, "re");
    bool begins_so = file && fgetc(file) == '<';
    if (file)
        fclose(file);
    return begins_so;
}

/* With its FILE forgotten, --report takes the name of a data file. */
static bool check_target(const char *path, error *err) {
    struct stat facts;
    if (strcmp(path, "-") == 0)
        return fail(err, ERROR_USAGE, "give a file's name, such as report.html");
    if (stat(path, &facts) != 0)
        return errno == ENOENT || fail_errno(err, "cannot write to %s", path);
    if (access(path, W_OK) != 0)
        return fail_errno(err, "cannot write to %s", path);
    return !S_ISREG(facts.st_mode) || facts.st_size == 0 || looks_like_html(path) ||
           fail(err, ERROR_USAGE, "%s is there and is not HTML, so it stays; give another name",
                path);
}

html_report *html_report_open(const char *path, const char *checkpoint, path_list data,
                              error *err) {
    html_report *r = memory_zeroed(1, sizeof *r, err);
    if (!r)
        return NULL;
    r->checkpoint = checkpoint;
    r->data = data;
    r->calibration.count = MOST_CALIBRATION_BINS;
    if (check_target(path, err) &&
        output_file_open(&r->file, path, DEFFILEMODE, COMPRESSION_NONE, err))
        return r;
    error_add_place(err, "--report");
    html_report_finish(r, NULL, err);
    return NULL;
}

bool html_report_add(html_report *r, const example_source *source, error *err) {
    const batch *b = &source->examples;
    r->model_name = text_shown(span_of(source->settings->name));
    for (uint32_t i = 0; i < b->count; i++) {
        roc_point *total = &r->roc.total;
        *(b->labels.items[i] > 0 ? &total->clicks : &total->others) += b->weights.items[i];
        const token *name = r->data.group ? &reader_groups(source->reader)->tokens[i] : NULL;
        if (name &&
            !group_survey_note_name(&r->groups, source->groups.items[i], token_text(*name), err))
            return false;
    }
    r->calibration.weight = r->roc.total.clicks + r->roc.total.others;
    return output_file_check(&r->file, err);
}

static void hear_tie(void *context, const score_tie *tie) {
    html_report *r = context;
    calibration_curve_add(&r->calibration, tie);
    if (r->roc.total.clicks > 0 && r->roc.total.others > 0)
        roc_curve_add(&r->roc, tie);
}

static void hear_group(void *context, uint64_t id, const quality_sums *sums) {
    group_survey_add(&((html_report *)context)->groups, id, sums);
}

meter_listener html_report_listener(html_report *r) {
    return (meter_listener){hear_tie, hear_group, r};
}

static void write_head(const html_report *r, FILE *out) {
    span style = page_style_sheet(), name = span_of(r->model_name.text);
    fputs("<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" "
          "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<title>",
          out);
    html_text(out, name);
    fprintf(out, ": clickd eval</title>\n<style>\n%.*s</style>\n</head>\n<body>\n", (int)style.size,
            style.data);
    fputs("<header><h1>clickd eval <span>", out);
    html_text(out, name);
    fputs("</span></h1><p>", out);
    html_text(out, span_of(r->checkpoint));
    for (size_t i = 0; i < size_min(r->data.count, PATHS_LISTED); i++) {
        fputs(i == 0 ? " on " : ", ", out);
        html_text(out, span_of(name_of_path(r->data.paths[i])));
    }
    if (r->data.count > PATHS_LISTED)
        fprintf(out, " and %zu more", r->data.count - PATHS_LISTED);
    fputs("</p></header>\n", out);
}

static void write_tiles(const json_t *figures, FILE *out) {
    static const struct {
        const char *key, *title;
    } tiles[] = {{"examples", "Examples"},
                 {"auc", "AUC"},
                 {"gauc", "GAUC"},
                 {"logloss", "Logloss"},
                 {"normalized_entropy", "Normalized entropy"},
                 {"calibration", "Predicted over observed"}};
    fputs("<div class=\"tiles\">\n", out);
    for (size_t i = 0; i < COUNT_OF(tiles); i++) {
        const json_t *value = json_object_get(figures, tiles[i].key);
        if (!value)
            continue;
        fprintf(out, "<div class=\"tile\"><span class=\"faint\">%s</span><b>", tiles[i].title);
        html_figure(out, value);
        fputs("</b></div>\n", out);
    }
    fputs("</div>\n", out);
}

static void write_page(const html_report *r, json_t *figures, FILE *out) {
    write_head(r, out);
    write_tiles(figures, out);
    fputs("<div class=\"cards\">\n", out);
    card_of_roc(out, &r->roc);
    card_of_calibration(out, &r->calibration);
    card_of_figures(out, figures);
    if (r->groups.kept > 0) {
        fputs("</div>\n<div class=\"cards wide\">\n", out);
        card_of_group_aucs(out, &r->groups);
        card_of_group_calibration(out, &r->groups);
        fputs("</div>\n<div class=\"cards\">\n", out);
        card_of_largest_groups(out, &r->groups, r->data.group);
    }
    fprintf(out, "</div>\n<footer>Examples count by their weights. %sBy clickd %s.</footer>\n",
            r->data.group ? "" : "<code>--group COLUMN</code> adds plots by group. ",
            CLICKD_VERSION);
    fputs("</body>\n</html>\n", out);
}

bool html_report_finish(html_report *r, json_t *figures, error *err) {
    bool ok = figures && group_survey_name_largest(&r->groups, err);
    if (ok)
        write_page(r, figures, r->file.stream);
    ok = output_file_finish(&r->file, ok, err);
    group_survey_free(&r->groups);
    free(r);
    return ok;
}
