/* Where a process's models compute, and with how large a cache. Every command that opens a user's
 * model asks here, so no card gets a model that it scores wrongly.
 *
 * A process has one device, which its first model settles. `runtime.device: cuda` takes the card or
 * fails. `auto` takes it if it passes the same checks and wins a trial, and else takes the CPU. */
#pragma once

#include "model/store/runtime.h"

typedef enum { TO_SERVE, TO_SCORE, TO_TRAIN } placement_purpose;

/* How a trial came out. Rates are in candidates a second. */
typedef struct {
    device_choice winner; /* DEVICE_AUTO if there was no trial */
    char card[320];       /* its description; if empty, the verdict holds for any card */
    double card_rate, cpu_rate;
} trial_verdict;

/* The card wins only if it is faster than all the cores, each at the rate of the one measured. */
trial_verdict trial_verdict_of(const char *card, double card_rate, double core_rate,
                               unsigned cores);

/* The ranks that share something with this one. */
typedef struct {
    unsigned count;  /* this one included */
    unsigned before; /* those of a lower rank */
} neighbours;

/* The caller sets the first members, and leaves the rest zeros. For one thread at a time. */
typedef struct {
    const runtime_settings *runtime;
    placement_purpose purpose;
    const team *ranks; /* all of them make the calls below together */
    /* With `auto`, an earlier verdict spares the trial, though never the checks. */
    trial_verdict verdict;

    bool has_new_verdict;  /* for the caller to keep; being given `cuda` counts as one */
    bool has_no_device;    /* the card has failed the first model, and the process cannot go on */
    const backend *device; /* NULL until the first model is admitted */
    const backend *cpu, *card;
    neighbours on_host, on_card;
    size_t free_card_bytes;
} placement;

/* Opens the card, if it may be used, and runs the self-test of its operations. */
bool placement_begin(placement *p, error *err);

/* Gives the options to open the store's model with. On a card, the model must first agree with the
 * CPU. Once a model is on the card, a later one that does not agree is refused, even with `auto`.
 */
bool placement_admit(placement *p, const row_store *store, model_options *options, error *err);

/* For a process with one model: both calls above, and then model_open. */
model *placement_open_model(placement *p, row_store *store, error *err);

/* How many scorers a daemon's gRPC and HTTP workers have among them, on this device. */
unsigned placement_lanes(const placement *p, const backend *device);
