#include "base/sort/sorter.h"

#include "base/spool.h"

typedef struct {
    uint64_t start, end;
} sorted_run;

/* Sorted runs in a spool, and their merge. A record is its key, its value's size unless all values
 * have the same, and its value. */
typedef struct {
    spool bytes;
    size_t value_size;
} run_file;

typedef struct {
    sorted_run unread;
    ARRAY(char) buffer;
    size_t used;
    sort_record record;
} run_reader;

typedef struct {
    run_file *file;
    size_t count, bytes_per_read;
    run_reader *readers;
    run_reader **heap; /* those with a record, the least first */
    size_t heap_size;
    bool started;
} run_merge;

static int sort_record_compare(const sort_record *a, const sort_record *b) {
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    size_t shared = size_min(a->value.size, b->value.size);
    int order = shared > 0 ? memcmp(a->value.data, b->value.data, shared) : 0;
    return order != 0 ? order : (a->value.size > shared) - (b->value.size > shared);
}

static bool run_file_append(run_file *file, const sort_record *record, error *err) {
    uint32_t size = (uint32_t)record->value.size;
    return spool_append(&file->bytes, &record->key, sizeof record->key, err) &&
           (file->value_size != ANY_VALUE_SIZE ||
            spool_append(&file->bytes, &size, sizeof size, err)) &&
           spool_append(&file->bytes, record->value.data, size, err);
}

static bool refill(const run_merge *m, run_reader *r, size_t needed, error *err) {
    size_t kept = r->buffer.count - r->used;
    size_t more =
        size_min(size_max(needed, m->bytes_per_read) - kept, r->unread.end - r->unread.start);
    if (!array_reserve(&r->buffer, kept + more, err))
        return false;
    memmove(r->buffer.items, r->buffer.items + r->used, kept);
    if (!spool_read(&m->file->bytes, r->buffer.items + kept, more, r->unread.start, err))
        return false;
    r->unread.start += more;
    r->buffer.count = kept + more;
    r->used = 0;
    return true;
}

/* The run's next bytes, valid until the next call; NULL on failure. */
static const char *take(const run_merge *m, run_reader *r, size_t size, error *err) {
    if (r->buffer.count - r->used < size && !refill(m, r, size, err))
        return NULL;
    r->used += size;
    return r->buffer.items + r->used - size;
}

static bool read_record(const run_merge *m, run_reader *r, error *err) {
    bool sized = m->file->value_size == ANY_VALUE_SIZE;
    uint32_t size = (uint32_t)m->file->value_size;
    const char *head = take(m, r, sizeof r->record.key + (sized ? sizeof size : 0), err);
    if (!head)
        return false;
    memcpy(&r->record.key, head, sizeof r->record.key);
    if (sized)
        memcpy(&size, head + sizeof r->record.key, sizeof size);
    r->record.value = (span){take(m, r, size, err), size};
    return r->record.value.data != NULL;
}

static bool comes_before(const run_reader *a, const run_reader *b) {
    return sort_record_compare(&a->record, &b->record) < 0;
}

static void sift_down(run_merge *m, size_t at) {
    run_reader *sinking = m->heap[at];
    for (size_t child; (child = 2 * at + 1) < m->heap_size; at = child) {
        child += child + 1 < m->heap_size && comes_before(m->heap[child + 1], m->heap[child]);
        if (!comes_before(m->heap[child], sinking))
            break;
        m->heap[at] = m->heap[child];
    }
    m->heap[at] = sinking;
}

static bool start(run_merge *m, const sorted_run *runs, size_t count, error *err) {
    m->readers = memory_zeroed(count, sizeof *m->readers, err);
    m->heap = m->readers ? memory_zeroed(count, sizeof *m->heap, err) : NULL;
    if (!m->heap)
        return false;
    m->count = m->heap_size = count;
    for (size_t i = count; i-- > 0;) {
        m->heap[i] = &m->readers[i];
        m->readers[i].unread = runs[i];
        if (!read_record(m, &m->readers[i], err))
            return false;
        sift_down(m, i);
    }
    return true;
}

