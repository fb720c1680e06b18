#include "cli/readers/binary/frames.h"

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

/* Also when the first checksum is wrong, so that the error says so. */
bool frames_are_tfrecord(span head) {
    return head.size >= LENGTH_SIZE + CHECKSUM_SIZE &&
           (checksum_follows(head.data, LENGTH_SIZE) ||
            (has_record_at(head, LENGTH_SIZE + CHECKSUM_SIZE) && !frames_are_ofrecord(head)));
}

bool frames_are_ofrecord(span head) {
    return has_record_at(head, LENGTH_SIZE);
}

static bool refuse_cut(error *err) {
    return fail(err, ERROR_INVALID, "the file is cut short (copy or download it again)");
}

static bool refuse_checksum(const char *part, error *err) {
    return fail(err, ERROR_INVALID,
                "the checksum of its %s is wrong, so the file is corrupt (copy or write it again)",
                part);
}

bool frame_read(byte_source *bytes, bool has_checksums, arena *memory, span *content, error *err) {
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
