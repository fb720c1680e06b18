#include "cli/offline/scores.h"

#include "base/log.h"

#include <inttypes.h>
#include <unistd.h>

enum { EXAMPLES_AT_ONCE = 1024 };

bool score_next_block(scorer *s, example_source *source, const float **scores, error *err) {
    scoring result;
    *scores = NULL;
    const team *ranks = source->data.ranks;
    if (!source_next_block(source, EXAMPLES_AT_ONCE * (ranks ? ranks->size : 1), err))
        return false;
    if (source->examples.count == 0)
        return true;
    if (!scorer_score(s, &source->examples, &result, err))
        return false;
    scorer_offer(s);
    for (uint32_t i = 0; i < source->block.count; i++)
        if (isnan(result.scores[source->pool.own_first + i]))
            return fail(err, ERROR_INVALID, "%s:%" PRIu64 ": the example overflows the model",
                        source->block.file, source->block.lines[i]);
    /* Another rank may have just failed, and then its scores must not be used here. */
    *scores = result.scores;
    return team_meet(ranks, err);
}

score_printer scores_to_output(const invocation *run) {
    return (score_printer){.file = stdout,
                           .name = "standard output",
                           .as_json = run->args.flags[FLAG_JSON] != NULL,
                           .may_skip = run->args.flags[FLAG_SKIP_BAD_ROWS] != NULL};
}

static void start_score(score_printer *p) {
    if (p->as_json)
        fputs(p->count > 0 ? ", " : "{\"scores\": [", p->file);
    p->count++;
}

bool scores_print(score_printer *p, const float *scores, size_t count, error *err) {
    for (size_t i = 0; i < count; i++) {
        start_score(p);
        fprintf(p->file, p->as_json ? "%.9g" : "%.9g\n", scores[i]);
    }
    return !ferror(p->file) || fail_errno(err, "cannot write to %s", p->name);
}

void scores_print_skipped(score_printer *p, const example_source *source) {
    for (; p->skipped < source->bad_rows; p->skipped++) {
        start_score(p);
        fputs(p->as_json ? "null" : "nan\n", p->file);
    }
}

void scores_end(const score_printer *p) {
    if (!p->as_json) {
        if (p->skipped > 0)
            log_warning("bad rows skipped, with nan for a score: %" PRIu64, p->skipped);
        return;
    }
    fputs(p->count > 0 ? "]" : "{\"scores\": []", p->file);
    if (p->may_skip)
        fprintf(p->file, ", \"rows_skipped\": %" PRIu64, p->skipped);
    fputs("}\n", p->file);
}

const char *scoring_activity(void) {
    return isatty(STDOUT_FILENO) ? NULL : "scoring";
}
