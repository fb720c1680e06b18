#include "cli/common/invocation.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/time_text.h"

static const field process_fields[] = {
    {FIELD(invocation, runtime, FIELD_SECTION), .fields = runtime_settings_fields},
    {FIELD(invocation, feedback, FIELD_SECTION), .fields = feedback_settings_fields},
    {FIELD(invocation, rollout, FIELD_SECTION), .fields = rollout_settings_fields},
    {FIELD(invocation, fleet, FIELD_SECTION), .fields = fleet_settings_fields},
    {FIELD(invocation, server, FIELD_SECTION), .fields = server_settings_fields},
    {0},
};

bool invocation_configure(invocation *run, error *err) {
    const field *const tables[] = {model_settings_fields, process_fields};
    const char *path = run->args.flags[FLAG_CONFIG];
    run->config = path ? config_parse_file(path, &run->memory, err)
                       : config_parse(span_of(""), "the config", &run->memory, err);
    if (!run->config)
        return false;
    for (size_t i = 0; i < run->args.assignment_count; i++)
        if (!config_assign(run->config, run->args.assignments[i], &run->memory, err))
            return false;
    return config_check_keys(run->config, tables, COUNT_OF(tables), err) &&
           config_bind(run->config, process_fields, run, &run->memory, err);
}

static span section_of(const char *assignment) {
    return (span){assignment, strcspn(assignment, ".=")};
}

static bool is_listed(span section, const char *list) {
    for (const char *at = list; at && *at; at += strspn(at, ", ")) {
        span listed = {at, strcspn(at, ",")};
        if (span_equal(listed, section))
            return true;
        at += listed.size;
    }
    return false;
}

bool invocation_check_sections(const invocation *run, const char *sections, error *err) {
    const arguments *args = &run->args;
    for (size_t i = 0; i < args->assignment_count; i++) {
        span section = section_of(args->assignments[i]);
        if (!span_is(section, "runtime") && !is_listed(section, sections))
            return fail(err, ERROR_USAGE, "--set %s would do nothing: %s reads %s%s",
                        span_printable(span_of(args->assignments[i])).text, args->command,
                        sections ? "only " : "no settings", sections ? sections : "");
    }
    return true;
}

const backend *invocation_device(const invocation *run, error *err) {
    return device_open(run->runtime.device, run->runtime.instructions, err);
}

bool invocation_redis(invocation *run, const redis_url **url, error *err) {
    const char *text = run->args.flags[FLAG_REDIS];
    text = text ? text : getenv("CLICKD_REDIS_URL");
    *url = NULL;
    if (!text || !text[0])
        return true;
    redis_url *parsed = arena_allocate(&run->memory, 1, sizeof *parsed, err);
    *url = parsed;
    return parsed && redis_url_parse(text, &run->memory, parsed, err);
}

bool invocation_time(const invocation *run, flag f, uint64_t *time, error *err) {
    const char *text = run->args.flags[f];
    return !text || time_parse(text, clock_wall_ms(), time, err) ||
           fail_at(err, "%s", flag_name(f));
}

bool invocation_sets(const invocation *run, const char *key) {
    for (size_t i = 0; i < run->args.assignment_count; i++) {
        span given = {run->args.assignments[i], strcspn(run->args.assignments[i], "=")};
        if (span_starts_with(span_of(key), given) && (!key[given.size] || key[given.size] == '.'))
            return true;
    }
    return false;
}

bool assignment_is_for_model(const char *assignment) {
    for (const field *f = model_settings_fields; f->key; f++)
        if (span_is(section_of(assignment), f->key))
            return true;
    return false;
}

static bool print_value(invocation *run, const char *key, json_t *value, error *err);

static bool print_members(invocation *run, const char *prefix, json_t *object, error *err) {
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = arena_format(&run->memory, err, "%s%s%s", prefix, prefix[0] ? "." : "",
                                       json_object_iter_key(at));
        if (!key || !print_value(run, key, json_object_iter_value(at), err))
            return false;
    }
    return true;
}

/* `key` is NULL for a whole document. */
static bool print_as_json(invocation *run, const char *key, json_t *value, error *err) {
    const char *text = json_text(value, false, &run->memory, err);
    if (text)
        printf("%s%s%s\n", key ? key : "", key ? ": " : "", text);
    return text != NULL;
}

static void print_text(const char *key, span text) {
    printf("%s: ", key);
    while (text.size > 0)
        fputs(text_show_next(&text).text, stdout);
    putchar('\n');
}

/* A list of objects gets a line for each. */
static bool print_value(invocation *run, const char *key, json_t *value, error *err) {
    if (json_is_object(value))
        return print_members(run, key, value, err);
    if (json_is_object(json_array_get(value, 0))) {
        for (size_t i = 0; i < json_array_size(value); i++)
            if (!print_as_json(run, key, json_array_get(value, i), err))
                return false;
    } else if (json_is_string(value)) {
        print_text(key, span_of(json_string_value(value)));
    } else if (json_is_real(value)) {
        printf(fabs(json_real_value(value)) < 1e4 ? "%s: %.4g\n" : "%s: %.0f\n", key,
               json_real_value(value));
    } else {
        return print_as_json(run, key, value, err);
    }
    return true;
}

bool invocation_report(invocation *run, json_t *result, error *err) {
    bool ok = result && json_check_memory(err) &&
              (!team_leads(run->ranks) ||
               (run->args.flags[FLAG_JSON] ? print_as_json(run, NULL, result, err)
                                           : print_members(run, "", result, err)));
    json_decref(result);
    return ok;
}
