#include "daemon/versions/history.h"

#include "daemon/journal/search.h"

const mark *history_find_load(const mark_list *marks, const manifest *m) {
    for (size_t i = marks->marks.count; i-- > 0;) {
        const mark *load = &marks->marks.items[i];
        if (load->kind == MARK_VERSION && strcmp(load->name, m->digest.text) == 0)
            return load;
    }
    return NULL;
}

course history_course_of(journal *j, const mark_list *marks, const manifest *m) {
    uint64_t id = journal_summarize(j).id;
    if (m->progress.position.journal == id)
        return (course){.from = m->progress.position};
    const mark *load = history_find_load(marks, m);
    return load ? course_of_load(load) : (course){.from.journal = id, .keeps_settings = true};
}

bool history_course_since(journal *j, uint64_t time, course *c, error *err) {
    *c = (course){.keeps_settings = true};
    bool held = journal_position_since(j, time, &c->from, err);
    c->oldest_source = c->from.record;
    return held;
}

bool course_first_needed(journal *j, course c, uint64_t *record, error *err) {
    if (!journal_reach_of(j, c.from.record, record, err))
        return false;
    *record = size_min(size_max(*record, c.oldest_source), c.from.record);
    return *record >= journal_summarize(j).first || journal_refuse_trimmed(j, err);
}