static void run_merge_destroy(run_merge *m) {
    if (!m)
        return;
    for (size_t i = 0; i < m->count; i++)
        free(m->readers[i].buffer.items);
    free(m->readers);
    free(m->heap);
    free(m);
}

/* Borrows the file, to which more may be appended meanwhile. `count` is at least 1. The runs share
 * `bytes` of buffers. */
static run_merge *run_merge_create(run_file *file, const sorted_run *runs, size_t count,
                                   size_t bytes, error *err) {
    assert(count > 0);
    run_merge *m = memory_zeroed(1, sizeof *m, err);
    if (!m)
        return NULL;
    *m = (run_merge){.file = file, .bytes_per_read = bytes / count};
    if (start(m, runs, count, err))
        return m;
    run_merge_destroy(m);
    return NULL;
}

static bool drop_least(run_merge *m, error *err) {
    run_reader *r = m->heap[0];
    if (r->used == r->buffer.count && r->unread.start == r->unread.end)
        m->heap[0] = m->heap[--m->heap_size];
    else if (!read_record(m, r, err))
        return false;
    sift_down(m, 0);
    return true;
}

static bool run_merge_next(run_merge *m, const sort_record **record, error *err) {
    if (m->started && m->heap_size > 0 && !drop_least(m, err))
        return false;
    m->started = true;
    *record = m->heap_size > 0 ? &m->heap[0]->record : NULL;
    return true;
}

enum { MOST_RUNS_MERGED = 128, LEAST_MERGE_BYTES = 512 << 10 };

typedef struct {
    uint64_t key;
    size_t offset, size; /* of its value in `values` */
} held_record;

enum { RECORDS_PER_PILE = 2 };

struct sorter {
    size_t most_in_memory;
    ARRAY(held_record) held;
    ARRAY(char) values;
    run_file file;
    ARRAY(sorted_run) runs;

    bool reading;
    run_merge *merge; /* NULL if all records are held */
    size_t given;
    sort_record current;
};

sorter *sorter_create(size_t most_in_memory, size_t value_size, error *err) {
    sorter *s = memory_zeroed(1, sizeof *s, err);
    if (s)
        *s = (sorter){.most_in_memory = most_in_memory, .file.value_size = value_size};
    return s;
}

void sorter_destroy(sorter *s) {
    if (!s)
        return;
    run_merge_destroy(s->merge);
    spool_free(&s->file.bytes);
    free(s->held.items);
    free(s->values.items);
    free(s->runs.items);
    free(s);
}

static sort_record record_of(const sorter *s, const held_record *held) {
    return (sort_record){held->key, {s->values.items + held->offset, held->size}};
}

static int compare_held(const void *left, const void *right, void *context) {
    sort_record a = record_of(context, left), b = record_of(context, right);
    return a.key != b.key ? (a.key > b.key) - (a.key < b.key) : sort_record_compare(&a, &b);
}

/* Deals the records out by their keys' places between the least and the greatest, so that only a
 * few at a time need comparing. Pile i then ends at ends[i]. */
static void deal_held(const sorter *s, held_record *dealt, size_t *ends, size_t piles) {
    const held_record *first = s->held.items, *end = first + s->held.count;
    uint64_t least = UINT64_MAX, greatest = 0;
    for (const held_record *held = first; held < end; held++) {
        least = size_min(least, held->key);
        greatest = size_max(greatest, held->key);
    }
    unsigned shift = 0;
    while ((greatest - least) >> shift >= piles)
        shift++;
    for (const held_record *held = first; held < end; held++)
        ends[((held->key - least) >> shift) + 1]++;
    for (size_t pile = 1; pile < piles; pile++)
        ends[pile] += ends[pile - 1];
    for (const held_record *held = first; held < end; held++)
        dealt[ends[(held->key - least) >> shift]++] = *held;
}

