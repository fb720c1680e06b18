/* feed and predict --server: files sent to a daemon. Each block is encoded here first, so that a
 * bad value is reported by its file and line. */
#include "cli/client/credentials.h"
#include "cli/client/predictor_client.h"
#include "cli/client/retry.h"
#include "cli/commands/commands.h"
#include "cli/offline/inputs.h"
#include "cli/offline/scores.h"
#include "daemon/serving/served_model.h"
#include "protos/message.h"

#include <inttypes.h>
#include <signal.h>

enum { EXAMPLES_PER_MESSAGE = 256 };

#define REDIS_SILENCE_SECONDS 30.0

/* It has either a gRPC client or a Redis client. */
typedef struct {
    invocation *run;
    model_settings *settings;
    double feedback_rate; /* that the daemon applies to its ad servers' examples, as far as known */
    rpc_client *daemon;
    token_kind token;
    redis_map *nodes;
    redis_client *redis;
    redis_keys keys;
    score_printer scores;
    columns block;
    arena memory; /* of that block */
    uint64_t examples_sent, bad_rows;
} sender;

typedef bool block_sender(sender *s, const example_source *source, error *err);

static bool connect_to_daemon(sender *s, error *err) {
    s->daemon = credentials_connect(s->run, s->token, err);
    s->settings =
        s->daemon ? predictor_settings(s->daemon, s->run->config, &s->feedback_rate, err) : NULL;
    return s->settings != NULL;
}

static bool connect_to_redis(sender *s, error *err) {
    invocation *run = s->run;
    const redis_url *url;
    if (!invocation_redis(run, &url, err))
        return false;
    if (!url || !config_find(run->config, "features"))
        return fail(err, ERROR_USAGE, "feed needs --server ADDR, or -c CONFIG and --redis URL");
    signal(SIGPIPE, SIG_IGN);
    s->settings = model_settings_bind(run->config, err);
    if (!s->settings)
        return false;
    s->feedback_rate = run->feedback.negative_sample_rate;
    if (redis_keys_of(s->settings->name, &run->feedback, &run->memory, &s->keys, err))
        s->nodes = redis_map_create(url, err);
    if (s->nodes)
        s->redis =
            redis_client_create(s->nodes, (redis_patience){REDIS_SILENCE_SECONDS, NULL}, err);
    return s->redis &&
           retry_redis(s->redis, REDIS_CALL(s->keys.stream, span_of("PING")), FIRST_CALL, err);
}

static void disconnect(sender *s, error *err) {
    credentials_advise(s->daemon, s->token, err);
    rpc_client_destroy(s->daemon);
    redis_client_destroy(s->redis);
    redis_map_destroy(s->nodes);
    model_settings_free(s->settings);
    arena_free(&s->memory);
}

static bool send_files(sender *s, bool labelled, block_sender *send, error *err) {
    example_source source;
    path_list data = data_operands(s->run, 0);
    if (labelled)
        data.sampling = sampling_of_operands(s->run, s->settings, s->feedback_rate);
    bool ok = source_open(&source, data, s->settings, labelled,
                          labelled ? "feeding" : scoring_activity(), err);
    while (ok && (ok = source_next_block(&source, EXAMPLES_PER_MESSAGE, err)) &&
           source.block.count > 0) {
        arena_reset(&s->memory);
        ok = encoder_split_view(source.encoder, &source.block, &s->memory, &s->block, err) &&
             send(s, &source, err);
        s->examples_sent += ok ? source.block.count : 0;
    }
    if (ok && !labelled)
        scores_print_skipped(&s->scores, &source);
    s->bad_rows = source.bad_rows;
    source_close(&source);
    return ok;
}

static bool predict_block(sender *s, const example_source *source, error *err) {
    const Clickd__V1__PredictResponse *response =
        predictor_predict(s->daemon, &s->block, &s->memory, err);
    scores_print_skipped(&s->scores, source);
    return response && scores_print(&s->scores, response->scores, response->n_scores, err);
}

bool command_predict_remotely(invocation *run, error *err) {
    sender s = {.run = run, .token = TOKEN_PREDICT, .scores = scores_to_output(run)};
    bool ok = connect_to_daemon(&s, err) && send_files(&s, false, predict_block, err);
    if (ok)
        scores_end(&s.scores);
    disconnect(&s, err);
    return ok;
}

static bool feed_block(sender *s, const example_source *source, error *err) {
    Clickd__V1__Feedback message;
    if (!feedback_message(&s->block, &source->examples, &s->memory, &message, err))
        return false;
    if (s->daemon)
        return predictor_send_feedback(s->daemon, message, &s->memory, err);
    span bytes;
    return message_pack(&message.base, &s->memory, &bytes, err) &&
           retry_redis(s->redis,
                       REDIS_CALL(s->keys.stream, span_of("XADD"), span_of(s->keys.stream),
                                  span_of("*"), span_of("pb"), bytes),
                       LATER_CALL, err);
}

bool command_feed(invocation *run, error *err) {
    const char *const *flags = run->args.flags;
    if (flags[FLAG_SERVER] && flags[FLAG_REDIS])
        return fail(err, ERROR_USAGE, "give either --server or --redis, not both");
    if (!flags[FLAG_SERVER] && (flags[FLAG_TLS_CA] || flags[FLAG_TLS_CERT] || flags[FLAG_TLS_KEY]))
        return fail(err, ERROR_USAGE, "the --tls flags go with --server; for Redis, use rediss://");
    if (flags[FLAG_SERVER] && !invocation_check_sections(run, MODEL_SECTIONS, err))
        return false;
    sender s = {.run = run, .token = TOKEN_FEEDBACK};
    bool ok = (flags[FLAG_SERVER] ? connect_to_daemon(&s, err) : connect_to_redis(&s, err)) &&
              send_files(&s, true, feed_block, err);
    disconnect(&s, err);
    if (!ok && s.examples_sent > 0)
        error_append(err, " (the first %" PRIu64 " examples were sent)", s.examples_sent);
    return ok && invocation_report(run,
                                   json_pack("{sI sI}", "examples", (json_int_t)s.examples_sent,
                                             "rows_skipped", (json_int_t)s.bad_rows),
                                   err);
}
