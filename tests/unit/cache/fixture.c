#include "tests/unit/cache/fixture.h"

#include "cache/run_merge.h"
#include "tests/unit/kernels/backends.h"

#include <inttypes.h>

rows rows_open(size_t cache_bytes) {
    error err;
    rows r = {.device = backend_under_test()};
    r.store = row_store_create(NULL, (row_shape){TABLES, FLOATS}, &err);
    assert_ok(r.store);
    rows_restart(&r, cache_bytes);
    return r;
}

void rows_close(rows *r) {
    row_tiers_destroy(r->tiers);
    row_store_close(r->store);
}

void rows_restart(rows *r, size_t cache_bytes) {
    error err;
    row_tiers_destroy(r->tiers);
    r->tiers = row_tiers_create(r->store, r->device, cache_bytes, &err);
    assert_ok(r->tiers);
}

void rows_write_sealed(const rows *r) {
    error err;
    transaction t;
    assert_ok(transaction_finish(&t, row_tiers_write_sealed(r->tiers, &t, &err), &err));
}

void rows_end_commit(const rows *r) {
    error err;
    bool more;
    assert_ok(row_tiers_end_commit(r->tiers, &err) && run_merge_some(r->store, &more, &err));
}

void rows_commit(const rows *r) {
    row_tiers_seal(r->tiers);
    rows_write_sealed(r);
    rows_end_commit(r);
}

uint64_t rows_lookups(const rows *r, row_tier tier) {
    return row_tiers_statistics(r->tiers).lookups[tier];
}

client client_open(const rows *r) {
    error err;
    client c = {.stream = new_stream(r->device)};
    c.cursor = row_cursor_create(r->tiers, c.stream, &err);
    assert_ok(c.cursor);
    return c;
}

void client_close(client *c) {
    const backend *device = c->stream->backend;
    device->stream_destroy(c->stream);
    row_cursor_destroy(c->cursor);
    transfer_free(&c->input, device);
    transfer_free(&c->output, device);
}

static void synchronize(const client *c) {
    error err;
    assert_ok(c->stream->backend->synchronize(c->stream, &err));
}

static float value_at(row_key key, uint32_t version, uint32_t place) {
    return version == 0 ? 0.0f : 1.0f + hash_uniform(row_key_hash(key), version * FLOATS + place);
}

static uint32_t checked_version(row_key key, bool found, row_facts facts, const float *values) {
    bool whole = found == (facts.count > 0) && facts.trained_at == 2 * facts.count;
    for (uint32_t place = 0; place < FLOATS; place++)
        whole = whole && values[place] == value_at(key, facts.count, place);
    if (!whole)
        fail_msg("id %" PRIu64 " of table %u is not all of version %u", key.id, key.table,
                 facts.count);
    return facts.count;
}

void client_fetch(client *c, const row_key *keys, uint32_t count) {
    error err;
    bool found[MOST_KEYS];
    row_facts facts[MOST_KEYS];
    assert_ok(transfer_begin(&c->input, c->stream, transfer_room(count), &err));
    assert_ok(transfer_begin(&c->output, c->stream, transfer_room(count * FLOATS), &err));
    mirrored out = transfer_take(&c->output, count * FLOATS);
    row_fetch fetch = {keys,   count, &c->input, out.device,
                       FLOATS, found, facts,     .action = c->action};
    assert_ok(row_cursor_fetch(c->cursor, &fetch, &err));
    transfer_download(&c->output, c->stream);
    synchronize(c);
    for (uint32_t i = 0; i < count; i++)
        c->versions[i] =
            checked_version(keys[i], found[i], facts[i], (float *)out.host + i * FLOATS);
}

void client_change(client *c, row_update update, uint32_t version) {
    error err;
    const row_key *keys = update.keys;
    uint32_t count = update.count;
    row_facts facts[MOST_KEYS];
    assert_ok(transfer_begin(&c->output, c->stream, transfer_room(count * FLOATS), &err));
    mirrored values = transfer_take(&c->output, count * FLOATS);
    for (uint32_t i = 0; i < count; i++) {
        facts[i] = (row_facts){version, 2 * version};
        for (uint32_t place = 0; place < FLOATS; place++)
            ((float *)values.host)[i * FLOATS + place] = value_at(keys[i], version, place);
    }
    transfer_upload(&c->output, c->stream);
    synchronize(c);
    update.facts = facts;
    update.rows = (mirrored){c->stream->backend->card ? NULL : values.host, values.device};
    update.action = c->action;
    assert_ok(row_cursor_update(c->cursor, &update, &err));
}

void client_update(client *c, const row_key *keys, uint32_t count, uint32_t version) {
    client_change(c, (row_update){.keys = keys, .count = count}, version);
}

uint32_t client_read(client *c, row_key key) {
    client_fetch(c, &key, 1);
    row_cursor_offer(c->cursor, true);
    return c->versions[0];
}

void keys_in_range(row_key *keys, uint64_t first, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        keys[i] = (row_key){first + i, 0};
}
