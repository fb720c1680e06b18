/* A data file of any format, with or without labels and named columns. */
#include "cli/readers/reader.h"
#include "tests/fuzz/harness.h"

enum { BLOCK_ROWS = 7, MOST_BLOCKS = 1000 };

static void read_all(reader *r, const model_settings *settings) {
    columns block = {.count = 1};
    for (size_t i = 0; block.count > 0 && i < MOST_BLOCKS; i++) {
        error err = {0};
        if (reader_next(r, BLOCK_ROWS, &block, &err)) {
            require(block.count <= BLOCK_ROWS, "a block has no more rows than were asked for");
            if (block.count > 0)
                encode(settings, &block, false);
            continue;
        }
        require_refusal(&err);
        block.count = reader_refused_a_row(r);
    }
}

void fuzz(unsigned choice, span bytes, arena *memory) {
    (void)memory;
    static const model_settings *all[2];
    if (!all[0]) {
        all[0] = settings_in("model.yaml");
        all[1] = settings_in("headless.yaml");
    }
    const char *path = "data";
    write_file(path, bytes);
    error err = {0};
    reader_options options = {.labelled = !(choice & 2), .expects_bad_rows = true};
    reader *r = reader_open(&path, 1, all[choice & 1], options, &err);
    if (r)
        read_all(r, all[choice & 1]);
    else
        require_refusal(&err);
    reader_close(r);
}
