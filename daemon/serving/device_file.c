#include "daemon/serving/device_file.h"

#include "base/json/stored.h"
#include "base/log.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

enum { DEVICE_FORMAT = 1 };

static bool verdict_from_json(const json_t *document, trial_verdict *v, error *err) {
    const char *device, *card;
    if (!json_take(document, err, "{ss ss sF sF}", "device", &device, "card", &card, "card_rate",
                   &v->card_rate, "cpu_rate", &v->cpu_rate))
        return false;
    snprintf(v->card, sizeof v->card, "%s", card);
    v->winner = strcmp(device, "cuda") == 0 ? DEVICE_CUDA : DEVICE_CPU;
    return v->winner == DEVICE_CUDA || strcmp(device, "cpu") == 0 ||
           fail(err, ERROR_INVALID, "\"device\" is neither cpu nor cuda");
}

trial_verdict device_file_read(const state_folder *folder) {
    path_buffer path = state_folder_file(folder, DEVICE_FILE);
    trial_verdict v = {0};
    error err;
    if (!path_exists(path.text))
        return v;
    json_t *document = json_read_saved(path.text, DEVICE_FORMAT, &err);
    bool ok = document && (verdict_from_json(document, &v, &err) || fail_at(&err, "%s", path.text));
    json_decref(document);
    if (!ok)
        log_warning("choosing the device anew: %s", err.message);
    return ok ? v : (trial_verdict){0};
}

void device_file_save(const state_folder *folder, const trial_verdict *v) {
    json_t *document = json_pack(
        "{si ss so sI sI}", "format", DEVICE_FORMAT, "device",
        v->winner == DEVICE_CUDA ? "cuda" : "cpu", "card", json_any_string(v->card), "card_rate",
        (json_int_t)llround(v->card_rate), "cpu_rate", (json_int_t)llround(v->cpu_rate));
    error err;
    if (!json_save(document, state_folder_file(folder, DEVICE_FILE).text, &err))
        log_warning("the next start will choose the device anew: %s", err.message);
}

trial_verdict device_file_at_start(const state_folder *folder, device_choice setting) {
    path_buffer path = state_folder_file(folder, DEVICE_FILE);
    if (setting == DEVICE_CPU)
        unlink(path.text);
    trial_verdict v = setting == DEVICE_AUTO ? device_file_read(folder) : (trial_verdict){0};
    if (v.winner == DEVICE_CPU)
        log_info("the CPU won the trial; to have the GPU tried again, delete %s", path.text);
    return v;
}
