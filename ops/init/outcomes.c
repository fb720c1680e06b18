/* A column becomes a suspect by how it goes with the label, and then by how it goes with other
 * suspects. One that an id fixes, as an item fixes its price, is cleared, and the search starts
 * again without it. */
#include "ops/init/outcomes.h"

#include "base/text.h"
#include "ops/init/conduct.h"
#include "ops/init/name_clues.h"

/* Of a suspect's values, among the rows that share an id. */
#define FIXING_AGREEMENT 0.8

enum { LEAST_IDS_OF_AN_ENTITY = 10, MOST_KINDS_OF_EVENT = 20, FARTHEST_TIE = 32 };

/* The association that makes a suspect. Honest features of real logs stay far below these. */
typedef struct {
    double rare_odds, common_odds; /* of a flag */
    double auc;                    /* of an amount */
} threshold;

static const threshold with_label = {8, 1000, 0.96};
static const threshold with_label_if_named = {4, 4, 0.7};
static const threshold with_outcome = {8, 12, 0.96};
static const threshold with_outcome_if_beside = {4, 5, 0.85};

typedef struct suspect {
    conduct conduct;
    name_timing named;
    const char *reason;         /* NULL unless it is a suspect */
    const struct suspect *peer; /* the outcome that the reason ends in; may be NULL */
    bool is_certain;            /* no name and no id clears it */
    bool is_cleared;
} suspect;

typedef struct {
    guess *guess;
    suspect *columns;
    const bool *clicks;
    arena memory;
} search;

static suspect *suspects_end(const search *s) {
    return s->columns + s->guess->count;
}

static bool is_label(const suspect *c) {
    return c->conduct.guess->use == AS_LABEL;
}

static bool is_open(const suspect *c) {
    column_use use = c->conduct.guess->use;
    return !c->reason && !c->is_cleared && c->named != NAMED_AS_GIVEN &&
           (use == AS_FEATURE || use == AS_NOTHING);
}

/* Whether rows with these two values are all but absent, against what chance would give. */
static bool excludes(const crossing *x, bool flag, bool click, double exceptions) {
    return crossing_is_sure(x) && crossing_share_of_expected(x, flag, click) <= exceptions;
}

/* A value without clicks must be stricter: an honest flag may well have 98 of 100 clicks. */
static bool has_one_class_only(const crossing *x) {
    for (int flag = 0; flag < 2; flag++)
        if (excludes(x, flag, false, FEW_EXCEPTIONS) || excludes(x, flag, true, FEW_EXCEPTIONS / 4))
            return true;
    return false;
}

static bool is_set_only_with_clicks(const conduct *c) {
    return excludes(&c->with_label, true, false, FEW_EXCEPTIONS) ||
           excludes(&c->presence, true, false, FEW_EXCEPTIONS);
}

/* Where clicks are common, a strong feature has such a top too. */
static bool has_pure_top(const conduct *c) {
    const crossing *x = &c->with_label;
    double clicks = x->rows[0][1] + x->rows[1][1], others = x->rows[0][0] + x->rows[1][0];
    return 10 * clicks <= others && 3 * c->ranking.pure_top >= 1;
}

static bool passes(const conduct *c, const crossing *x, double auc, threshold least) {
    double odds = crossing_odds_ratio(x);
    return (conduct_is_rare(c) && odds >= least.rare_odds) ||
           (c->is_flag && odds >= least.common_odds) || auc >= least.auc;
}

/* As a column of "view", "skip", "open" and "buy" does. */
static bool decides_label(const search *s, const conduct *c, bool *decides, error *err) {
    const sample_column *label = s->guess->label->column;
    double agreement = 0;
    bool ok = c->guess->values.ids.count > MOST_KINDS_OF_EVENT || is_list(c->guess) ||
              measure_agreement(c->guess->column, label->by_row.items, label->cells.count,
                                &agreement, err);
    *decides = agreement >= 1 - FEW_EXCEPTIONS;
    return ok;
}

static bool is_named_as_outcome(const search *s, const suspect *c) {
    const profile *p = &c->conduct.guess->values;
    if (is_list(c->conduct.guess) || !(c->conduct.is_flag || profile_is_numeric(p)))
        return false;
    return c->named == NAMED_AS_OUTCOME ||
           (s->guess->impressions && is_outcome_total_name(c->conduct.guess->name));
}

