#include "cli/readers/reader.h"

#include "base/hash.h"
#include "cli/readers/counted_rows.h"
#include "cli/readers/csv/delimited.h"
#include "cli/readers/file_set.h"
#include "cli/readers/formats/formats.h"
#include "cli/readers/matcher.h"

#include <assert.h>
#include <inttypes.h>

/* A block of very long rows ends early, so that memory has a bound. */
enum { MOST_BLOCK_BYTES = 256 << 20 };

struct reader {
    file_set set;
    const team *ranks;
    size_t current;
    uint64_t finished_bytes;
    wanted_columns wanted;
    column_history *history;
    matcher *matcher;

    data_file file; /* all zeros between files */
    partition_list folders;
    wanted_columns wanted_of_table; /* without those that the folders give */
    delimited *csv;                 /* reads the file, unless `format_state` does */
    void *format_state;
    bool file_has_ended;
    named_row row;

    block_builder *block;
    counted_rows *counted; /* with data.count, rows go from `incoming` through this to `block` */
    block_builder *incoming;
    uint32_t first_row, end_row; /* of the builder's rows, those handed out last */
    bool expects_bad_rows, refused_a_row;
    bool has_bad_row; /* it follows the builder's rows */
    error bad_row;
};

/* A launcher gives its standard input to the leader alone. */
static bool keep_own_files(file_set *set, const team *ranks, bool leader_reads_all, error *err) {
    uint64_t hash = 0;
    size_t count = set->files.count;
    for (const listed_file *f = set->files.items; f < set->files.items + count; f++) {
        hash = hash_at(hash, hash_bytes(f->path, strlen(f->path)));
        leader_reads_all |= is_standard_input(f->path);
    }
    set->files.count = 0;
    for (size_t i = 0; i < count; i++)
        if ((leader_reads_all ? 0 : i % ranks->size) == ranks->rank)
            set->files.items[set->files.count++] = set->files.items[i];
    set->bytes = NAN;
    return team_agree(ranks, hash, "the files that they see", err);
}

reader *reader_open(const char *const *paths, size_t count, const model_settings *settings,
                    reader_options options, error *err) {
    reader *r = memory_zeroed(1, sizeof *r, err);
    if (!r)
        return NULL;
    r->expects_bad_rows = options.expects_bad_rows;
    r->ranks = options.ranks;
    if (file_set_gather(&r->set, paths, count, err) &&
        (!r->ranks || keep_own_files(&r->set, r->ranks, options.leader_reads_all, err)) &&
        wanted_init(&r->wanted, settings, options.labelled, options.group, err))
        r->history = column_history_create(&r->wanted, err);
    r->matcher = r->history ? matcher_create(&r->wanted, r->history, err) : NULL;
    r->block = r->matcher ? block_builder_create(&r->wanted, err) : NULL;
    if (r->block && r->wanted.has_count)
        r->incoming = block_builder_create(&r->wanted, err);
    r->counted = r->incoming ? counted_rows_create(&r->wanted, err) : NULL;
    if (r->block && (r->counted || !r->wanted.has_count))
        return r;
    reader_close(r);
    return NULL;
}

static void close_file(reader *r) {
    if (r->format_state)
        r->file.format->close(r->format_state);
    delimited_close(r->csv);
    data_file_close(&r->file);
    wanted_free(&r->wanted_of_table);
    r->wanted_of_table = (wanted_columns){0};
    r->csv = r->format_state = NULL;
    r->file_has_ended = false;
}

void reader_close(reader *r) {
    if (!r)
        return;
    close_file(r);
    named_row_free(&r->row);
    partitions_free(&r->folders);
    block_builder_destroy(r->block);
    block_builder_destroy(r->incoming);
    counted_rows_destroy(r->counted);
    matcher_destroy(r->matcher);
    column_history_destroy(r->history);
    wanted_free(&r->wanted);
    file_set_free(&r->set);
    free(r);
}

static void open_rows(reader *r, error *err) {
    wanted_set_path(&r->wanted, &r->folders);
    if (is_table_by_settings(&r->file))
        r->file.format = NULL;
    if (r->file.format)
        r->format_state = r->file.format->open(&r->file, &r->wanted, err);
    else if (!r->wanted.has_some_in_path)
        r->csv = delimited_open(&r->file, &r->wanted, err);
    else if (wanted_without_path(&r->wanted_of_table, &r->wanted, err))
        r->csv = delimited_open(&r->file, &r->wanted_of_table, err);
}

static bool open_file(reader *r, error *err) {
    listed_file listed = r->set.files.items[r->current];
    if (data_file_open(&r->file, listed.path, &r->wanted.settings->data, err)) {
        if (listed.may_be_empty && data_file_is_blank(&r->file))
            return true;
        if (partitions_of_path(&r->folders, listed.path, err))
            open_rows(r, err);
    }
    if (!r->csv && !r->format_state)
        close_file(r);
    return r->csv || r->format_state;
}

