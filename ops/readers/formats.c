#include "ops/readers/formats.h"

static const row_format *recognise(const row_format *const *formats, span start) {
    while (*formats && !(*formats)->recognises(start))
        formats++;
    return *formats;
}

const row_format *binary_format_of(span head) {
    return recognise(
        (const row_format *[]){&parquet_format, &tfrecord_format, &ofrecord_format, NULL}, head);
}

const row_format *text_format_of(span preview) {
    return recognise((const row_format *[]){&json_lines_format, &libffm_format, NULL}, preview);
}