static const char *reason_by_label(const search *s, const suspect *c) {
    const conduct *x = &c->conduct;
    if (is_set_only_with_clicks(x))
        return "it is set only where the label is 1";
    if ((x->is_flag && has_one_class_only(&x->with_label)) || has_one_class_only(&x->presence))
        return "one of its values all but settles the label";
    if (passes(x, &x->with_label, x->ranking.auc, with_label) ||
        x->ranking.auc <= FEW_EXCEPTIONS / 4)
        return "it predicts the label better than a feature could";
    if (has_pure_top(x))
        return "its large values come only where the label is 1";
    if (is_named_as_outcome(s, c))
        return "its name says so";
    if (c->named >= MAY_NAME_OUTCOME &&
        passes(x, &x->with_label, x->ranking.auc, with_label_if_named))
        return "its name suggests so, and it goes with the label";
    return NULL;
}

static bool judge_by_label(const search *s, suspect *c, error *err) {
    const conduct *x = &c->conduct;
    column_use use = x->guess->use;
    /* Such as a click's time, or the price that was paid for it. */
    c->is_certain = !x->is_flag && x->rests_blank && is_set_only_with_clicks(x) &&
                    (use == AS_FEATURE || use == AS_NOTHING);
    if (!c->is_certain && !is_open(c))
        return true;
    bool decides = false;
    c->reason = reason_by_label(s, c);
    if (!c->reason && !decides_label(s, x, &decides, err))
        return false;
    if (decides)
        c->reason = "each of its values comes with one label only";
    return true;
}

static bool is_in_outcomes(const search *s, ptrdiff_t at) {
    return s->guess->has_order && at >= 0 && at < (ptrdiff_t)s->guess->count &&
           (s->columns[at].reason || is_label(&s->columns[at]));
}

/* Among the clicks, and among the others: what only raises clicks is tied to no later outcome. */
static bool judge_by_outcome(const search *s, suspect *c, const suspect *outcome, threshold least,
                             error *err) {
    const conduct *x = &c->conduct;
    for (int side = 0; side < 2 && !c->reason; side++) {
        row_choice rows = {s->guess->sample->rows, s->clicks, side};
        crossing both = cross(x->is_set, outcome->conduct.is_set, rows);
        ranking ranked = NO_RANKING;
        if (x->ranks && !measure_ranking(x->guess->column, x->ranks, outcome->conduct.is_set, rows,
                                         &ranked, err))
            return false;
        if (passes(x, &both, ranked.auc, least)) {
            c->reason = "it goes closely with";
            c->peer = outcome;
        }
    }
    return true;
}

static bool judge_by_outcomes(const search *s, suspect *c, error *err) {
    const conduct *x = &c->conduct;
    ptrdiff_t at = c - s->columns;
    bool is_beside = is_in_outcomes(s, at - 1) || is_in_outcomes(s, at + 1);
    if (!x->is_flag && !x->ranks && !conduct_is_rare(x))
        return true;
    for (const suspect *other = s->columns; other < suspects_end(s) && !c->reason; other++) {
        const conduct *y = &other->conduct;
        if (!other->reason || labs(other - c) > FARTHEST_TIE || !(y->is_flag || y->rests_blank))
            continue;
        if (!judge_by_outcome(s, c, other, is_beside ? with_outcome_if_beside : with_outcome, err))
            return false;
    }
    return true;
}

static bool is_open_rare_flag(const search *s, ptrdiff_t at) {
    if (at < 0 || at >= (ptrdiff_t)s->guess->count)
        return false;
    const suspect *c = &s->columns[at];
    return is_open(c) && c->conduct.is_flag && conduct_is_rare(&c->conduct);
}

static size_t count_suspects(const search *s) {
    size_t count = 0;
    for (const suspect *c = s->columns; c < suspects_end(s); c++)
        count += c->reason != NULL;
    return count;
}

/* Logs keep their outcomes together, and the rarest have too few rows to show anything else. */
static bool stands_among_outcomes(const search *s, ptrdiff_t at) {
    ptrdiff_t before = at, after = at;
    while (is_open_rare_flag(s, before))
        before--;
    while (is_open_rare_flag(s, after))
        after++;
    return before < at && is_in_outcomes(s, before) && is_in_outcomes(s, after) &&
           count_suspects(s) >= 2;
}

static bool widen(search *s, error *err) {
    for (suspect *c = s->columns; c < suspects_end(s); c++) {
        if (is_open(c) && !judge_by_outcomes(s, c, err))
            return false;
        if (is_open(c) && stands_among_outcomes(s, c - s->columns))
            c->reason = "a rare flag that stands among outcomes";
    }
    return true;
}

