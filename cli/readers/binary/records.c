/* TFRecord and OFRecord. A record is one row, or many: then each list holds its rows' values one
 * after the other, equally many for each.
 *
 * A record's frame starts with a 64-bit length, little-endian. In TFRecord, one checksum follows
 * that length, and another the record. */
#include "base/arena.h"
#include "cli/readers/binary/value_lists.h"
#include "cli/readers/bytes/byte_source.h"
#include "cli/readers/formats/formats.h"

#include <assert.h>
#include <inttypes.h>
#include <pthread.h>

enum { LENGTH_SIZE = 8, CHECKSUM_SIZE = 4, LARGEST_RECORD = 256 << 20 };

/* Protobuf's tag for a first field that is a message or bytes. */
enum { FIRST_FIELD = 0x0a };

/* Table k gives the CRC of a byte that k zeros follow, so eight bytes take one round. */
static uint32_t crc_tables[8][256];

static void fill_crc_tables(void) {
    const uint32_t castagnoli = 0x82f63b78;
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 64; bit++) {
            crc = (crc >> 1) ^ (crc & 1 ? castagnoli : 0);
            crc_tables[bit / 8][byte] = crc;
        }
    }
}

static uint64_t little_endian(const char *bytes, size_t size) {
    assert(size <= sizeof(uint64_t));
    uint64_t value = 0;
    while (size > 0)
        value = value << 8 | (unsigned char)bytes[--size];
    return value;
}

/* CRC-32C, masked as TensorFlow masks it. */
static uint32_t checksum(span bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_crc_tables);
    uint32_t crc = UINT32_MAX;
    for (; bytes.size >= 8; bytes = span_after(bytes, 8)) {
        uint64_t word = little_endian(bytes.data, 8) ^ crc;
        crc = 0;
        for (int i = 0; i < 8; i++)
            crc ^= crc_tables[7 - i][word >> 8 * i & 0xff];
    }
    for (size_t i = 0; i < bytes.size; i++)
        crc = crc >> 8 ^ crc_tables[0][(crc ^ (unsigned char)bytes.data[i]) & 0xff];
    crc = ~crc;
    return (crc >> 15 | crc << 17) + 0xa282ead8;
}

static bool checksum_follows(const char *bytes, size_t size) {
    return checksum((span){bytes, size}) == little_endian(bytes + size, CHECKSUM_SIZE);
}

/* Both kinds of record start with a first field whose content starts with another. */
static bool has_record_at(span head, size_t at) {
    if (head.size <= at || little_endian(head.data, LENGTH_SIZE) > UINT32_MAX ||
        head.data[at++] != FIRST_FIELD)
        return false;
    while (at < head.size && head.data[at] & 0x80)
        at++;
    return at + 1 < head.size && head.data[at + 1] == FIRST_FIELD;
}

static bool frames_are_ofrecord(span head) {
    return has_record_at(head, LENGTH_SIZE);
}

/* True even if the first checksum is wrong, so that the error can say so. */
static bool frames_are_tfrecord(span head) {
    return head.size >= LENGTH_SIZE + CHECKSUM_SIZE &&
           (checksum_follows(head.data, LENGTH_SIZE) ||
            (has_record_at(head, LENGTH_SIZE + CHECKSUM_SIZE) && !frames_are_ofrecord(head)));
}

static bool refuse_cut(error *err) {
    return fail(err, ERROR_INVALID, "the file is cut short (copy or download it again)");
}

static bool refuse_checksum(const char *part, error *err) {
    return fail(err, ERROR_INVALID,
                "the checksum of its %s is wrong, so the file is corrupt (copy or write it again)",
                part);
}

/* Reads the next record into the arena. At the end, its `data` is NULL. */
static bool frame_read(byte_source *bytes, bool has_checksums, arena *memory, span *content,
                       error *err) {
    char header[LENGTH_SIZE + CHECKSUM_SIZE];
    size_t extra = has_checksums ? CHECKSUM_SIZE : 0, size;
    *content = (span){0};
    if (!byte_source_read(bytes, header, LENGTH_SIZE + extra, &size, err))
        return false;
    if (size < LENGTH_SIZE + extra)
        return size == 0 || refuse_cut(err);
    if (has_checksums && !checksum_follows(header, LENGTH_SIZE))
        return refuse_checksum("length", err);
    uint64_t length = little_endian(header, LENGTH_SIZE);
    if (length > LARGEST_RECORD)
        return fail(err, ERROR_INVALID,
                    "its length is %" PRIu64 " bytes, and the limit is %d MiB (if the file is not "
                    "corrupt, write fewer rows to a record)",
                    length, LARGEST_RECORD >> 20);
    char *data = arena_allocate(memory, length + extra, 1, err);
    if (!data || !byte_source_read(bytes, data, length + extra, &size, err))
        return false;
    if (size < length + extra)
        return refuse_cut(err);
    *content = (span){data, length};
    return !has_checksums || checksum_follows(data, length) || refuse_checksum("data", err);
}

