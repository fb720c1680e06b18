#include "cli/common/arguments.h"

#include "base/memory.h"
#include "base/span.h"

typedef struct {
    const char *name, *short_name, *value, *help;
} flag_text;

static const flag_text known[FLAG_COUNT] = {
    [FLAG_OUT] = {"--out", "-o", "CKPT", "the checkpoint folder to write"},
    [FLAG_FROM] = {"--from", NULL, "CKPT", "start from this checkpoint"},
    [FLAG_SCORES] = {"--scores", NULL, "FILE", "write each example's score before it is learned"},
    [FLAG_VALID] = {"--valid", NULL, "DATA...",
                    "files, up to the next flag, that choose the best epoch"},
    [FLAG_VALID_SAMPLE_RATE] = {"--valid-sample-rate", NULL, "RATE",
                                "the share of examples without a click that --valid kept"},
    [FLAG_RESUME] = {"--resume", NULL, NULL, "go on with the run in --out, if there is one"},
    [FLAG_START_OVER] = {"--start-over", NULL, NULL, "give up an unfinished run in --out"},
    [FLAG_GROUP] = {"--group", NULL, "COLUMN", "also measure the ranking within each group"},
    [FLAG_K] = {"--k", NULL, "5,10", "the ranks at which NDCG and MAP are cut"},
    [FLAG_REPORT] = {"--report", NULL, "FILE", "also write the plots, as one HTML file"},
    [FLAG_SKIP_BAD_ROWS] = {"--skip-bad-rows", NULL, NULL,
                            "count bad rows, and go on without them"},
    [FLAG_COLD_START] = {"--cold-start", NULL, NULL,
                         "start an empty state with an untrained model"},
    [FLAG_PUBLISH] = {"--publish", NULL, NULL, "be a fleet's one learner: keep the model in Redis"},
    [FLAG_REPLICA] = {"--replica", NULL, NULL, "serve what a learner publishes in Redis"},
    [FLAG_STATE] = {"--state", NULL, "DIR", "the daemon's state folder"},
    [FLAG_LISTEN] = {"--listen", NULL, "ADDR", "gRPC address (127.0.0.1:7070)"},
    [FLAG_HTTP] = {"--http", NULL, "ADDR",
                   "HTTP address: status, metrics and JSON (127.0.0.1:7071)"},
    [FLAG_ADMIN] = {"--admin", NULL, "ADDR", "also take operators' commands here; needs a token"},
    [FLAG_SERVER] = {"--server", NULL, "ADDR",
                     "a daemon's --listen address, or to operate it its --admin"},
    [FLAG_ADMIN_TOKEN_FILE] = {"--admin-token-file", NULL, "FILE",
                               "holds the token of --admin; or set CLICKD_ADMIN_TOKEN"},
    [FLAG_PREDICT_TOKEN_FILE] = {"--predict-token-file", NULL, "FILE",
                                 "holds the token for scores; or set CLICKD_PREDICT_TOKEN"},
    [FLAG_FEEDBACK_TOKEN_FILE] = {"--feedback-token-file", NULL, "FILE",
                                  "holds the token for feedback; or set CLICKD_FEEDBACK_TOKEN"},
    [FLAG_MONITOR_TOKEN_FILE] = {"--monitor-token-file", NULL, "FILE",
                                 "holds the token for metrics; or set CLICKD_MONITOR_TOKEN"},
    [FLAG_TLS_CERT] = {"--tls-cert", NULL, "FILE", "this side's certificate and its chain, in PEM"},
    [FLAG_TLS_KEY] = {"--tls-key", NULL, "FILE", "the private key of --tls-cert"},
    [FLAG_TLS_CA] = {"--tls-ca", NULL, "FILE",
                     "the other side must have a certificate from these authorities"},
    [FLAG_REDIS] = {"--redis", NULL, "URL", "redis://HOST:PORT; or set CLICKD_REDIS_URL"},
    [FLAG_FORCE] = {"--force", NULL, NULL, "load it whatever the quality gate says"},
    [FLAG_CATCH_UP] = {"--catch-up", NULL, NULL, "first learn what the journal has after it"},
    [FLAG_SINCE] = {"--since", NULL, "TIME", "only the feedback that was received from TIME on"},
    [FLAG_UNTIL] = {"--until", NULL, "TIME",
                    "only as far as TIME, such as 2026-03-01T14:30Z or 2h"},
    [FLAG_SKIP] = {"--skip", NULL, NULL, "go on without the feedback that waits"},
    [FLAG_LEAVE_OUT] = {"--leave-out", NULL, "FROM..TO", "without what was received in that span"},
    [FLAG_CONFIG] = {"--config", "-c", "CONFIG", "a YAML config"},
    [FLAG_SET] = {"--set", NULL, "KEY=VALUE", "override a config key; may be repeated"},
    [FLAG_JSON] = {"--json", NULL, NULL, "print the result as one JSON object"},
    [FLAG_LOG_FORMAT] = {"--log-format", NULL, "text|json",
                         "the form of logs; or set CLICKD_LOG_FORMAT"},
    [FLAG_HELP] = {"--help", "-h", NULL, "print help"},
    [FLAG_VERSION] = {"--version", NULL, NULL, "print the version"},
};

