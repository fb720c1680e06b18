/* How good a set of scores is. Examples count by their weights. */
#pragma once

#include "base/json.h"
#include "model/features/batch.h"

typedef struct {
    float score;
    float weight; /* its sign bit is set when there was no click */
} scored_example;

/* A figure is NaN when it is undefined, such as the AUC of one class. */
typedef struct {
    uint64_t examples;
    double auc; /* exact; a tie counts a half */
    double logloss;
    double normalized_entropy; /* logloss over the entropy of the set's own click rate */
    double calibration;        /* predicted over observed clicks */
} quality;

scored_example scored_example_of(const batch *b, const float *scores, uint32_t row);

/* Sorts the examples, so their order makes no difference. */
quality quality_measure(scored_example *examples, size_t count);

json_t *quality_to_json(quality q);

/* Every example of a run, in 8 bytes each. All zeros is an empty list; free `items`. */
typedef ARRAY(scored_example) scored_list;
bool scored_list_add(scored_list *list, const batch *b, const float *scores, error *err);
