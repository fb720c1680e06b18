#include "cli/reports/cards.h"

#include "cli/reports/html.h"

enum { GROUPS_LISTED = 25 };

#define LEAST_RATE 1e-6
#define END_OF_PLOT "</svg></section>\n"

static void end_with_note(FILE *out, const char *note) {
    fprintf(out, "<p class=\"note\">%s</p></section>\n", note);
}

void card_of_roc(FILE *out, const roc_curve *curve) {
    html_card(out, "roc", "ROC", "of all examples");
    if (curve->last == 0) {
        end_with_note(out, "There is no curve without examples of both labels.");
        return;
    }
    plot p = {out, plot_axis_up_to("false positive rate", 1, 1, html_percent),
              plot_axis_up_to("true positive rate", 1, 1, html_percent)};
    plot_begin(&p);
    plot_diagonal(&p);
    fputs("<polyline class=\"line first\" points=\"", out);
    for (const roc_point *at = curve->points; at <= curve->points + curve->last; at++)
        plot_point(&p, at->others / curve->total.others, at->clicks / curve->total.clicks);
    fputs("\"/>\n" END_OF_PLOT, out);
}

static bool has_weight(const quality_sums *s) {
    return s->clicks + s->others > 0;
}

/* Passes over NaN. */
static double highest_rate(double so_far, const quality_sums *s) {
    return fmax(so_far, fmax(mean_score(s), click_rate(s)));
}

static plot begin_calibration_plot(FILE *out, double highest) {
    plot p = {out, plot_axis_up_to("predicted click rate", highest, LEAST_RATE, html_percent),
              plot_axis_up_to("observed click rate", highest, LEAST_RATE, html_percent)};
    plot_begin(&p);
    plot_diagonal(&p);
    return p;
}

static void end_dot(const plot *p, const quality_sums *s) {
    html_count(p->out, (double)s->examples);
    fputs(" examples: ", p->out);
    html_percent(p->out, mean_score(s));
    fputs(" predicted, ", p->out);
    html_percent(p->out, click_rate(s));
    fputs(" observed" END_OF_DOT, p->out);
}

void card_of_calibration(FILE *out, const calibration_curve *curve) {
    const quality_sums *end = curve->bins + curve->count;
    html_card(out, "calibration", "Calibration", "by twentieths of score");
    if (curve->weight == 0) {
        end_with_note(out, "There is no curve without examples that have a weight.");
        return;
    }
    double highest = 0;
    for (const quality_sums *bin = curve->bins; bin < end; bin++)
        highest = highest_rate(highest, bin);
    plot p = begin_calibration_plot(out, highest);
    fputs("<polyline class=\"line first\" points=\"", out);
    for (const quality_sums *bin = curve->bins; bin < end; bin++)
        if (has_weight(bin))
            plot_point(&p, mean_score(bin), click_rate(bin));
    fputs("\"/>\n", out);
    for (const quality_sums *bin = curve->bins; bin < end; bin++) {
        if (has_weight(bin)) {
            plot_open_dot(&p, mean_score(bin), click_rate(bin), 3.5, "mark first");
            end_dot(&p, bin);
        }
    }
    fputs(END_OF_PLOT, out);
}

void card_of_figures(FILE *out, json_t *figures) {
    html_card(out, "figures", "Figures", "as <code>clickd eval</code> prints them");
    fputs("<div class=\"scrolls\" tabindex=\"0\"><table>\n", out);
    for (void *at = json_object_iter(figures); at; at = json_object_iter_next(figures, at)) {
        fprintf(out, "<tr><td>%s</td><td>", json_object_iter_key(at));
        html_figure(out, json_object_iter_value(at));
        fputs("</td></tr>\n", out);
    }
    fputs("</table></div></section>\n", out);
}

static void write_short(FILE *out, double value) {
    fprintf(out, "%g", value);
}

void card_of_group_aucs(FILE *out, const group_survey *groups) {
    html_card(out, "group-aucs", "AUC by group", "of all groups with both labels");
    double highest = 0;
    for (size_t i = 0; i < AUC_BINS; i++)
        highest = fmax(highest, (double)groups->auc_bins[i]);
    if (highest == 0) {
        end_with_note(out, "No group has both labels.");
        return;
    }
    plot p = {out, plot_axis_up_to("AUC", 1, 1, write_short),
              plot_axis_up_to("groups", highest, 4, html_count)};
    plot_begin(&p);
    for (size_t i = 0; i < AUC_BINS; i++) {
        double from = (double)i / AUC_BINS, to = (double)(i + 1) / AUC_BINS;
        plot_open_bar(&p, from, to, (double)groups->auc_bins[i]);
        fprintf(out, "from %g to %g: ", from, to);
        html_count(out, (double)groups->auc_bins[i]);
        fputs(END_OF_BAR, out);
    }
    fputs(END_OF_PLOT, out);
}

static span name_of(const kept_group *g) {
    return (span){g->name, g->name_size};
}

void card_of_group_calibration(FILE *out, const group_survey *groups) {
    const kept_group *end = groups->largest + groups->kept;
    html_card(out, "group-calibration", "Calibration by group", "of the largest; area is examples");
    double highest = 0;
    for (const kept_group *g = groups->largest; g < end; g++)
        highest = highest_rate(highest, &g->sums);
    plot p = begin_calibration_plot(out, highest);
    for (const kept_group *g = groups->largest; g < end; g++) {
        if (!has_weight(&g->sums))
            continue;
        double share = (double)g->sums.examples / (double)groups->largest->sums.examples;
        plot_open_dot(&p, mean_score(&g->sums), click_rate(&g->sums), fmax(9 * sqrt(share), 2),
                      "cloud first");
        html_text(out, name_of(g));
        fputs(", ", out);
        end_dot(&p, &g->sums);
    }
    fputs(END_OF_PLOT, out);
}

static void write_auc_with_bar(FILE *out, double auc) {
    if (!isnan(auc))
        fprintf(out, "<span class=\"bar first\" style=\"--share:%.1f%%\"></span> ", 100 * auc);
    html_decimal(out, auc);
}

void card_of_largest_groups(FILE *out, const group_survey *groups, const char *column) {
    html_card(out, "largest-groups", "The largest groups", "by examples");
    fputs("<div class=\"scrolls tall\" tabindex=\"0\"><table><tr><th>", out);
    html_text(out, span_of(column));
    fputs("</th><th>examples</th><th>observed</th><th>predicted</th><th>calibration</th>"
          "<th>logloss</th><th>AUC</th></tr>\n",
          out);
    for (size_t i = 0; i < size_min(groups->kept, GROUPS_LISTED); i++) {
        const kept_group *g = &groups->largest[i];
        quality q = quality_of_sums(&g->sums);
        fputs("<tr><td>", out);
        html_text(out, name_of(g));
        fputs("</td>", out);
        html_cell(out, html_count, (double)q.examples);
        html_cell(out, html_percent, click_rate(&g->sums));
        html_cell(out, html_percent, mean_score(&g->sums));
        html_cell(out, html_decimal, q.calibration);
        html_cell(out, html_decimal, q.logloss);
        html_cell(out, write_auc_with_bar, q.auc);
        fputs("</tr>\n", out);
    }
    fputs("</table></div></section>\n", out);
}
