#include "cli/commands/commands.h"
#include "cli/common/ticker.h"
#include "model/checkpoint/checkpoint.h"
#include "model/network/network.h"

static json_t *describe_run(const json_t *run) {
    return run ? json_pack("{sO? sO? sO?}", "finished", json_object_get(run, "finished"), "epochs",
                           json_object_get(run, "epochs"), "rows", json_object_get(run, "rows"))
               : json_null();
}

static json_t *describe(const manifest *m, const network *n) {
    return json_pack("{si ss sI sI sI sI so so so}", "format", (int)m->format, "digest",
                     m->digest.text, "step", (json_int_t)m->progress.step, "rows",
                     (json_int_t)m->progress.rows, "dense_weights", (json_int_t)n->weight_count,
                     "bytes", (json_int_t)manifest_total_bytes(m), "position",
                     journal_position_to_json(m->progress.position), "run", describe_run(m->run),
                     "settings", config_to_json(model_settings_fields, m->settings));
}

bool command_inspect(invocation *run, error *err) {
    const char *path = run->args.operands[0];
    manifest m;
    ticker waiting;
    ticker_start(&waiting, "verifying", path);
    bool ok = manifest_read(&m, path, err) && checkpoint_verify(path, &m, err);
    ticker_stop(&waiting);
    network *n = ok ? network_create(m.settings, err) : NULL;
    ok = n && invocation_report(run, describe(&m, n), err);
    network_destroy(n);
    manifest_free(&m);
    return ok;
}
