#include "cli/reports/html.h"

#include "base/text.h"

#include <math.h>

enum { WIDTH = 400, HEIGHT = 340, LEFT = 62, RIGHT = 382, TOP = 10, BOTTOM = 300, MOST_STEPS = 6 };

#define NOTHING "&ndash;"

void html_text(FILE *out, span text) {
    while (text.size > 0) {
        shown_character next = text_show_next(&text);
        if (strchr("<>&\"'", next.text[0]))
            fprintf(out, "&#%d;", next.text[0]);
        else
            fputs(next.text, out);
    }
}

void html_count(FILE *out, double value) {
    char digits[32];
    int size = snprintf(digits, sizeof digits, "%.0f", value);
    for (int i = 0; digits[i]; i++)
        fprintf(out, i > 0 && (size - i) % 3 == 0 ? ",%c" : "%c", digits[i]);
}

void html_decimal(FILE *out, double value) {
    if (isnan(value))
        fputs(NOTHING, out);
    else
        fprintf(out, "%.4f", value);
}

void html_percent(FILE *out, double value) {
    if (isnan(value))
        fputs(NOTHING, out);
    else
        fprintf(out, "%.4g%%", 100 * value);
}

void html_figure(FILE *out, const json_t *value) {
    if (json_is_integer(value))
        html_count(out, json_number_value(value));
    else
        html_decimal(out, json_is_real(value) ? json_real_value(value) : NAN);
}

void html_cell(FILE *out, figure_writer *write, double value) {
    fputs("<td>", out);
    write(out, value);
    fputs("</td>", out);
}

void html_card(FILE *out, const char *id, const char *heading, const char *detail) {
    fprintf(out, "<section id=\"%s\"><h2>%s <small>%s</small></h2>\n", id, heading, detail);
}

plot_axis plot_axis_up_to(const char *title, double highest, double least, figure_writer *write) {
    highest = fmax(highest, least);
    double rough = highest / MOST_STEPS, power = pow(10, floor(log10(rough)));
    double step = power * (rough <= power       ? 1
                           : rough <= 2 * power ? 2
                           : rough <= 5 * power ? 5
                                                : 10);
    int steps = (int)ceil(highest / step - 1e-9);
    return (plot_axis){title, steps * step, steps, write};
}

static double x_of(const plot *p, double across) {
    return LEFT + (RIGHT - LEFT) * across / p->across.end;
}

static double y_of(const plot *p, double up) {
    return BOTTOM - (BOTTOM - TOP) * up / p->up.end;
}

static void draw_ticks(const plot *p) {
    for (int i = 0; i <= p->across.steps; i++) {
        double value = p->across.end * i / p->across.steps;
        fprintf(p->out, "<text class=\"across\" x=\"%.2f\" y=\"%d\" text-anchor=\"middle\">",
                x_of(p, value), BOTTOM + 16);
        p->across.write(p->out, value);
        fputs("</text>\n", p->out);
    }
    for (int i = 0; i <= p->up.steps; i++) {
        double value = p->up.end * i / p->up.steps, y = y_of(p, value);
        fprintf(p->out,
                "<path class=\"grid\" d=\"M%d %.2fH%d\"/>"
                "<text class=\"up\" x=\"%d\" y=\"%.2f\" dy=\"4\" text-anchor=\"end\">",
                LEFT, y, RIGHT, LEFT - 6, y);
        p->up.write(p->out, value);
        fputs("</text>\n", p->out);
    }
}

void plot_begin(const plot *p) {
    fprintf(p->out,
            "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s against %s\">\n"
            "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%s</text>\n"
            "<text transform=\"translate(10 %d) rotate(-90)\" text-anchor=\"middle\">%s</text>\n",
            WIDTH, HEIGHT, p->up.title, p->across.title, (LEFT + RIGHT) / 2, HEIGHT - 5,
            p->across.title, (TOP + BOTTOM) / 2, p->up.title);
    draw_ticks(p);
}

void plot_diagonal(const plot *p) {
    fprintf(p->out, "<path class=\"ideal\" d=\"M%d %dL%d %d\"/>\n", LEFT, BOTTOM, RIGHT, TOP);
}

void plot_point(const plot *p, double across, double up) {
    fprintf(p->out, "%.2f,%.2f ", x_of(p, across), y_of(p, up));
}

void plot_open_dot(const plot *p, double across, double up, double radius, const char *style) {
    fprintf(p->out, "<circle class=\"%s\" cx=\"%.2f\" cy=\"%.2f\" r=\"%.1f\"><title>", style,
            x_of(p, across), y_of(p, up), radius);
}

void plot_open_bar(const plot *p, double from, double to, double up) {
    fprintf(
        p->out,
        "<rect class=\"mark first\" x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\"><title>",
        x_of(p, from) + 1, y_of(p, up), x_of(p, to) - x_of(p, from) - 2, BOTTOM - y_of(p, up));
}
