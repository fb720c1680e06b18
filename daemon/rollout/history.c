#include "daemon/rollout/history.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/time_text.h"
#include "daemon/journal/search.h"
#include "model/checkpoint/draft.h"

enum { LONGEST_SINCE_FILE = 4096 };

bool history_is_own(journal *j, const manifest *m) {
    return m->progress.position.journal == journal_summarize(j).id;
}

const mark *history_find_load(const mark_list *marks, const manifest *m) {
    for (size_t i = marks->marks.count; i-- > 0;) {
        const mark *load = &marks->marks.items[i];
        if (load->kind == MARK_VERSION && strcmp(load->name, m->digest.text) == 0)
            return load;
    }
    return NULL;
}

/* A checkpoint goes on from where this daemon saved it; or else as it did when it was last loaded;
 * or else from the journal's very beginning. */
static course history_course_of(journal *j, const mark_list *marks, const manifest *m) {
    uint64_t id = journal_summarize(j).id;
    if (history_is_own(j, m))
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

static bool read_cut_off(const char *path, uint64_t *time, error *err) {
    arena memory = {0};
    span content;
    const char *text = file_read_whole(path, LONGEST_SINCE_FILE, &memory, &content, err)
                           ? arena_copy(&memory, span_unwrap(content), err)
                           : NULL;
    bool ok = text && (time_parse(text, clock_wall_ms(), time, err) ||
                       fail(err, ERROR_INVALID, "%s: %s", path, err->message));
    arena_free(&memory);
    return ok;
}

bool history_read_since(const char *checkpoint, bool *found, uint64_t *time, error *err) {
    path_buffer file;
    if (!path_format(&file, err, "%s/" SINCE_FILE, checkpoint))
        return false;
    *found = path_exists(file.text);
    return !*found || read_cut_off(file.text, time, err);
}

bool history_course_to_catch_up(journal *j, const char *path, const manifest *m, course *c,
                                error *err) {
    bool has_since = false;
    uint64_t since = 0;
    if (!history_is_own(j, m) && !history_read_since(path, &has_since, &since, err))
        return false;
    if (has_since)
        return history_course_since(j, since, c, err);
    mark_list marks = {0};
    bool ok = marks_read(j, &marks, err);
    *c = history_course_of(j, &marks, m);
    marks_free(&marks);
    return ok;
}

bool course_first_needed(journal *j, course c, uint64_t *record, error *err) {
    if (!journal_reach_of(j, c.from.record, record, err))
        return false;
    *record = size_min(size_max(*record, c.oldest_source), c.from.record);
    return *record >= journal_summarize(j).first || journal_refuse_trimmed(j, err);
}