#define MOST_RECORD_MEMORY ((size_t)2 << 30)

typedef struct {
    data_file *file;
    const wanted_columns *wanted;
    uint64_t records_read, rows_read;

    arena memory; /* of the record at hand, as are the members below */
    value_lists lists;
    size_t rows, next_row;
} records;

static bool all_share(const value_lists *lists, size_t rows) {
    for (size_t i = 0; i < lists->count; i++)
        if (lists->items[i].count % rows != 0)
            return false;
    return true;
}

static const value_list *find_label(const records *r) {
    const value_list *found = NULL;
    const char *label = r->wanted ? r->wanted->settings->data.label : NULL;
    for (size_t i = 0; label && i < r->lists.count; i++) {
        const value_list *list = &r->lists.items[i];
        if (span_is(list->name, label))
            return list;
        if (span_is_any_case(span_trim(list->name), label))
            found = list;
    }
    return found;
}

/* There are as many rows as labels. With no label, the columns of one value a row tell. One such
 * column alone might be a list that the config has wrong, so the whole record must then agree. */
static size_t count_rows(const records *r) {
    const value_list *label = find_label(r);
    if (label && label->count > 0)
        return label->count;
    size_t rows = SIZE_MAX, witnesses = 0;
    for (size_t i = 0; i < r->lists.count; i++) {
        const value_list *list = &r->lists.items[i];
        const wanted_column *use = r->wanted ? wanted_find(r->wanted, list->name) : NULL;
        if (list->count == 0 || list->count > rows || (r->wanted && (!use || use->separator)))
            continue;
        witnesses = (list->count == rows ? witnesses : 0) + (use != NULL);
        rows = list->count;
    }
    return rows < SIZE_MAX && (witnesses > 1 || all_share(&r->lists, rows)) ? rows : 1;
}

static row_outcome read_record(records *r, error *err) {
    bool is_tfrecord = r->file->format == &tfrecord_format;
    span bytes;
    arena_reset(&r->memory);
    r->records_read++;
    bool ok = frame_read(r->file->bytes, is_tfrecord, &r->memory, &bytes, err);
    if (ok && !bytes.data)
        return ROW_NONE;
    if (!ok || !(is_tfrecord ? value_lists_of_example(bytes, &r->memory, &r->lists, err)
                             : value_lists_of_ofrecord(bytes, &r->memory, &r->lists, err))) {
        error_add_place(err, "%s: record %" PRIu64, r->file->name, r->records_read);
        return ROW_FAILED;
    }
    r->rows = count_rows(r);
    r->next_row = 0;
    return ROW_READ;
}

static bool add_cell(const records *r, const value_list *list, named_row *row, error *err) {
    assert(r->next_row < r->rows);
    size_t width = list->count / r->rows;
    named_cell cell = {.name = list->name,
                       .shape = list->type == LIST_BYTES && width == 1 ? CELL_TEXT : CELL_VALUE};
    if (list->count % r->rows != 0) {
        cell.fault = arena_format(&row->memory, err,
                                  "record %" PRIu64 " holds %zu rows, which cannot share its %zu "
                                  "values (write equally many for each row, or one row a record)",
                                  r->records_read, r->rows, list->count);
        return cell.fault && named_row_add_cell(row, cell, err);
    }
    if (!named_row_add_cell(row, cell, err))
        return false;
    if (r->wanted && !wanted_find(r->wanted, list->name))
        return true;
    for (size_t i = 0; i < width; i++)
        if (!value_list_copy(list, r->next_row * width + i, row, err))
            return false;
    return true;
}

static row_outcome next(void *state, named_row *row, error *err) {
    records *r = state;
    row_outcome outcome = r->next_row < r->rows ? ROW_READ : read_record(r, err);
    if (outcome != ROW_READ)
        return outcome;
    row->place = ++r->rows_read;
    for (size_t i = 0; i < r->lists.count; i++)
        if (!add_cell(r, &r->lists.items[i], row, err))
            return ROW_FAILED;
    r->next_row++;
    return ROW_READ;
}

static void *open_file(data_file *file, const wanted_columns *wanted, error *err) {
    records *r = memory_zeroed(1, sizeof *r, err);
    if (r)
        *r = (records){.file = file, .wanted = wanted, .memory.limit = MOST_RECORD_MEMORY};
    return r;
}

static void close_file(void *state) {
    arena_free(&((records *)state)->memory);
    free(state);
}

const row_format tfrecord_format = {"TFRecord", false, frames_are_tfrecord,
                                    open_file,  next,  close_file};
const row_format ofrecord_format = {"OFRecord", false, frames_are_ofrecord,
                                    open_file,  next,  close_file};
