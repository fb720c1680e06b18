#include "daemon/api/monitoring/figures.h"

static const struct {
    const char *key, *metric, *help;
    bool of_ids; /* it counts ids, which a plain number does not have */
} kinds[TALLY_KINDS] = {
    {"values", "clickd_feature_values_total",
     "Candidates that the serving version scored with the feature.", false},
    {"missing", "clickd_feature_missing_total", "Those of them that had no value for it.", false},
    {"ids", "clickd_feature_ids_total", "Ids that those candidates had for the feature.", true},
    {"unknown_ids", "clickd_feature_unknown_ids_total", "Those of the ids that had no row.", true},
};

static void sum_lanes(const version *v, feature_tally *tallies) {
    memset(tallies, 0, v->model->settings->features.count * sizeof *tallies);
    lanes_read_counts(v->lanes, tallies);
}

void features_write_metrics(served_model *s, exposition *out) {
    feature_tally tallies[MOST_FEATURES];
    version *v = serving_acquire(s);
    const feature_list *features = &v->model->settings->features;
    sum_lanes(v, tallies);
    for (size_t kind = 0; kind < TALLY_KINDS; kind++) {
        exposition_family(out, kinds[kind].metric, "counter", kinds[kind].help);
        for (size_t i = 0; i < features->count; i++)
            if (!kinds[kind].of_ids || feature_field(&features->items[i]))
                exposition_sample(out, "", LABELS({"feature", features->items[i].name}),
                                  (double)tallies[i].of[kind]);
    }
    serving_release(s, v);
}

json_t *features_to_json(served_model *s) {
    feature_tally tallies[MOST_FEATURES];
    version *v = serving_acquire(s);
    const feature_list *features = &v->model->settings->features;
    sum_lanes(v, tallies);
    json_t *list = json_array();
    int failed = 0;
    for (size_t i = 0; i < features->count; i++) {
        json_t *item = json_pack("{ss}", "name", features->items[i].name);
        for (size_t kind = 0; kind < TALLY_KINDS; kind++)
            failed |= json_object_set_new(item, kinds[kind].key,
                                          json_integer((json_int_t)tallies[i].of[kind]));
        failed |= json_array_append_new(list, item);
    }
    serving_release(s, v);
    return json_unless_failed(list, failed);
}
