/* One pass over the data as full batches, in its own order or shuffled. */
#pragma once

#include "cli/offline/example_source.h"
#include "cli/runs/run_state.h"
#include "cli/runs/shuffle.h"

typedef struct {
    placed_batch batch;
    uint64_t examples; /* given so far, the batch's included */
    fingerprint read;  /* with a shuffle, of all the data from the first batch on */
    example_source source;

    uint32_t batch_size;
    shuffle shuffle;
    char activity[64], reading[80];
    double started, shown;
} epoch;

/* `number` counts from 0. Reads nothing yet. `e` may not move; close it even if this fails. */
bool epoch_open(epoch *e, path_list data, const model_settings *settings, uint64_t number,
                error *err);
void epoch_close(epoch *e);

/* Fills `batch`; with no examples at the end. Fails once a stop signal has come. */
bool epoch_next(epoch *e, error *err);

typedef struct {
    fingerprint print;
    bool has_weight; /* some example weighs more than 0 */
} data_survey;

/* Reads all of the data, to check it. With `quiet`, bad rows are not logged. */
bool data_survey_take(path_list data, const model_settings *settings, bool quiet,
                      data_survey *survey, error *err);

/* Fails with ERROR_UNAVAILABLE once a stop signal has come. */
bool no_stop_signal(error *err);
