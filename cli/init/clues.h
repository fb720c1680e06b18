/* What names and values suggest about a column.
 *
 * A name is split into words at punctuation, at digits, and where a capital follows a small letter.
 * A list of words is one text, with a space on either side of each. Case is ignored. */
#pragma once

#include "base/span.h"

/* Takes the first word off a name. It is empty when there is none. */
span take_name_word(span *name);

/* Lower for an earlier word of the list; SIZE_MAX for none. */
size_t place_among(span word, const char *words);
bool is_among(span word, const char *words);

bool has_word(span name, const char *words);

/* Also true of a name that has no word. */
bool has_only_words(span name, const char *words);

/* Lower for a likelier name of the label; SIZE_MAX for none. */
size_t label_name_rank(span name);
bool is_label_name(span name);

typedef enum {
    NAMED_AS_GIVEN, /* known before the ad is shown: price, is_mobile */
    NAMED_AS_PAST,  /* last_click_time, clicked_before */
    NAME_IS_SILENT,
    MAY_NAME_OUTCOME, /* some of its words do: auto_play, video_watch_time */
    NAMED_AS_OUTCOME, /* all of them do: purchase, is_like, play_time_ms */
} name_timing;
name_timing name_says_when(span name);

/* Totals, in a log with a row for each group of impressions. */
bool is_click_total_name(span name);
bool is_impression_total_name(span name);
bool is_outcome_total_name(span name);

bool is_id_weights_name(span name);
bool is_version_name(span name);
bool is_weight_name(span name);
bool has_weight_word(span name);
bool has_sampling_word(span name);
bool is_time_name(span name);
bool is_row_id_name(span name);
bool is_history_name(span name);

/* Whether the names have the same words, but for those that mean "history" or "id". */
bool names_share_subject(span a, span b);

typedef enum { SUGGESTS_NOTHING, SUGGESTS_ID, SUGGESTS_NUMBER } suggestion;
suggestion name_suggests(span name);

bool is_label_value(span value);
bool is_date(span value);

/* As "1,234.50", "12%" or "$3": a number to people, but not to the encoder. */
bool is_formatted_number(span value);
