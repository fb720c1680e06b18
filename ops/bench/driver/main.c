/* clickd-driver: the product's libraries under a stopwatch, for the speed benchmark and for
 * profiling. It is not installed, and its command line may change at any time. */
#include "base/memory.h"
#include "model/checkpoint/checkpoint.h"
#include "model/store/runtime.h"
#include "ops/bench/driver/make.h"
#include "ops/bench/driver/session.h"

#include <stdio.h>
#include <sys/stat.h>

static const char usage[] =
    "usage: clickd-driver make CONFIG ROWS CHECKPOINT [KEY=VALUE...]\n"
    "       clickd-driver store CHECKPOINT STORE [KEY=VALUE...]\n"
    "       clickd-driver run CHECKPOINT|STORE [KEY=VALUE...]\n\n"
    "make   saves a model with ROWS rows in all, and random weights from train.seed\n"
    "store  loads a checkpoint into a new file, which opens at once, but cannot learn\n"
    "run    uses the CPU unless runtime.device is cuda, and answers each line of standard input\n"
    "       with a line of JSON:\n"
    "  preload                          offers every row to the cache\n"
    "  score FILE FIRST COUNT [SCORES]  times PredictRequest messages\n"
    "  lanes COUNT                      from now on, score on so many threads at once; 0 undoes "
    "it\n"
    "  learn FILE FIRST COUNT [SCORES]  times Feedback messages, a step each\n"
    "  commit                           times a commit of what was learned\n\n"
    "In a FILE, each message follows its size: 4 bytes, little-endian. FIRST counts from 0.\n"
    "SCORES is written as raw 32-bit floats. To profile:\n"
    "  (echo preload; yes 'score FILE 0 500' | head -50) | perf record clickd-driver run STORE";

typedef struct {
    char **operands;
    config_node *config;
    runtime_settings runtime;
    arena memory;
} options;

static const field process_fields[] = {
    {FIELD(options, runtime, FIELD_SECTION), .fields = runtime_settings_fields},
    {0},
};

static bool configure(options *o, const char *path, char **assignments, error *err) {
    const field *const tables[] = {model_settings_fields, process_fields};
    o->config = path ? config_parse_file(path, &o->memory, err)
                     : config_parse(span_of(""), "the config", &o->memory, err);
    if (!o->config)
        return false;
    for (; *assignments; assignments++)
        if (!config_assign(o->config, *assignments, &o->memory, err))
            return false;
    return config_check_keys(o->config, tables, COUNT_OF(tables), err) &&
           config_bind(o->config, process_fields, o, &o->memory, err);
}

static bool make(const options *o, error *err) {
    uint64_t rows;
    model_settings *settings =
        parse_count(o->operands[1], &rows, err) ? model_settings_bind(o->config, err) : NULL;
    bool ok = settings && make_checkpoint(settings, rows, o->operands[2], err);
    model_settings_free(settings);
    return ok;
}

static row_store *load(const options *o, const char *store_path, error *err) {
    manifest m;
    model_settings *settings = manifest_read(&m, o->operands[0], err)
                                   ? manifest_settings_under(&m, o->config, SAME_FEATURES, err)
                                   : NULL;
    row_store *rows =
        settings ? checkpoint_load(o->operands[0], &m, settings, store_path, err) : NULL;
    model_settings_free(settings);
    manifest_free(&m);
    return rows;
}

static bool store(const options *o, error *err) {
    row_store *rows = load(o, o->operands[1], err);
    bool ok = rows != NULL;
    row_store_close(rows);
    return ok;
}

/* The card is not compared with the CPU here: the benchmarks check its scores themselves, and the
 * recorder computes none. */
static const backend *open_device(const runtime_settings *runtime, error *err) {
    return runtime->device == DEVICE_CUDA ? device_open_cuda(err)
                                          : cpu_backend(runtime->instructions, err);
}

static bool run(const options *o, error *err) {
    struct stat about;
    bool is_store = stat(o->operands[0], &about) == 0 && S_ISREG(about.st_mode);
    const backend *device = open_device(&o->runtime, err);
    if (!device)
        return false;
    row_store *rows = is_store ? row_store_open(o->operands[0], err) : load(o, NULL, err);
    model *m = model_open(rows, runtime_model_options(&o->runtime, device), err);
    bool ok = m && session_run(m, o->runtime.threads, !is_store, err);
    model_close(m);
    return ok;
}

static const struct {
    const char *name;
    int operands;
    bool reads_config; /* from its first operand */
    bool (*run)(const options *o, error *err);
} modes[] = {{"make", 3, true, make}, {"store", 2, false, store}, {"run", 1, false, run}};

static bool dispatch(int argc, char **argv, options *o, error *err) {
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (argc < 2 + modes[i].operands || strcmp(argv[1], modes[i].name) != 0)
            continue;
        o->operands = argv + 2;
        const char *config = modes[i].reads_config ? o->operands[0] : NULL;
        return configure(o, config, o->operands + modes[i].operands, err) && modes[i].run(o, err);
    }
    fprintf(stderr, "%s\n\n", usage);
    return fail(err, ERROR_USAGE, "the command line is none of these");
}

int main(int argc, char **argv) {
    options o = {0};
    error err = ERROR_OF(ERROR_FAILED, "out of memory");
    bool ok = dispatch(argc, argv, &o, &err);
    arena_free(&o.memory);
    if (ok)
        return EXIT_SUCCESS;
    fprintf(stderr, "clickd-driver: %s\n", err.message);
    return err.kind == ERROR_USAGE ? 2 : EXIT_FAILURE;
}
