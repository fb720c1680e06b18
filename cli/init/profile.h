/* What the sampled values of one column have in common. */
#pragma once

#include "cli/init/id_set.h"
#include "cli/init/sample.h"

enum { MOST_MISSING_WORDS = 16 };

/* In a column of lists, these count the values in the lists. */
typedef struct {
    const char *separator; /* NULL unless the cells are lists */
    size_t count;          /* of the values that are not missing */
    size_t labels, booleans, dates;
    size_t numbers, fractions; /* the fractions are among the numbers */
    size_t formatted;          /* numbers with a unit, or with grouped thousands */
    size_t codes;              /* two capitals, as a country has */
    span other;                /* the first value that is no number; may be empty */
    bool has_other_texts;      /* besides `other` */
    float least, greatest;     /* of the numbers */

    span missing_words[MOST_MISSING_WORDS]; /* those of the default list that it has */
    size_t missing_word_count;

    bool has_weights, has_other_members; /* it has objects of numbers, or of something else */
    sizes weights, number_sizes;         /* of its own ids' weights, and of its numbers */
    bool has_pipes;                      /* within a value */
    const char *list_fault;              /* why training would refuse a list; may be NULL */
    const char *id_fault;                /* why it would refuse a value as an id; may be NULL */

    id_set ids;   /* each spelling's own */
    id_set twins; /* the ids that its versions and letters have unless it is verbatim */
} profile;

/* The profile's texts go into `memory`. Free the profile even if this fails. */
bool profile_measure(profile *p, const sample *s, const sample_column *c, arena *memory,
                     error *err);
void profile_free(profile *p);

bool profile_has_missing_word(const profile *p, span word);

/* How many ids both have, over how many either has. */
double profile_overlap(const profile *a, const profile *b);

static inline bool profile_is_numeric(const profile *p) {
    return p->count > 0 && p->numbers == p->count;
}

static inline bool profile_is_integer(const profile *p) {
    return profile_is_numeric(p) && p->fractions == 0;
}