static bool sort_held(sorter *s, error *err) {
    size_t piles = s->held.count / RECORDS_PER_PILE + 2;
    held_record *dealt = memory_zeroed(s->held.capacity, sizeof *dealt, err);
    size_t *ends = dealt ? memory_zeroed(piles + 1, sizeof *ends, err) : NULL;
    if (!ends) {
        free(dealt);
        return false;
    }
    if (s->held.count > 0)
        deal_held(s, dealt, ends, piles);
    for (size_t pile = 0, start = 0; pile < piles; start = ends[pile++])
        if (ends[pile] - start > 1)
            qsort_r(dealt + start, ends[pile] - start, sizeof *dealt, compare_held, s);
    free(ends);
    free(s->held.items);
    s->held.items = dealt;
    return true;
}

static bool end_run(sorter *s, uint64_t start, error *err) {
    if (!array_reserve(&s->runs, s->runs.count + 1, err))
        return false;
    s->runs.items[s->runs.count++] = (sorted_run){start, s->file.bytes.size};
    return true;
}

static bool spill(sorter *s, error *err) {
    uint64_t start = s->file.bytes.size;
    if (!sort_held(s, err))
        return false;
    for (size_t i = 0; i < s->held.count; i++) {
        sort_record record = record_of(s, &s->held.items[i]);
        if (!run_file_append(&s->file, &record, err))
            return false;
    }
    s->held.count = s->values.count = 0;
    return end_run(s, start, err);
}

bool sorter_add(sorter *s, sort_record record, error *err) {
    assert(!s->reading && record.value.size <= UINT32_MAX);
    assert(s->file.value_size == ANY_VALUE_SIZE || s->file.value_size == record.value.size);
    size_t size = record.value.size;
    if ((s->held.count == s->most_in_memory && !spill(s, err)) ||
        !array_reserve(&s->held, s->held.count + 1, err) ||
        !array_reserve(&s->values, s->values.count + size, err))
        return false;
    if (size > 0)
        memcpy(s->values.items + s->values.count, record.value.data, size);
    s->held.items[s->held.count++] = (held_record){record.key, s->values.count, size};
    s->values.count += size;
    return true;
}

/* A merge takes the memory that one run took, so it does not grow with the number of runs. */
static run_merge *merge_of(sorter *s, size_t first, size_t count, error *err) {
    size_t bytes = size_max(s->runs.items[0].end, LEAST_MERGE_BYTES);
    return run_merge_create(&s->file, s->runs.items + first, count, bytes, err);
}

/* Merges neighbouring runs into a new one at the end. */
static bool merge_runs(sorter *s, size_t first, size_t count, error *err) {
    const sorted_run *runs = s->runs.items + first;
    uint64_t start = s->file.bytes.size;
    run_merge *merge = merge_of(s, first, count, err);
    const sort_record *record;
    bool ok = merge != NULL;
    while (ok && (ok = run_merge_next(merge, &record, err)) && record)
        ok = run_file_append(&s->file, record, err);
    run_merge_destroy(merge);
    spool_discard(&s->file.bytes, runs[0].start, runs[count - 1].end - runs[0].start);
    return ok && end_run(s, start, err);
}

static bool begin_merge(sorter *s, error *err) {
    if (!spill(s, err))
        return false;
    free(s->held.items);
    free(s->values.items);
    s->held.items = NULL;
    s->values.items = NULL;
    size_t first = 0;
    for (size_t left; (left = s->runs.count - first) > MOST_RUNS_MERGED;) {
        size_t count = size_min(left - MOST_RUNS_MERGED + 1, MOST_RUNS_MERGED);
        if (!merge_runs(s, first, count, err))
            return false;
        first += count;
    }
    s->merge = merge_of(s, first, s->runs.count - first, err);
    return s->merge != NULL;
}

bool sorter_next(sorter *s, const sort_record **record, error *err) {
    if (!s->reading && !(s->runs.count == 0 ? sort_held : begin_merge)(s, err))
        return false;
    s->reading = true;
    if (s->merge)
        return run_merge_next(s->merge, record, err);
    *record = s->given < s->held.count ? &s->current : NULL;
    if (*record)
        s->current = record_of(s, &s->held.items[s->given++]);
    return true;
}