static bool find_suspects(search *s, error *err) {
    for (suspect *c = s->columns; c < suspects_end(s); c++) {
        c->reason = NULL;
        c->peer = NULL;
        if (!judge_by_label(s, c, err))
            return false;
    }
    for (size_t known = 0; known < count_suspects(s);) {
        known = count_suspects(s);
        if (!widen(s, err))
            return false;
    }
    return true;
}

static bool fixes(const suspect *entity, const column_guess *c, bool *is_fixed, error *err) {
    const sample_column *values = c->column;
    double agreement = 0;
    bool ok = measure_agreement(entity->conduct.guess->column, values->by_row.items,
                                values->cells.count, &agreement, err);
    *is_fixed = agreement >= FIXING_AGREEMENT;
    return ok;
}

/* An id that fixes the label too shows only that the log repeats its rows. */
static bool clear_if_fixed(const search *s, suspect *c, error *err) {
    for (const suspect *e = s->columns; e < suspects_end(s) && !c->is_cleared; e++) {
        const column_guess *entity = e->conduct.guess;
        bool fixes_column, fixes_label = false;
        if (e->reason || is_list(entity) || entity->values.ids.count < LEAST_IDS_OF_AN_ENTITY ||
            (entity->use != AS_FEATURE && entity->use != AS_NOTHING))
            continue;
        if (!fixes(e, c->conduct.guess, &fixes_column, err) ||
            (fixes_column && !fixes(e, s->guess->label, &fixes_label, err)))
            return false;
        c->is_cleared = fixes_column && !fixes_label;
    }
    return true;
}

static bool find_outcomes(search *s, error *err) {
    for (bool has_cleared = true; has_cleared;) {
        if (!find_suspects(s, err))
            return false;
        has_cleared = false;
        for (suspect *c = s->columns; c < suspects_end(s); c++) {
            if (c->reason && !c->is_certain && !clear_if_fixed(s, c, err))
                return false;
            has_cleared |= c->reason && c->is_cleared;
        }
    }
    return true;
}

static bool has_other_feature(const search *s) {
    for (const suspect *c = s->columns; c < suspects_end(s); c++)
        if (!c->reason && c->conduct.guess->use == AS_FEATURE)
            return true;
    return false;
}

static bool leave_out(guess *g, column_guess *judged, const suspect *c, error *err) {
    judged->use = AS_NOTHING;
    judged->is_outcome = true;
    judged->note = NULL;
    return guess_note(g, judged, err,
                      "like the label, it seems to be known only after the ad is shown (%s%s%s)",
                      c->reason, c->peer ? " " : "",
                      c->peer ? text_shown(c->peer->conduct.guess->name).text : "");
}

/* A log has features, so if all its columns are suspects, they are those. */
static bool pass_verdicts(const search *s, error *err) {
    bool can_spare = has_other_feature(s);
    for (const suspect *c = s->columns; c < suspects_end(s); c++) {
        column_guess *judged = &s->guess->columns[c - s->columns];
        bool is_outcome = c->reason && (can_spare || c->is_certain || c->named == NAMED_AS_OUTCOME);
        if (is_outcome && (judged->use == AS_FEATURE || c->is_certain) &&
            !leave_out(s->guess, judged, c, err))
            return false;
        if (judged->use == AS_FEATURE && !c->is_cleared && reason_by_label(s, c) &&
            !guess_note(s->guess, judged, err,
                        "check that it is known before the ad is shown, since %s",
                        reason_by_label(s, c)))
            return false;
    }
    return true;
}

static bool start(search *s, error *err) {
    const guess *g = s->guess;
    s->clicks = read_clicks(g, &s->memory, err);
    s->columns = s->clicks ? arena_allocate(&s->memory, g->count, sizeof *s->columns, err) : NULL;
    for (size_t i = 0; s->columns && i < g->count; i++) {
        s->columns[i].named = name_says_when(g->columns[i].name);
        if (!conduct_measure(&s->columns[i].conduct, g, &g->columns[i], s->clicks, &s->memory, err))
            return false;
    }
    return s->columns != NULL;
}

bool leave_out_outcomes(guess *g, error *err) {
    search s = {.guess = g};
    bool ok = start(&s, err) && find_outcomes(&s, err) && pass_verdicts(&s, err);
    arena_free(&s.memory);
    return ok;
}
