/* What a column's name suggests. */
#include "cli/init/clues.h"

#include <stdint.h>
#include <strings.h>

#define LABELS " label click clk clicked is_click is_clicked isclick is_clk labels y target "
#define TIMES " time timestamp date datetime ts dt hour day at epoch "
#define ROW_IDS                                                                                    \
    " id idx idxs index row rowid unnamed uuid guid impression imp request instance sample line "
#define HISTORIES " hist history histories his seq sequence recent last past prev behavior "
#define FILLERS " id ids list "
#define ID_WORDS                                                                                   \
    " id ids idx code type kind class cat cate category user item ad brand customer campaign pos " \
    "position slot level group segment gender sex zip city region country hour day weekday dow "   \
    "month year version model flag bucket "
#define COUNT_WORDS " n nb num count cnt total sum avg mean "
#define NUMBER_WORDS                                                                               \
    COUNT_WORDS "price cost bid amount age score rate ratio ctr len length duration time clicks "  \
                "views visits impressions days hours minutes seconds secs ms income revenue "      \
                "spend distance quantity qty dense value "

/* What people do with what they are shown. Plurals are left out, since they name past counts. */
#define OUTCOMES                                                                                   \
    " label labels click clk clicked nonclk noclk conversion converted convert conv attributed "   \
    "purchase purchased bought buy ordered revenue gmv install download signup like liked "        \
    "dislike disliked hate comment commented follow forward forwarded share collect enter view "   \
    "watch play finish finished completed completion skip skipped bounce bounced dwell "           \
    "engaged outcome "
/* Words of outcomes that may as well describe the user or the item. */
#define DOUBTFUL_OUTCOMES                                                                          \
    " paid sale sold cart checkout installed downloaded subscribe subscribed followed shared "     \
    "favorite favourite fav saved viewed watched played stay engagement  reward "
#define OUTCOME_DETAILS                                                                            \
    " is has was did long short post after profile time duration ms s sec secs seconds ts "        \
    "timestamp at value amount usd flag ratio "
#define PAST HISTORIES "before previous prior ever "
#define SUMMARIES COUNT_WORDS "rate ctr prob probability pred predicted expected "
#define TOTALS_OF_OUTCOMES                                                                         \
    " clicks conversions purchases orders installs sales likes spend spent cost ctr cvr cpc cpa "  \
    "roas "
/* What is known when an ad is chosen. */
#define GIVENS                                                                                     \
    " user item ad product video site app publisher advertiser brand campaign creative category "  \
    "cat cate tag tags genre price bid discount score pctr ctr quality relevance age gender sex "  \
    "geo city region country language device mobile desktop tablet os ios android browser "        \
    "platform pos position rank slot placement top hour day weekday weekend new returning "        \
    "premium member segment retargeted retargeting sponsored promoted promo featured "             \
    "retarget remarketing query keyword branded "
#define GIVEN_DETAILS " is has on in id ids type level log "

size_t label_name_rank(span name) {
    return place_among(span_trim(name), LABELS);
}

bool is_label_name(span name) {
    return label_name_rank(name) != SIZE_MAX;
}

name_timing name_says_when(span name) {
    if (has_word(name, PAST))
        return NAMED_AS_PAST;
    if (has_word(name, OUTCOMES DOUBTFUL_OUTCOMES) && !has_word(name, SUMMARIES))
        return has_only_words(name, OUTCOMES OUTCOME_DETAILS) ? NAMED_AS_OUTCOME : MAY_NAME_OUTCOME;
    bool is_given = has_word(name, GIVENS) && has_only_words(name, GIVENS GIVEN_DETAILS);
    return is_given ? NAMED_AS_GIVEN : NAME_IS_SILENT;
}

bool is_click_total_name(span name) {
    return has_word(name, " click clicks clk clks ") &&
           has_only_words(name, " click clicks clk clks " COUNT_WORDS);
}

bool is_impression_total_name(span name) {
    static const char *const words = " impression impressions imp imps impr show shows views "
                                     "displays exposures trials pv" COUNT_WORDS;
    return has_only_words(name, words) && take_name_word(&name).size > 0;
}

bool is_outcome_total_name(span name) {
    return has_word(name, TOTALS_OF_OUTCOMES) && !has_word(name, PAST);
}

bool is_id_weights_name(span name) {
    return has_word(name, " weight weights w wt wts score scores val vals value values tfidf ");
}

bool is_version_name(span name) {
    return has_word(name, " version ver ");
}

bool is_weight_name(span name) {
    return is_among(name, " weight weights sample_weight example_weight instance_weight ");
}

bool has_weight_word(span name) {
    return has_word(name, " weight weights w wt wgt ipw ");
}

bool has_sampling_word(span name) {
    return has_word(name,
                    " sample sampling subsample subsampling downsample downsampling inv inverse ");
}

bool is_time_name(span name) {
    return has_word(name, TIMES);
}

bool is_row_id_name(span name) {
    return has_only_words(name, ROW_IDS);
}

bool is_history_name(span name) {
    return has_word(name, HISTORIES);
}

/* Without a plural's s. */
static span take_subject_word(span *name) {
    span word = take_name_word(name);
    while (is_among(word, HISTORIES) || is_among(word, FILLERS))
        word = take_name_word(name);
    word.size -= word.size > 2 && word.data[word.size - 1] == 's';
    return word;
}

bool names_share_subject(span a, span b) {
    for (size_t words = 0;; words++) {
        span left = take_subject_word(&a), right = take_subject_word(&b);
        if (left.size != right.size || strncasecmp(left.data, right.data, left.size) != 0)
            return false;
        if (left.size == 0)
            return words > 0;
    }
}

/* The last telling word decides, as in item_price and price_level, unless the first counts. */
suggestion name_suggests(span name) {
    if (name.size > 1 && span_is_digits(span_after(name, 1)))
        return name.data[0] == 'I'   ? SUGGESTS_NUMBER
               : name.data[0] == 'C' ? SUGGESTS_ID
                                     : SUGGESTS_NOTHING;
    span word = take_name_word(&name);
    if (is_among(word, COUNT_WORDS))
        return SUGGESTS_NUMBER;
    suggestion found = SUGGESTS_NOTHING;
    for (; word.size > 0; word = take_name_word(&name)) {
        if (is_among(word, NUMBER_WORDS))
            found = SUGGESTS_NUMBER;
        else if (is_among(word, ID_WORDS) ||
                 (word.size > 2 && span_is_any_case(span_after(word, word.size - 2), "id")))
            found = SUGGESTS_ID;
    }
    return found;
}
