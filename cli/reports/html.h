/* Pieces of a page that has no script: text, figures and plots. The stream keeps any failure. */
#pragma once

#include "base/json/json.h"

#include <stdio.h>

/* For an element's content or a quoted attribute. Shown as text_show_next does. */
void html_text(FILE *out, span text);

/* html_decimal and html_percent write a dash for NaN. */
typedef void figure_writer(FILE *out, double value);
figure_writer html_count, html_decimal, html_percent;

/* A count, a decimal or null, as `eval` prints them. */
void html_figure(FILE *out, const json_t *value);

void html_cell(FILE *out, figure_writer *write, double value);

/* Opens a card; "</section>" closes it. The texts are ours, and go in as they are. */
void html_card(FILE *out, const char *id, const char *heading, const char *detail);

/* An axis from 0 to `end`, with a tick at each of its `steps`. */
typedef struct {
    const char *title;
    double end;
    int steps;
    figure_writer *write;
} plot_axis;

/* An axis with round ticks that reaches both `highest` and `least`. */
plot_axis plot_axis_up_to(const char *title, double highest, double least, figure_writer *write);

typedef struct {
    FILE *out;
    plot_axis across, up;
} plot;

/* Draws the axes; "</svg>" ends the plot. */
void plot_begin(const plot *p);
void plot_diagonal(const plot *p);

/* Writes a point of a polyline. */
void plot_point(const plot *p, double across, double up);

/* These two open a shape and its title. Write the title's text, and then the shape's end. */
void plot_open_dot(const plot *p, double across, double up, double radius, const char *style);
void plot_open_bar(const plot *p, double from, double to, double up);
#define END_OF_DOT "</title></circle>\n"
#define END_OF_BAR "</title></rect>\n"
