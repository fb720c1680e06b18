#include "daemon/api/monitoring/page.h"

#include "base/clock.h"
#include "daemon/api/monitoring/figures.h"

/* The script sets users' text as text. Should it ever fail to, the browser runs none of it. */
#define POLICY                                                                                     \
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " \
    "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"

static const unsigned char index_html[] = {
#include "daemon/api/monitoring/page/index.html.inc"
};
static const unsigned char style_css[] = {
#include "daemon/api/monitoring/page/style.css.inc"
};
static const unsigned char main_js[] = {
#include "daemon/api/monitoring/page/main.js.inc"
};
static const unsigned char panels_js[] = {
#include "daemon/api/monitoring/page/panels.js.inc"
};
static const unsigned char rates_js[] = {
#include "daemon/api/monitoring/page/rates.js.inc"
};
static const unsigned char charts_js[] = {
#include "daemon/api/monitoring/page/charts.js.inc"
};
static const unsigned char elements_js[] = {
#include "daemon/api/monitoring/page/elements.js.inc"
};

#define BYTES_OF(file) (const char *)(file), sizeof(file)
#define SCRIPT "text/javascript; charset=utf-8"

static const struct {
    const char *name, *type;
    span content;
} files[] = {
    {"style.css", "text/css; charset=utf-8", {BYTES_OF(style_css)}},
    {"main.js", SCRIPT, {BYTES_OF(main_js)}},
    {"panels.js", SCRIPT, {BYTES_OF(panels_js)}},
    {"rates.js", SCRIPT, {BYTES_OF(rates_js)}},
    {"charts.js", SCRIPT, {BYTES_OF(charts_js)}},
    {"elements.js", SCRIPT, {BYTES_OF(elements_js)}},
};

span page_style_sheet(void) {
    return (span){BYTES_OF(style_css)};
}

void page_serve_index(void *context, http_call *call) {
    (void)context;
    http_reply(call, (http_response){.type = "text/html; charset=utf-8",
                                     .body = {BYTES_OF(index_html)},
                                     "Content-Security-Policy",
                                     POLICY});
}

void page_serve_file(void *context, http_call *call) {
    (void)context;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (strcmp(files[i].name, http_call_part(call, 0)) == 0) {
            http_reply(call, (http_response){.type = files[i].type,
                                             .body = files[i].content,
                                             "Cache-Control",
                                             "no-cache"});
            return;
        }
    }
    http_fail(call, &(error)ERROR_OF(ERROR_NOT_FOUND, "the status page has no such file"));
}

static json_t *calibration_to_json(const calibration_curve *curve) {
    json_t *bins = json_array();
    int failed = 0;
    for (const quality_sums *bin = curve->bins; bin < curve->bins + curve->count; bin++)
        if (bin->examples > 0)
            failed |= json_array_append_new(
                bins,
                json_pack("{sI so so}", "examples", (json_int_t)bin->examples, "predicted",
                          json_figure(mean_score(bin)), "observed", json_figure(click_rate(bin))));
    return json_unless_failed(bins, failed);
}

static json_t *cache_to_json(const service *s, const row_statistics *rows) {
    json_t *lookups = json_object();
    int failed = 0;
    for (int tier = 0; tier < tiers_shown(s); tier++)
        failed |= json_object_set_new(lookups, tier_names[tier],
                                      json_integer((json_int_t)rows->lookups[tier]));
    return json_pack("{so sI sI}", "lookups", json_unless_failed(lookups, failed), "rows",
                     (json_int_t)rows->cached, "capacity", (json_int_t)rows->cache_capacity);
}

void page_serve_figures(void *context, http_call *call) {
    service *s = context;
    double began = clock_seconds();
    daemon_status status;
    error err;
    json_t *figures = status_gather(s, &status, &err) ? status_to_json(s, &status, &err) : NULL;
    if (!figures) {
        http_fail(call, &err);
        return;
    }
    json_object_del(figures, "admin"); /* a visitor of the page need not learn of that port */
    json_t *more =
        json_pack("{ss sf sf so so so so}", "release", CLICKD_VERSION, "clock", clock_seconds(),
                  "took", clock_seconds() - began, "traffic", traffic_to_json(s->process.traffic),
                  "cache", cache_to_json(s, &status.rows), "features", features_to_json(&s->served),
                  "calibration_bins", calibration_to_json(&status.live.calibration));
    http_reply_json(call,
                    json_joined(json_joined(figures, more), rollout_log_to_json(&s->control.log)));
}
