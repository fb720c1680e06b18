#include "daemon/journal/forgotten_id.h"

#include "model/features/id_text.h"

value_rules forgotten_id_rules(bool verbatim) {
    const char *no_words[] = {""};
    data_settings data = {.value_rules = CURRENT_VALUE_RULES};
    feature_settings f = {.type = FEATURE_ID, .missing = {no_words, 0}, .verbatim = verbatim};
    value_rules rules;
    error impossible;
    value_rules_init(&rules, &data, &f, &impossible);
    rules.takes_rounded_floats = true;
    return rules;
}

/* A text that spells too large a number is an id for verbatim features alone. */
forgotten_id forgotten_id_of(span text) {
    value_rules merging = forgotten_id_rules(false);
    token value = token_of(text);
    column alone = column_of_token(&value);
    forgotten_id id = {.verbatim = id_of_text(text)};
    bool present;
    error refused;
    if (!value_as_id(&merging, &alone, 0, &id.merged, &present, &refused))
        id.merged = id.verbatim;
    return id;
}
