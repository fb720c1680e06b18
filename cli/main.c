#include "base/lmdb/damage.h"
#include "base/log.h"
#include "base/memory.h"
#include "cli/client/admin_client.h"
#include "cli/commands/commands.h"
#include "cli/common/ranks.h"
#include "daemon/net/redis/command_line.h"

enum { EXIT_USAGE = 2, MANY = 1 << 30 };

#define F(name) FLAG_BIT(FLAG_##name)
#define CONFIGURED (F(CONFIG) | F(SET))
#define OPERATING (ADMIN_TARGET_FLAGS | F(JSON))
#define REPLAY_FLAGS (F(STATE) | F(FROM) | F(OUT))

#define EVERY_SECTION MODEL_SECTIONS ", runtime, feedback, rollout, fleet, server"

typedef struct {
    const char *name, *usage, *summary;
    command_function *run;
    size_t least_operands, most_operands;
    flag_set flags, required_flags;
    const char *sections; /* of the config, that it reads; NULL if it takes no --set */
    flag_set dependent;   /* flags that do nothing without `needed` */
    flag needed;
} command;

static const command commands[] = {
    {"init", "DATA...", "print a config guessed from the data", command_init, 1, MANY,
     CONFIGURED | F(JSON), .sections = "data"},
    {"train",
     "-c CONFIG DATA... --out CKPT [--from CKPT] [--valid DATA...] [--resume] [--scores FILE]",
     "train on data files, and write a checkpoint", command_train, 1, MANY,
     F(OUT) | F(FROM) | F(SCORES) | F(VALID) | F(VALID_SAMPLE_RATE) | F(RESUME) | F(START_OVER) |
         F(SKIP_BAD_ROWS) | CONFIGURED | F(JSON),
     F(OUT), .sections = MODEL_SECTIONS ", runtime", .dependent = F(VALID_SAMPLE_RATE),
     .needed = FLAG_VALID},
    {"eval", "CKPT DATA... [--group COLUMN] [--k 5,10] [--report FILE]",
     "measure a checkpoint's AUC, logloss, calibration and ranking", command_eval, 2, MANY,
     F(GROUP) | F(K) | F(REPORT) | F(SKIP_BAD_ROWS) | CONFIGURED | F(JSON),
     .sections = MODEL_SECTIONS ", runtime"},
    {"predict", "(CKPT | --server ADDR) DATA...", "print one score per example", command_predict, 1,
     MANY, F(SERVER) | F(PREDICT_TOKEN_FILE) | TLS_FLAGS | F(SKIP_BAD_ROWS) | CONFIGURED | F(JSON),
     .sections = MODEL_SECTIONS ", runtime", .dependent = F(PREDICT_TOKEN_FILE) | TLS_FLAGS,
     .needed = FLAG_SERVER},
    {"inspect", "CKPT", "verify a checkpoint, and print its settings, sizes and digest",
     command_inspect, 1, 1, .flags = F(JSON)},
    {"serve",
     "[-c CONFIG] [--from CKPT | --cold-start | --replica] --state DIR [--listen ADDR] "
     "[--http ADDR] [--redis URL [--publish]] [--admin ADDR]",
     "run the daemon: score over gRPC, and learn from feedback", command_serve, 0, 0,
     F(STATE) | F(FROM) | F(COLD_START) | F(PUBLISH) | F(REPLICA) | F(LISTEN) | F(HTTP) | F(REDIS) |
         F(ADMIN) | F(ADMIN_TOKEN_FILE) | F(PREDICT_TOKEN_FILE) | F(FEEDBACK_TOKEN_FILE) |
         F(MONITOR_TOKEN_FILE) | TLS_FLAGS | CONFIGURED,
     F(STATE), .sections = EVERY_SECTION},
    {"feed", "DATA... (--server ADDR | -c CONFIG --redis URL)",
     "send labelled examples as feedback", command_feed, 1, MANY,
     F(SERVER) | F(FEEDBACK_TOKEN_FILE) | TLS_FLAGS | F(REDIS) | F(SKIP_BAD_ROWS) | CONFIGURED |
         F(JSON),
     .sections = MODEL_SECTIONS ", feedback", .dependent = F(FEEDBACK_TOKEN_FILE),
     .needed = FLAG_SERVER},
    {"status", ADMIN_TARGET_USAGE, "show what a daemon serves and has learned", command_status, 0,
     0, .flags = OPERATING},
    {"save", "CKPT " ADMIN_TARGET_USAGE, "write a daemon's weights to a checkpoint", command_save,
     1, 1, .flags = OPERATING},
    {"load", "CKPT " ADMIN_TARGET_USAGE " [--catch-up | --since TIME|never] [--force]",
     "swap a checkpoint into a running daemon", command_load, 1, 1,
     OPERATING | F(CATCH_UP) | F(SINCE) | F(FORCE) | F(SET), .sections = MODEL_SECTIONS},
    {"rollback", ADMIN_TARGET_USAGE, "serve the previous version again, and pause learning",
     command_rollback, 0, 0, .flags = OPERATING},
    {"pause", ADMIN_TARGET_USAGE, "stop learning; feedback waits in the journal", command_pause, 0,
     0, .flags = OPERATING},
    {"resume", ADMIN_TARGET_USAGE " [--skip [--since TIME] [--until TIME]]",
     "go on learning, after a pause or a halt", command_resume, 0, 0,
     .flags = OPERATING | F(SKIP) | F(SINCE) | F(UNTIL)},
    {"forget", "FEATURE ID... " ADMIN_TARGET_USAGE, "remove the rows of some ids from a daemon",
     command_forget, 2, MANY, .flags = OPERATING},
    {"replay", "--state DIR --from CKPT --out CKPT [--until TIME] [--leave-out FROM..TO]",
     "rebuild a daemon's weights from a checkpoint and its journal", command_replay, 0, 0,
     REPLAY_FLAGS | F(UNTIL) | F(LEAVE_OUT) | CONFIGURED | F(JSON), REPLAY_FLAGS,
     .sections = MODEL_SECTIONS ", runtime"},
    {"export", "--state DIR [--since CKPT|TIME] [--until TIME] [--out FILE]",
     "write a journal's labelled and joined examples as JSON Lines", command_export, 0, 0,
     F(STATE) | F(SINCE) | F(UNTIL) | F(OUT) | F(JSON), F(STATE), .dependent = F(JSON),
     .needed = FLAG_OUT},
    {"selftest", "", "compare the GPU's results with the CPU's", command_selftest, 0, 0,
     CONFIGURED | F(JSON), .sections = "runtime"},
    {"demo", "", "watch a daemon score and learn simulated ad traffic", command_demo, 0, 0,
     F(SET) | F(JSON), .sections = EVERY_SECTION},
    {"bench", "", "measure scoring and training speed", command_bench, 0, 0, CONFIGURED | F(JSON),
     .sections = "runtime"},
};

