#include "cli/runs/run_state.h"

#include "base/memory.h"

/* The best logloss and a rate are stored as bits, since a manifest rounds numbers to 15 digits. */
typedef union {
    double number;
    uint64_t bits;
} double_word;

static json_t *fingerprint_to_json(fingerprint f) {
    return json_pack("{sI so}", "rows", (json_int_t)f.examples, "hash", json_hex(f.hash));
}

static json_t *validation_to_json(const run_state *s) {
    if (s->valid.examples == 0)
        return json_null();
    return json_pack("{so so sI so sO?}", "data", fingerprint_to_json(s->valid), "sample_rate_bits",
                     json_hex((double_word){s->valid_rate}.bits), "best_epoch",
                     (json_int_t)s->best_epoch, "best_logloss_bits",
                     json_hex((double_word){s->best_logloss}.bits), "best", s->best);
}

json_t *run_state_to_json(const run_state *s) {
    return json_pack("{sb sI sI sI sI sI sI sb ss? so sO? so sb so sI sI sb sI sI ss*}", "finished",
                     s->finished, "epochs", (json_int_t)s->place.epochs, "rows",
                     (json_int_t)s->place.examples, "steps", (json_int_t)s->steps, "steps_skipped",
                     (json_int_t)s->steps_skipped, "steps_in_fp32", (json_int_t)s->steps_in_fp32,
                     "rows_skipped", (json_int_t)s->bad_rows, "blown_up", s->blown_up, "from",
                     s->from.text[0] ? s->from.text : NULL, "data", fingerprint_to_json(s->data),
                     "first_pass", s->first_pass, "scores_hash", json_hex(s->scores_hash),
                     "wrote_scores", s->wrote_scores, "valid", validation_to_json(s), "ranks",
                     (json_int_t)s->ranks, "began_in", (json_int_t)s->began_in, "rate_is_unstated",
                     s->rate_is_unstated, "from_since", (json_int_t)s->from_since, "since",
                     (json_int_t)s->since, "device", s->is_on_card ? "cuda" : NULL);
}

static bool take_word(const json_t *object, const char *key, uint64_t *word, error *err) {
    const char *digits;
    return json_take(object, err, "{ss}", key, &digits) && json_parse_hex(digits, word, err);
}

static bool take_fingerprint(const json_t *object, fingerprint *f, error *err) {
    const json_t *data = json_object_get(object, "data");
    return json_take_count(data, "rows", &f->examples, err) &&
           take_word(data, "hash", &f->hash, err);
}

/* Metrics, which must be there once what they measure is done. */
static bool take_metrics(const json_t *object, const char *key, bool are_due, json_t **metrics,
                         error *err) {
    json_t *value = json_object_get(object, key);
    *metrics = are_due && json_is_object(value) ? json_incref(value) : NULL;
    return !are_due || *metrics || fail(err, ERROR_INVALID, "\"%s\" is missing", key);
}

static bool take_validation(const json_t *valid, run_state *s, error *err) {
    double_word logloss, rate = {0};
    if (!json_is_object(valid))
        return true;
    if (!take_fingerprint(valid, &s->valid, err) ||
        !json_take_count(valid, "best_epoch", &s->best_epoch, err) ||
        !take_word(valid, "best_logloss_bits", &logloss.bits, err) ||
        (json_object_get(valid, "sample_rate_bits") &&
         !take_word(valid, "sample_rate_bits", &rate.bits, err)))
        return false;
    if (!(rate.number >= 0 && rate.number <= 1))
        return fail(err, ERROR_INVALID, "\"sample_rate_bits\" is no rate");
    s->valid_rate = rate.number;
    s->best_logloss = logloss.number;
    return take_metrics(valid, "best", s->best_epoch > 0, &s->best, err);
}

bool run_state_from_json(const json_t *value, run_state *s, error *err) {
    const char *from = json_string_value(json_object_get(value, "from"));
    *s = (run_state){.finished = json_is_true(json_object_get(value, "finished")),
                     .blown_up = json_is_true(json_object_get(value, "blown_up")),
                     .wrote_scores = json_is_true(json_object_get(value, "wrote_scores"))};
    s->ranks = size_max((size_t)json_integer_value(json_object_get(value, "ranks")), 1);
    const char *device = json_string_value(json_object_get(value, "device"));
    s->is_on_card = device && strcmp(device, "cuda") == 0;
    s->began_in = (uint64_t)json_integer_value(json_object_get(value, "began_in"));
    s->rate_is_unstated = json_is_true(json_object_get(value, "rate_is_unstated"));
    s->from_since = (uint64_t)json_integer_value(json_object_get(value, "from_since"));
    s->since = (uint64_t)json_integer_value(json_object_get(value, "since"));
    snprintf(s->from.text, sizeof s->from.text, "%s", from ? from : "");
    return json_take_count(value, "epochs", &s->place.epochs, err) &&
           json_take_count(value, "rows", &s->place.examples, err) &&
           json_take_count(value, "steps", &s->steps, err) &&
           json_take_count(value, "steps_skipped", &s->steps_skipped, err) &&
           json_take_count(value, "steps_in_fp32", &s->steps_in_fp32, err) &&
           json_take_count(value, "rows_skipped", &s->bad_rows, err) &&
           take_fingerprint(value, &s->data, err) &&
           take_metrics(value, "first_pass", s->place.epochs > 0, &s->first_pass, err) &&
           take_word(value, "scores_hash", &s->scores_hash, err) &&
           take_validation(json_object_get(value, "valid"), s, err);
}

void run_state_free(run_state *s) {
    json_decref(s->first_pass);
    json_decref(s->best);
    *s = (run_state){0};
}

bool run_is_best_at(const run_state *s, run_place place) {
    return run_place_equal(place, (run_place){s->best_epoch, 0});
}

bool run_is_over(const run_state *s, const train_settings *train) {
    bool lost_patience = s->best_epoch > 0 && s->place.epochs - s->best_epoch >= train->patience;
    return s->place.epochs >= train->epochs || lost_patience;
}