/* A few flags take another kind of value in one command. `command` may be NULL. */
static flag_text text_in(const char *command, flag f) {
    span name = span_of(command ? command : "");
    if (f == FLAG_OUT && span_is(name, "export"))
        return (flag_text){"--out", "-o", "FILE", "the file to write, in place of standard output"};
    if (f == FLAG_SINCE && span_is(name, "export"))
        return (flag_text){"--since", NULL, "CKPT|TIME",
                           "only what CKPT has not learned, or what came from TIME on"};
    if (f == FLAG_SINCE && span_is(name, "load"))
        return (flag_text){"--since", NULL, "TIME|never",
                           "first learn the feedback from TIME on, or none of it"};
    return known[f];
}

static bool find_flag(span name, flag *found, error *err) {
    flag nearest = 0;
    for (flag f = 0; f < FLAG_COUNT; f++) {
        *found = f;
        if (span_is(name, known[f].name) ||
            (known[f].short_name && span_is(name, known[f].short_name)))
            return true;
        if (span_distance(name, span_of(known[f].name)) <
            span_distance(name, span_of(known[nearest].name)))
            nearest = f;
    }
    return fail(err, ERROR_USAGE, "unknown flag %s; the nearest known flag is %s",
                span_printable(name).text, known[nearest].name);
}

/* A pattern cannot expand after "--valid=", and before the command the next word may be that. */
static void take_valid_paths(char ***word, const char *first, arguments *args) {
    bool takes_more = first == **word && args->command;
    args->valid_paths[args->valid_count++] = first;
    while (takes_more && (*word)[1] && (*word)[1][0] != '-') {
        args->valid_paths[args->valid_count++] = *++*word;
        args->valid_took_several = true;
    }
}

/* Moves `*word` on if the value is the next word. argv ends with NULL. */
static bool parse_flag(char ***word, arguments *args, error *err) {
    const char *equals = strchrnul(**word, '=');
    flag f;
    if (!find_flag((span){**word, (size_t)(equals - **word)}, &f, err))
        return false;
    if (!known[f].value && *equals)
        return fail(err, ERROR_USAGE, "%s takes no value", known[f].name);
    const char *value = !known[f].value ? "" : *equals ? equals + 1 : *++*word;
    if (known[f].value && (!value || !value[0] || (!*equals && strncmp(value, "--", 2) == 0)))
        return fail(err, ERROR_USAGE, "%s needs a value: %s", known[f].name,
                    text_in(args->command, f).value);
    if (f == FLAG_SET)
        args->assignments[args->assignment_count++] = value;
    else if (f == FLAG_VALID)
        take_valid_paths(word, value, args);
    else if (args->flags[f] && known[f].value)
        return fail(err, ERROR_USAGE, "%s is given twice", known[f].name);
    args->flags[f] = value;
    return true;
}

bool arguments_parse(int argc, char **argv, arguments *args, error *err) {
    *args = (arguments){.operands = memory_zeroed((size_t)argc, sizeof(char *), err),
                        .assignments = memory_zeroed((size_t)argc, sizeof(char *), err),
                        .valid_paths = memory_zeroed((size_t)argc, sizeof(char *), err)};
    if (!args->operands || !args->assignments || !args->valid_paths)
        return false;
    bool flags_ended = false;
    for (char **word = argv + 1; word < argv + argc && *word; word++) {
        bool is_flag = !flags_ended && (*word)[0] == '-' && (*word)[1] != '\0';
        if (is_flag && strcmp(*word, "--") == 0)
            flags_ended = true;
        else if (is_flag && !parse_flag(&word, args, err))
            return false;
        else if (!args->command && strcmp(*word, "help") == 0)
            args->flags[FLAG_HELP] = "";
        else if (!is_flag)
            *(args->command ? &args->operands[args->operand_count++] : &args->command) = *word;
    }
    return true;
}

void arguments_free(arguments *args) {
    free(args->operands);
    free(args->assignments);
    free(args->valid_paths);
}

const char *flag_name(flag f) {
    return known[f].name;
}

bool arguments_check_flags(const arguments *args, flag_set allowed, flag_set required, error *err) {
    for (flag f = 0; f < FLAG_COUNT; f++) {
        if (args->flags[f] && !(allowed & FLAG_BIT(f)))
            return fail(err, ERROR_USAGE, "%s does not take %s", args->command, known[f].name);
        if (!args->flags[f] && (required & FLAG_BIT(f)))
            return fail(err, ERROR_USAGE, "%s needs %s %s", args->command, known[f].name,
                        known[f].value);
    }
    return true;
}

bool arguments_check_go_with(const arguments *args, flag_set flags, flag needed, error *err) {
    for (flag f = 0; f < FLAG_COUNT && !args->flags[needed]; f++)
        if (args->flags[f] && (flags & FLAG_BIT(f)))
            return fail(err, ERROR_USAGE, "%s goes with %s", known[f].name, known[needed].name);
    return true;
}

void arguments_describe_flags(const char *command, flag_set set, FILE *out) {
    for (flag f = 0; f < FLAG_COUNT; f++) {
        if (!(set & FLAG_BIT(f)))
            continue;
        flag_text t = text_in(command, f);
        char form[48];
        snprintf(form, sizeof form, "%s%s%s %s", t.short_name ? t.short_name : "",
                 t.short_name ? ", " : "", t.name, t.value ? t.value : "");
        fprintf(out, "  %-23s %s\n", form, t.help);
    }
}