static row_outcome read_row(reader *r, block_builder *into, error *err) {
    if (!r->format_state)
        return r->csv ? delimited_read(r->csv, into, err) : ROW_NONE;
    named_row_clear(&r->row);
    row_outcome outcome = r->file.format->next(r->format_state, &r->row, err);
    if (outcome == ROW_READ && r->wanted.has_some_in_path &&
        !partitions_add_to_row(&r->folders, &r->row, err))
        return ROW_FAILED;
    if (outcome == ROW_READ)
        outcome = matcher_add(r->matcher, &r->file, &r->row, into, err);
    if (outcome == ROW_BAD)
        error_add_place(err, "%s:%" PRIu64, r->file.name, r->row.place);
    return outcome;
}

static row_outcome read_counted_row(reader *r, error *err) {
    block_builder_clear(r->incoming);
    row_outcome outcome = read_row(r, r->incoming, err);
    bool is_event = r->format_state && r->row.is_event;
    if (outcome != ROW_READ ||
        counted_rows_add(r->counted, r->incoming, is_event, r->file.name, err))
        return outcome;
    return row_outcome_of(err);
}

static row_outcome read_plain_row(reader *r, error *err) {
    row_outcome outcome = read_row(r, r->block, err);
    const wanted_column *label = wanted_label(&r->wanted);
    if (outcome != ROW_READ || !label ||
        tally_check_absent(label->name, block_builder_last_label(r->block), err))
        return outcome;
    error_add_place(err, "%s:%" PRIu64, r->file.name, block_builder_drop_last(r->block));
    return ROW_BAD;
}

static bool block_has_room(const reader *r, uint32_t most_rows) {
    uint32_t rows = block_builder_rows(r->block);
    size_t held = r->csv ? splitter_held(r->file.lines) : block_builder_held(r->block);
    return rows == 0 || (rows < most_rows && held <= MOST_BLOCK_BYTES);
}

static bool read_rows(reader *r, uint32_t most_rows, error *err) {
    row_outcome outcome = r->counted ? read_counted_row(r, err) : ROW_READ;
    while (outcome == ROW_READ && !r->counted && block_has_room(r, most_rows))
        outcome = read_plain_row(r, err);
    r->has_bad_row = outcome == ROW_BAD;
    if (r->has_bad_row)
        r->bad_row = *err;
    if (outcome != ROW_NONE)
        return outcome != ROW_FAILED;
    r->file_has_ended = true;
    if ((r->csv || r->format_state) && !column_history_end_file(r->history, &r->file, err))
        return false;
    return r->ranks || r->current + 1 < r->set.files.count || column_history_check(r->history, err);
}

static bool fill_block(reader *r, uint32_t most_rows, error *err) {
    block_builder_clear(r->block);
    r->end_row = 0;
    while (most_rows > 0 && block_builder_rows(r->block) == 0 && !r->has_bad_row) {
        if (r->counted &&
            !counted_rows_take(r->counted, r->file_has_ended, most_rows, r->block, err))
            return false;
        if (block_builder_rows(r->block) > 0)
            break;
        if (r->file_has_ended) {
            r->finished_bytes += data_file_position(&r->file);
            close_file(r);
            r->current++;
        }
        if (r->current == r->set.files.count)
            break;
        if ((!r->file.bytes && !open_file(r, err)) || !read_rows(r, most_rows, err))
            return false;
    }
    return true;
}

bool reader_next(reader *r, uint32_t most_rows, columns *block, error *err) {
    assert(r->end_row <= block_builder_rows(r->block));
    r->refused_a_row = false;
    if (r->end_row == block_builder_rows(r->block) && !r->has_bad_row &&
        !fill_block(r, most_rows, err))
        return false;
    uint32_t rows = (uint32_t)size_min(block_builder_rows(r->block) - r->end_row, most_rows);
    if (r->has_bad_row && (rows == 0 || !r->expects_bad_rows)) {
        r->has_bad_row = false;
        r->refused_a_row = true;
        *err = r->bad_row;
        return false;
    }
    r->first_row = r->end_row;
    r->end_row += rows;
    *block = block_builder_view(r->block, r->first_row, rows, r->file.name);
    return true;
}

bool reader_end_together(reader *r, error *err) {
    assert(r->ranks);
    return column_history_pool(r->history, r->ranks, err) && column_history_check(r->history, err);
}

bool reader_refused_a_row(const reader *r) {
    return r->refused_a_row;
}

const column *reader_groups(const reader *r) {
    assert(r->wanted.items[r->wanted.count - 1].role == ROLE_GROUP);
    return block_builder_column(r->block, r->wanted.count - 1);
}

void reader_unread(reader *r) {
    r->end_row = r->first_row;
}

double reader_progress(const reader *r) {
    double given = r->counted ? counted_rows_progress(r->counted) : 1;
    double used = (double)r->finished_bytes + given * (double)data_file_position(&r->file);
    /* A file may have grown since it was measured. */
    return used >= r->set.bytes ? 1 : used / r->set.bytes;
}

bool reader_has_pipes(const reader *r) {
    return isnan(r->set.bytes);
}
