#include "model/placement/placement.h"

#include "base/cores.h"
#include "base/log.h"
#include "kernels/card.h"
#include "model/placement/agreement.h"
#include "model/placement/cache_size.h"
#include "model/placement/trial.h"

#include <stdio.h>
#include <unistd.h>

enum { TRIAL_REQUEST = 128, TRIAL_BLOCK = 1024 };

static bool is_auto(const placement *p) {
    return p->runtime->device == DEVICE_AUTO;
}

/* The ranks of this host that give the same `card`, which may be NULL. */
static bool find_neighbours(const team *ranks, const backend *card, neighbours *n, error *err) {
    *n = (neighbours){.count = 1};
    if (!ranks)
        return true;
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    uint64_t words[] = {hash_bytes(host, strlen(host)),
                        card ? hash_bytes(card->card->uuid, CARD_UUID_BYTES) : 0};
    span own = {(const char *)words, sizeof words};
    parcels all = {0};
    bool ok = team_gather(ranks, own, &all, err);
    for (unsigned rank = 0; ok && rank < ranks->size; rank++) {
        bool is_neighbour = rank != ranks->rank && span_equal(parcel_of(&all, rank), own);
        n->count += is_neighbour;
        n->before += is_neighbour && rank < ranks->rank;
    }
    parcels_free(&all);
    return ok;
}

static void take_cpu(placement *p, const char *because) {
    p->card = NULL;
    log_info("device: cpu (%s), because: %s", p->cpu->description, because);
}

/* The card has failed before any model was on it. */
static bool do_without_card(placement *p, error *err) {
    p->has_no_device = !is_auto(p);
    if (p->has_no_device)
        return fail_at(err, "runtime.device is cuda");
    if (p->verdict.winner == DEVICE_CUDA)
        log_warning("the GPU that was chosen earlier cannot be used, so scores and weights will "
                    "differ from its own in the last digits");
    take_cpu(p, err->message);
    return true;
}

bool placement_begin(placement *p, error *err) {
    p->cpu = cpu_backend(p->runtime->instructions, err);
    if (!p->cpu || !find_neighbours(p->ranks, NULL, &p->on_host, err))
        return false;
    if (p->runtime->device == DEVICE_CPU)
        return true;
    if (is_auto(p) && p->verdict.winner == DEVICE_CPU) {
        take_cpu(p, "the CPU was chosen earlier");
        return true;
    }
    p->card = device_open_tested(p->runtime->device, p->on_host.before, p->cpu, err);
    return p->card || do_without_card(p, err);
}

unsigned placement_lanes(const placement *p, const backend *device) {
    unsigned workers = 2 * p->runtime->threads;
    return device->shares_host_memory
               ? workers
               : (unsigned)size_min(workers, lanes_within(p->free_card_bytes));
}

static precision_kind precision_on(const placement *p, const backend *device) {
    precision_kind wanted = runtime_model_options(p->runtime, device).precision;
    return wanted == PRECISION_INT8 && !device->multiplies_int8 ? PRECISION_BF16 : wanted;
}

static bool check_card(const placement *p, const specimen *s, error *err) {
    return agreement_check(s, p->card, p->cpu, precision_on(p, p->card), err) ||
           fail_at(err, "checking the model on %s", p->card->description);
}

trial_verdict trial_verdict_of(const char *card, double card_rate, double core_rate,
                               unsigned cores) {
    trial_verdict v = {.card_rate = card_rate, .cpu_rate = core_rate * cores};
    v.winner = v.card_rate > v.cpu_rate ? DEVICE_CUDA : DEVICE_CPU;
    snprintf(v.card, sizeof v.card, "%s", card);
    return v;
}

/* A card's rate depends on how much it gets at once, so the trial has the size of the real work. */
static request_plan trial_plan(const placement *p, const model_settings *settings) {
    if (p->purpose == TO_SERVE)
        return (request_plan){TRIAL_REQUEST, .shares_context = true, .knows_all = true};
    size_t step = divide_up(settings->train.batch_size, p->ranks ? p->ranks->size : 1);
    return (request_plan){.candidates =
                              p->purpose == TO_TRAIN ? size_min(step, TRIAL_BLOCK) : TRIAL_BLOCK,
                          .knows_all = true};
}

static bool hold_trial(placement *p, const specimen *s, error *err) {
    request_plan plan = trial_plan(p, s->settings);
    unsigned cores = (unsigned)size_min(p->runtime->threads, cores_available());
    unsigned lanes = p->purpose == TO_SERVE ? (unsigned)size_min(cores, MOST_TRIAL_LANES) : 1;
    double card_rate, core_rate;
    if (!trial_measure(s, p->card, precision_on(p, p->card), lanes, plan, &card_rate, err) ||
        !trial_measure(s, p->cpu, precision_on(p, p->cpu), 1, plan, &core_rate, err))
        return fail_at(err, "the trial of %s failed", p->card->description);
    p->verdict = trial_verdict_of(p->card->description, card_rate, core_rate, cores);
    p->has_new_verdict = true;
    log_info("trial: %s scores %.0f candidates a second (lanes: %u), and the CPU %.0f (one core's "
             "rate times %u)",
             p->card->description, card_rate, lanes, p->verdict.cpu_rate, cores);
    return true;
}

