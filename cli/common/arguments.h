/* The command line. Flags may stand anywhere, and "--" ends them. `--valid` takes all the words up
 * to the next flag, so that the files of a shell pattern stay together. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef enum {
    FLAG_OUT,
    FLAG_FROM,
    FLAG_SCORES,
    FLAG_VALID,
    FLAG_VALID_SAMPLE_RATE,
    FLAG_RESUME,
    FLAG_START_OVER,
    FLAG_GROUP,
    FLAG_K,
    FLAG_REPORT,
    FLAG_SKIP_BAD_ROWS,
    FLAG_COLD_START,
    FLAG_PUBLISH,
    FLAG_REPLICA,
    FLAG_STATE,
    FLAG_LISTEN,
    FLAG_HTTP,
    FLAG_ADMIN,
    FLAG_SERVER,
    FLAG_ADMIN_TOKEN_FILE,
    FLAG_PREDICT_TOKEN_FILE,
    FLAG_FEEDBACK_TOKEN_FILE,
    FLAG_MONITOR_TOKEN_FILE,
    FLAG_TLS_CERT,
    FLAG_TLS_KEY,
    FLAG_TLS_CA,
    FLAG_REDIS,
    FLAG_FORCE,
    FLAG_CATCH_UP,
    FLAG_SINCE,
    FLAG_UNTIL,
    FLAG_SKIP,
    FLAG_LEAVE_OUT,
    FLAG_CONFIG,
    FLAG_SET,
    FLAG_JSON,
    /* Every command takes these. */
    FLAG_LOG_FORMAT,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_COUNT,
} flag;

typedef uint64_t flag_set;
_Static_assert(FLAG_COUNT <= 64, "a flag_set needs a bit for each flag");

#define FLAG_BIT(f) ((flag_set)1 << (f))
#define COMMON_FLAGS (~(flag_set)0 << FLAG_LOG_FORMAT)

typedef struct {
    const char *command; /* NULL when there is none */
    const char **operands, **assignments, **valid_paths;
    size_t operand_count, assignment_count, valid_count;
    bool valid_took_several;       /* one --valid took words that may be meant as operands */
    const char *flags[FLAG_COUNT]; /* each one's value, "" if it takes none, NULL when absent */
} arguments;

/* Borrows argv's texts. Free the arguments even if this fails. */
bool arguments_parse(int argc, char **argv, arguments *args, error *err);
void arguments_free(arguments *args);

const char *flag_name(flag f);

bool arguments_check_flags(const arguments *args, flag_set allowed, flag_set required, error *err);

/* Refuses any of the flags, unless `needed` is given too. */
bool arguments_check_go_with(const arguments *args, flag_set flags, flag needed, error *err);

/* Prints a line of help for each flag, as `command` takes it. NULL stands for any command. */
void arguments_describe_flags(const char *command, flag_set set, FILE *out);
