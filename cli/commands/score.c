/* eval and predict: a checkpoint's scores for files, measured or printed. */
#include "cli/commands/commands.h"
#include "cli/offline/inputs.h"
#include "cli/offline/outputs.h"
#include "cli/offline/scores.h"
#include "cli/reports/html_report.h"
#include "model/metrics/team_meter.h"

enum { MOST_RANK_DIGITS = 9 };

/* Takes each block's scores, and at the end NULL. */
typedef bool score_sink(void *context, const example_source *source, const float *scores,
                        error *err);

static bool score_files(const invocation *run, bool labelled, score_sink *sink, void *context,
                        error *err) {
    model *m = offline_model(run, run->args.operands[0], TO_SCORE, DEVICE_AUTO, err);
    scorer *s = m ? scorer_create(m, run->runtime.threads, err) : NULL;
    example_source source = {0};
    const float *scores;
    path_list data = data_operands(run, 1);
    if (s && labelled)
        data.sampling = sampling_of_operands(run, m->settings, 1);
    data.is_only_scored = true;
    bool ok = s && source_open(&source, data, m->settings, labelled,
                               labelled ? "evaluating" : scoring_activity(), err);
    do
        ok =
            ok && score_next_block(s, &source, &scores, err) && sink(context, &source, scores, err);
    while (ok && scores);
    source_close(&source);
    scorer_destroy(s);
    model_close(m);
    return ok;
}

typedef struct {
    team_meter meter;
    uint64_t bad_rows;
    bool has_weight;    /* some example weighs more than 0 */
    html_report *plots; /* NULL without --report */
} evaluation;

static bool parse_cuts(const arguments *args, rank_cuts *cuts, error *err) {
    const char *text = args->flags[FLAG_K] ? args->flags[FLAG_K] : "5,10";
    if (!args->flags[FLAG_GROUP])
        return !args->flags[FLAG_K] || fail(err, ERROR_USAGE, "--k needs --group COLUMN");
    for (const char *at = text; cuts->count < MOST_CUTS; at++) {
        at += strspn(at, " ");
        size_t digits = strspn(at, "0123456789");
        uint32_t rank = digits > 0 && digits <= MOST_RANK_DIGITS ? strtoul(at, NULL, 10) : 0;
        at += digits;
        if (rank == 0 || (*at != ',' && *at != '\0'))
            break;
        cuts->ranks[cuts->count++] = rank;
        if (*at == '\0')
            return true;
    }
    return fail(err, ERROR_USAGE, "--k %s: give up to %d ranks from 1 on, such as 5,10",
                span_printable(span_of(text)).text, MOST_CUTS);
}

static bool measure(void *context, const example_source *source, const float *scores, error *err) {
    evaluation *e = context;
    const batch *examples = &source->examples;
    e->bad_rows = source->bad_rows;
    for (uint32_t i = 0; !e->has_weight && i < examples->count; i++)
        e->has_weight = examples->weights.items[i] > 0;
    if (!scores && !e->has_weight)
        return fail_without_examples(source->examples_read, "measure", err);
    return team_meter_add(&e->meter, examples, scores, source->groups.items, err) &&
           (!e->plots || html_report_add(e->plots, source, err));
}

static json_t *figures_of(evaluation *e, error *err) {
    quality overall;
    ranking_sums by_group;
    if (!team_meter_read(&e->meter, &overall, &by_group, err))
        return NULL;
    json_t *report = quality_to_json(overall);
    if (e->meter.cuts.count > 0)
        report = json_joined(report, ranking_to_json(&by_group, &e->meter.cuts));
    return json_joined(report, json_pack("{sI}", "rows_skipped", (json_int_t)e->bad_rows));
}

static bool check_report_path(const invocation *run, error *err) {
    const arguments *args = &run->args;
    path_list data = data_operands(run, 1);
    file_set files;
    bool ok = file_set_gather(&files, data.paths, data.count, err) &&
              output_spares_data(args, FLAG_REPORT, data.paths, data.count, &files, err) &&
              output_spares_config(args, FLAG_REPORT, err) &&
              output_spares_checkpoint(args, FLAG_REPORT, args->operands[0], err);
    file_set_free(&files);
    return ok;
}

static bool open_plots(const invocation *run, evaluation *e, error *err) {
    const char *path = run->args.flags[FLAG_REPORT];
    if (!path)
        return true;
    if (run->ranks)
        return fail(err, ERROR_USAGE,
                    "--report needs all examples in one process; run it without mpirun");
    if (!check_report_path(run, err))
        return false;
    e->plots = html_report_open(path, run->args.operands[0], data_operands(run, 1), err);
    if (e->plots)
        e->meter.overall.listener = e->meter.by_group.listener = html_report_listener(e->plots);
    return e->plots != NULL;
}

/* The figures are printed even if the plots cannot be written in the end. */
bool command_eval(invocation *run, error *err) {
    evaluation e = {.meter.ranks = run->ranks};
    bool ok = parse_cuts(&run->args, &e.meter.cuts, err) && open_plots(run, &e, err) &&
              score_files(run, true, measure, &e, err);
    json_t *figures = ok ? figures_of(&e, err) : NULL;
    bool plotted = !e.plots || html_report_finish(e.plots, figures, err);
    ok = invocation_report(run, figures, err) && plotted;
    team_meter_free(&e.meter);
    return ok;
}

static bool print(void *context, const example_source *source, const float *scores, error *err) {
    scores_print_skipped(context, source);
    return scores_print(context, scores, source->examples.count, err);
}

bool command_predict(invocation *run, error *err) {
    if (run->args.flags[FLAG_SERVER])
        return command_predict_remotely(run, err);
    if (run->args.operand_count < 2)
        return fail(err, ERROR_USAGE, "predict needs a checkpoint or --server ADDR, and data");
    score_printer printer = scores_to_output(run);
    if (!score_files(run, false, print, &printer, err))
        return false;
    scores_end(&printer);
    return true;
}
