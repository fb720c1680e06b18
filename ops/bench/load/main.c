/* clickd-load: the benchmark's load generator, for any unary gRPC method on this machine. */
#include "base/address.h"
#include "base/stop_signal.h"
#include "ops/bench/load/report.h"

#include <stdio.h>

static const char USAGE[] =
    "usage: clickd-load HOST:PORT /SERVICE/METHOD REQUESTS RATE SECONDS [SEED [TIMEOUT]]\n"
    "Sends the file's requests in turn, at random times, RATE a second on average, and prints\n"
    "JSON. In the file, each serialised request follows its size as a little-endian uint32.\n"
    "A call fails unless it is answered with OK within TIMEOUT seconds (5).\n"
    "SIGINT or SIGTERM ends the sending early.\n";

enum { ADDRESS = 1, METHOD, REQUESTS, RATE, SECONDS, SEED, TIMEOUT, WORD_COUNT };

static const double MOST_CALLS = 1e7, LONGEST_SECONDS = 3600, LARGEST_SEED = 1e15;

static bool parse_number(const char *name, const char *text, double most, double *number,
                         error *err) {
    char *end;
    *number = strtod(text, &end);
    return (*end == '\0' && *number > 0 && *number <= most) ||
           fail(err, ERROR_USAGE, "%s must be a number above 0 and up to %g, not \"%s\"", name,
                most, span_printable(span_of(text)).text);
}

static bool check_address(const char *text, error *err) {
    network_address address;
    if (!address_parse(span_of(text), NO_DEFAULT_PORT, &address, err))
        return fail_at(err, "%s", text);
    return address_is_loopback(&address) ||
           fail(err, ERROR_USAGE, "%s is not a loopback address; load stays on this machine", text);
}

static bool parse_plan(int count, char **words, trial_plan *plan, error *err) {
    *plan = (trial_plan){words[ADDRESS], words[METHOD], .timeout = 5};
    double seed = 1;
    bool ok = check_address(plan->address, err) &&
              parse_number("SECONDS", words[SECONDS], LONGEST_SECONDS, &plan->seconds, err) &&
              parse_number("RATE", words[RATE], MOST_CALLS / plan->seconds, &plan->rate, err) &&
              (count <= SEED || parse_number("SEED", words[SEED], LARGEST_SEED, &seed, err)) &&
              (count <= TIMEOUT ||
               parse_number("TIMEOUT", words[TIMEOUT], LONGEST_SECONDS, &plan->timeout, err));
    plan->seed = ok ? (uint64_t)seed : 0;
    return ok;
}

static bool print_report(const call_records *calls, error *err) {
    json_t *report = trial_report(calls, err);
    bool ok = report && ((json_dumpf(report, stdout, JSON_REAL_PRECISION(6)) == 0 &&
                          putchar('\n') != EOF && fflush(stdout) == 0) ||
                         fail_errno(err, "cannot write the report"));
    json_decref(report);
    return ok;
}

static bool run(const trial_plan *plan, const char *path, error *err) {
    request_file requests;
    call_records calls = {0};
    bool ok = request_file_read(&requests, path, err) && trial_run(plan, &requests, &calls, err) &&
              print_report(&calls, err);
    free(calls.items);
    request_file_free(&requests);
    return ok;
}

int main(int argc, char **argv) {
    if (argc <= SECONDS || argc > WORD_COUNT) {
        fputs(USAGE, stderr);
        return 2;
    }
    trial_plan plan;
    error err;
    stop_signal_catch();
    if (parse_plan(argc, argv, &plan, &err) && run(&plan, argv[REQUESTS], &err))
        return 0;
    fprintf(stderr, "clickd-load: %s\n", err.message);
    return err.kind == ERROR_USAGE ? 2 : 1;
}
