/* init: a config guessed from a sample of some data. */
#include "cli/commands/commands.h"
#include "cli/init/guess.h"

static const char *given_key(const invocation *run, const char *key) {
    const config_node *node = config_find(config_find(run->config, "data"), key);
    return node && node->kind == NODE_SCALAR ? node->text : NULL;
}

/* What --set or -c says of the data. The rest is NULL. */
static data_settings given_settings(const invocation *run) {
    return (data_settings){.label = given_key(run, "label"),
                           .count = given_key(run, "count"),
                           .weight = given_key(run, "weight"),
                           .encoding = given_key(run, "encoding"),
                           .separator = given_key(run, "separator"),
                           .decimal = given_key(run, "decimal")};
}

/* Refuses a --set of any other key, which would be missing from the printed config, unnoticed. */
static bool check_assignments(const arguments *args, error *err) {
    static const char *const followed[] = {
        "data.label=",     "data.count=",   "data.weight=", "data.encoding=",
        "data.separator=", "data.decimal=", "runtime."};
    for (size_t i = 0; i < args->assignment_count; i++) {
        span given = span_of(args->assignments[i]);
        bool is_followed = false;
        for (size_t k = 0; k < COUNT_OF(followed); k++)
            is_followed |= span_starts_with(given, span_of(followed[k]));
        if (!is_followed)
            return fail(err, ERROR_USAGE,
                        "--set %s would do nothing: init does not guess that key; add it to the "
                        "config that it prints",
                        span_printable(given).text);
    }
    return true;
}

static bool write_text(const guess *g, char **text, error *err) {
    size_t size;
    FILE *out = open_memstream(text, &size);
    if (out)
        config_text_print(g, out);
    return (out && fclose(out) == 0) || fail_errno(err, "cannot write the config");
}

/* Binding it first means that a config which train would refuse is never printed. */
static bool print_config(const invocation *run, const char *text, error *err) {
    model_settings *settings = model_settings_of_config(span_of(text), "the guessed config", err);
    if (!settings) {
        err->kind = ERROR_INVALID;
        return false;
    }
    if (run->args.flags[FLAG_JSON])
        puts(settings->json);
    else
        fputs(text, stdout);
    model_settings_free(settings);
    return true;
}

bool command_init(invocation *run, error *err) {
    const arguments *args = &run->args;
    if (!check_assignments(args, err))
        return false;
    const data_settings given = given_settings(run);
    sample sampled;
    guess g = {0};
    char *text = NULL;
    bool ok = sample_read(&sampled, args->operands, args->operand_count, &given, err) &&
              (guess_make(&g, &sampled, &given, err) ||
               fail_at(err, "%s", name_of_path(args->operands[0]))) &&
              write_text(&g, &text, err) && print_config(run, text, err);
    free(text);
    guess_free(&g);
    sample_free(&sampled);
    return ok;
}