static bool needs_trial(const placement *p) {
    const trial_verdict *v = &p->verdict;
    bool is_of_this_card = !v->card[0] || strcmp(v->card, p->card->description) == 0;
    return is_auto(p) && (v->winner == DEVICE_AUTO || !is_of_this_card);
}

static model_room room_of(const placement *p, size_t free_now) {
    unsigned sharers = p->on_card.count;
    return (model_room){p->free_card_bytes / sharers, free_now / sharers,
                        host_memory_bytes() / p->on_host.count,
                        p->purpose == TO_SERVE ? placement_lanes(p, p->card) : 0};
}

static size_t row_bytes_of(const specimen *s) {
    return s->shape.floats * sizeof(float);
}

static bool read_free_memory(const placement *p, size_t *bytes, error *err) {
    size_t all_bytes;
    return p->card->card->memory(bytes, &all_bytes, err);
}

/* The need is an estimate, so `cuda` goes on and tries. */
static bool check_room(placement *p, const specimen *s, error *err) {
    if (!read_free_memory(p, &p->free_card_bytes, err))
        return false;
    model_room room = room_of(p, p->free_card_bytes);
    size_t need =
        card_bytes_needed(room.lanes, p->runtime->cache_size, s->network, row_bytes_of(s));
    return !is_auto(p) || need <= room.card_bytes ||
           fail(err, ERROR_FAILED, "%s has %zu MiB free, and needs %zu", p->card->description,
                room.card_bytes >> 20, need >> 20);
}

/* Leaves `card` NULL if `auto` is better off without it. */
static bool judge_card(placement *p, const specimen *s, error *err) {
    if (!check_card(p, s, err) || !check_room(p, s, err) ||
        (needs_trial(p) && !hold_trial(p, s, err))) {
        if (is_auto(p))
            log_warning("%s cannot take this model", p->card->description);
        return do_without_card(p, err);
    }
    if (is_auto(p) && p->verdict.winner == DEVICE_CPU)
        take_cpu(p, "the CPU was faster in the trial");
    return true;
}

static void take_card(placement *p) {
    log_info("device: cuda (%s), which agrees with the CPU%s", p->card->description,
             !is_auto(p)          ? ""
             : p->has_new_verdict ? " and was faster in the trial"
                                  : " and was chosen earlier");
    if (p->purpose == TO_SERVE)
        log_info("lanes: %u, for %u workers", placement_lanes(p, p->card), 2 * p->runtime->threads);
    if (!is_auto(p)) {
        p->verdict = trial_verdict_of(p->card->description, 0, 0, 0);
        p->verdict.winner = DEVICE_CUDA;
        p->has_new_verdict = true;
    }
}

/* Ranks wait for each other in every step, so `auto` gains nothing from a card unless all have one.
 * Ranks that share a card have all measured its memory by the time that any takes its cache. */
static bool settle(placement *p, const specimen *s, error *err) {
    if (!find_neighbours(p->ranks, p->card, &p->on_card, err) ||
        (p->card && !judge_card(p, s, err)))
        return false;
    uint64_t all_have_cards = p->card != NULL;
    if (!team_least(p->ranks, &all_have_cards, err))
        return false;
    if (p->card && is_auto(p) && !all_have_cards)
        take_cpu(p, "another rank computes on the CPU");
    if (p->card)
        take_card(p);
    p->device = p->card ? p->card : p->cpu;
    return true;
}

/* Since the first model, other programs may have taken some of the card. */
static bool choose_cache_size(const placement *p, const specimen *s, bool is_first, size_t *bytes,
                              error *err) {
    size_t free_now = p->free_card_bytes;
    if (!is_first && !read_free_memory(p, &free_now, err))
        return false;
    *bytes = cache_size_within(room_of(p, free_now), s->network, row_bytes_of(s));
    log_info("cache: %zu MiB, of the %zu MiB that are free on the card", *bytes >> 20,
             free_now >> 20);
    return true;
}

bool placement_admit(placement *p, const row_store *store, model_options *options, error *err) {
    assert(p->cpu);
    specimen s = {0};
    bool is_first = !p->device;
    bool ok = (!p->card || specimen_take(&s, store, err)) &&
              (is_first ? settle(p, &s, err) : !p->card || check_card(p, &s, err));
    if (ok)
        *options = runtime_model_options(p->runtime, p->device);
    if (ok && p->card && p->runtime->cache_size == 0)
        ok = choose_cache_size(p, &s, is_first, &options->cache_bytes, err);
    specimen_free(&s);
    return ok;
}

model *placement_open_model(placement *p, row_store *store, error *err) {
    model_options options;
    if (store && placement_begin(p, err) && placement_admit(p, store, &options, err))
        return model_open(store, options, err);
    row_store_close(store);
    return NULL;
}
