/* Columns that tell what happened after the ad was shown. A model that reads one scores well
 * offline, and badly when it serves without it. docs/init.md has the rules.
 *
 * A column becomes a suspect by how it goes with the label, and then by how it goes with other
 * suspects. One that an id fixes, as an item fixes its price, is cleared, and the search starts
 * again without it. */
#include "base/text.h"
#include "cli/init/clues.h"
#include "cli/init/conduct.h"
#include "cli/init/steps.h"

/* How far a suspect's values agree among the rows that share an id, if the id fixes them. */
#define FIXING_AGREEMENT 0.8

/* AUCs that a column gives alone. The second holds only where clicks are rare. */
#define SETTLING_AUC 0.99
#define TOO_GOOD_AUC 0.9

/* A feature with this AUC, and this lead over all others, is worth a look. */
#define NOTABLE_AUC 0.75
#define NOTABLE_LEAD 0.1

enum { LEAST_IDS_OF_AN_ENTITY = 10, FARTHEST_TIE = 32 };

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
    bool is_vouched_for; /* by its name, so it gets a comment at most */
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
    return !c->reason && !c->is_cleared && !c->is_vouched_for &&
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

/* Where clicks are common, a strong feature may do what only an outcome does elsewhere. */
static bool clicks_are_rare(const conduct *c) {
    const crossing *x = &c->with_label;
    return 10 * (x->rows[0][1] + x->rows[1][1]) <= x->rows[0][0] + x->rows[1][0];
}

/* The signs that outweigh a name. NULL if it has none. */
static const char *how_it_settles_label(const conduct *c) {
    if (c->beats_chance)
        return "it tells a group's clicks better than chance allows";
    if (conduct_strength(c) >= SETTLING_AUC)
        return "its value all but settles the label";
    if (clicks_are_rare(c) && 3 * fmax(c->ranking.pure_top, c->held_out.pure_top) >= 1)
        return "some of its values come only where the label is 1";
    return NULL;
}

static bool passes(const conduct *c, const crossing *x, double auc, threshold least) {
    double odds = crossing_odds_ratio(x);
    return (conduct_is_rare(c) && odds >= least.rare_odds) ||
           (c->is_flag && odds >= least.common_odds) || auc >= least.auc;
}

static bool is_named_as_outcome(const suspect *c) {
    const conduct *x = &c->conduct;
    return c->named == NAMED_AS_OUTCOME && !is_list(x->guess) &&
           (x->is_flag || profile_is_numeric(&x->guess->values));
}

static const char *reason_by_label(const suspect *c) {
    const conduct *x = &c->conduct;
    if (is_set_only_with_clicks(x))
        return "it is set only where the label is 1";
    if ((x->is_flag && has_one_class_only(&x->with_label)) || has_one_class_only(&x->presence))
        return "one of its values all but settles the label";
    if (how_it_settles_label(x))
        return how_it_settles_label(x);
    if (passes(x, &x->with_label, x->ranking.auc, with_label) ||
        (clicks_are_rare(x) && x->held_out.auc >= TOO_GOOD_AUC))
        return "it predicts the label better than a feature could";
    if (is_named_as_outcome(c))
        return "its name says so";
    if (c->named >= MAY_NAME_OUTCOME &&
        passes(x, &x->with_label, x->ranking.auc, with_label_if_named))
        return "its name suggests so, and it goes with the label";
    return NULL;
}

static void judge_by_label(suspect *c) {
    const conduct *x = &c->conduct;
    column_use use = x->guess->use;
    /* Such as a click's time, or the price that was paid for it. */
    c->is_certain = !x->is_flag && x->rests_blank && is_set_only_with_clicks(x) &&
                    (use == AS_FEATURE || use == AS_NOTHING);
    if (c->is_certain || is_open(c))
        c->reason = reason_by_label(c);
}

static bool is_in_outcomes(const search *s, ptrdiff_t at) {
    return s->guess->has_order && at >= 0 && at < (ptrdiff_t)s->guess->count &&
           (s->columns[at].reason || is_label(&s->columns[at]));
}

/* Measures among the clicks and among the others apart, so that a column which only raises clicks
 * is not tied to a later outcome. */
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
        judge_by_label(c);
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

static bool is_by_far_strongest(const search *s, const suspect *c) {
    double strength = conduct_strength(&c->conduct);
    for (const suspect *other = s->columns; other < suspects_end(s); other++)
        if (other != c && !other->reason && other->conduct.guess->use == AS_FEATURE &&
            conduct_strength(&other->conduct) > strength - NOTABLE_LEAD)
            return false;
    return strength >= NOTABLE_AUC;
}

static const char *doubt_about_feature(const search *s, const suspect *c) {
    if (!c->is_cleared && reason_by_label(c))
        return reason_by_label(c);
    return is_by_far_strongest(s, c) ? "it is by far the strongest feature" : NULL;
}

/* A log must have features, so if all its columns are suspects, most of them stay features. */
static bool apply_findings(const search *s, error *err) {
    bool can_spare = has_other_feature(s);
    for (const suspect *c = s->columns; c < suspects_end(s); c++) {
        column_guess *judged = &s->guess->columns[c - s->columns];
        bool is_outcome = c->reason && (can_spare || c->is_certain || c->named == NAMED_AS_OUTCOME);
        if (is_outcome && (judged->use == AS_FEATURE || c->is_certain) &&
            !leave_out(s->guess, judged, c, err))
            return false;
        const char *doubt = judged->use == AS_FEATURE ? doubt_about_feature(s, c) : NULL;
        if (doubt && !guess_note(s->guess, judged, err,
                                 "check that it is known before the ad is shown, since %s", doubt))
            return false;
    }
    return true;
}

/* "Last" may mean the last before the row was written. And where clicks are rare, nothing that is
 * known beforehand settles them. */
static void weigh_name(const guess *g, suspect *c) {
    span name = c->conduct.guess->name;
    c->named =
        g->impressions && is_outcome_total_name(name) ? NAMED_AS_OUTCOME : name_says_when(name);
    bool may_be_outweighed = c->named == NAMED_AS_PAST || clicks_are_rare(&c->conduct);
    c->is_vouched_for =
        c->named <= NAMED_AS_PAST && !(may_be_outweighed && how_it_settles_label(&c->conduct));
}

static bool start(search *s, error *err) {
    const guess *g = s->guess;
    s->clicks = read_clicks(g, &s->memory, err);
    const row_totals *totals = s->clicks ? read_totals(g, &s->memory, err) : NULL;
    s->columns = totals ? arena_allocate(&s->memory, g->count, sizeof *s->columns, err) : NULL;
    for (size_t i = 0; s->columns && i < g->count; i++) {
        suspect *c = &s->columns[i];
        if (!conduct_measure(&c->conduct, g, &g->columns[i], s->clicks, totals, &s->memory, err))
            return false;
        weigh_name(g, c);
    }
    return s->columns != NULL;
}

bool leave_out_outcomes(guess *g, error *err) {
    search s = {.guess = g};
    bool ok = start(&s, err) && find_outcomes(&s, err) && apply_findings(&s, err);
    arena_free(&s.memory);
    return ok;
}