static void print_overview(FILE *out) {
    fputs("clickd serves click-through-rate predictions, and keeps learning from the clicks.\n\n"
          "usage: clickd COMMAND [ARGUMENTS]      (clickd COMMAND --help tells more)\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("\nMany commands take these; the help of each tells:\n", out);
    arguments_describe_flags(NULL, CONFIGURED | F(JSON), out);
    fputs("\nEvery command takes these:\n", out);
    arguments_describe_flags(NULL, COMMON_FLAGS, out);
}

static void print_help(const command *c) {
    printf("usage: clickd %s %s\n\n%s\n\n", c->name, c->usage, c->summary);
    arguments_describe_flags(c->name, c->flags | COMMON_FLAGS, stdout);
}

static const command *find_command(const char *name, error *err) {
    const command *nearest = commands;
    for (const command *c = commands; c < commands + COUNT_OF(commands); c++)
        if (span_distance(span_of(name), span_of(c->name)) <
            span_distance(span_of(name), span_of(nearest->name)))
            nearest = c;
    if (strcmp(name, nearest->name) == 0)
        return nearest;
    error_set(err, ERROR_USAGE, "unknown command \"%s\"; the nearest is %s (see clickd --help)",
              span_printable(span_of(name)).text, nearest->name);
    return NULL;
}

static bool check_operands(const command *c, const arguments *args, error *err) {
    size_t count = args->operand_count;
    if (count == 0 && args->valid_took_several)
        return fail(err, ERROR_USAGE,
                    "--valid takes every file up to the next flag, which leaves none to train on; "
                    "name the training data before --valid");
    return (count >= c->least_operands && count <= c->most_operands) ||
           fail(err, ERROR_USAGE, "too %s arguments", count < c->least_operands ? "few" : "many");
}

/* A mistake leaves the command's usage in `usage`. --set is judged later, key by key. */
static bool check_usage(const command *c, const arguments *args, printable *usage, error *err) {
    if (args->flags[FLAG_CONFIG] && (c->flags & CONFIGURED) == F(SET))
        return fail(err, ERROR_USAGE, "%s does not take --config; change a setting with --set",
                    c->name);
    bool ok =
        arguments_check_flags(args, c->flags | F(SET) | COMMON_FLAGS, c->required_flags, err) &&
        arguments_check_go_with(args, c->dependent, c->needed, err) && check_operands(c, args, err);
    if (!ok)
        snprintf(usage->text, sizeof usage->text, "usage: clickd %s %s", c->name, c->usage);
    return ok;
}

static bool choose_log_format(const arguments *args, error *err) {
    const char *flagged = args->flags[FLAG_LOG_FORMAT];
    const char *format = flagged ? flagged : getenv("CLICKD_LOG_FORMAT");
    if (!format || !format[0] || strcmp(format, "text") == 0)
        return true;
    if (strcmp(format, "json") != 0)
        return fail(err, ERROR_USAGE, "%s is \"%s\"; use text or json",
                    flagged ? "--log-format" : "CLICKD_LOG_FORMAT",
                    span_printable(span_of(format)).text);
    log_use_writer(json_write_log_line);
    return true;
}

static bool dispatch(invocation *run, printable *usage, error *err) {
    const arguments *args = &run->args;
    if (args->flags[FLAG_VERSION]) {
        puts("clickd " CLICKD_VERSION);
        return true;
    }
    if (!args->command) {
        print_overview(args->flags[FLAG_HELP] ? stdout : stderr);
        return args->flags[FLAG_HELP] || fail(err, ERROR_USAGE, "no command was given");
    }
    const command *c = find_command(args->command, err);
    if (c && args->flags[FLAG_HELP]) {
        print_help(c);
        return true;
    }
    bool spreads = c && (c->run == command_train || c->run == command_eval);
    return c && (!spreads || ranks_join(args, &run->ranks, err)) &&
           check_usage(c, args, usage, err) && invocation_configure(run, err) &&
           invocation_check_sections(run, c->sections, err) && c->run(run, err);
}

int main(int argc, char **argv) {
    invocation run = {0};
    printable usage = {""};
    /* jansson tells of its failures by NULL alone, and has no other cause than this. */
    error err = ERROR_OF(ERROR_FAILED, "out of memory");
    damage_watch();
    bool parsed = redis_hide_command_line(argv, &run.memory, &err) &&
                  arguments_parse(argc, argv, &run.args, &err);
    bool ok = choose_log_format(&run.args, &err) && parsed && dispatch(&run, &usage, &err);
    if (ok && (fflush(stdout) != 0 || ferror(stdout)))
        ok = fail_errno(&err, "cannot write to standard output");
    arguments_free(&run.args);
    arena_free(&run.memory);
    int status = ok ? EXIT_SUCCESS : err.kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
    if (ok)
        ranks_leave(run.ranks);
    else
        ranks_fail(run.ranks, &err, usage.text, status);
    return status;
}
