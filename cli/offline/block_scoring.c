#include "cli/offline/block_scoring.h"

#include <inttypes.h>

enum { ROWS_AT_ONCE = 1024 };

bool score_next_block(scorer *s, example_source *source, const float **scores, error *err) {
    scoring result;
    *scores = NULL;
    const team *ranks = source->data.ranks;
    if (!source_next_block(source, ROWS_AT_ONCE * (ranks ? ranks->size : 1), err))
        return false;
    if (source->examples.count == 0)
        return true;
    if (!scorer_score(s, &source->examples, &result, err))
        return false;
    scorer_offer(s);
    for (uint32_t row = 0; row < source->block.count; row++)
        if (isnan(result.scores[source->pool.own_first + row]))
            return fail(err, ERROR_INVALID, "%s:%" PRIu64 ": the row overflows the model",
                        source->block.file, source->block.lines[row]);
    /* Another rank may have just failed, and then its scores must not be used here. */
    *scores = result.scores;
    return team_meet(ranks, err);
}
