#include "ops/bench/load/report.h"

#include "base/sort/doubles.h"

#include <math.h>

/* The least time that this many in a thousand do not exceed. */
static json_t *quantile_ms(const double *sorted, size_t count, size_t thousandths) {
    return json_figure(count > 0 ? 1e3 * sorted[divide_up(count * thousandths, 1000) - 1] : NAN);
}

static json_t *describe_times(double *times, size_t count) {
    qsort(times, count, sizeof *times, compare_doubles);
    return json_pack("{so so so so so}", "p50", quantile_ms(times, count, 500), "p90",
                     quantile_ms(times, count, 900), "p99", quantile_ms(times, count, 990), "p999",
                     quantile_ms(times, count, 999), "max", quantile_ms(times, count, 1000));
}

static json_t *list_times(const double *times, size_t count) {
    json_t *list = json_array();
    int failed = 0;
    for (size_t i = 0; i < count; i++)
        failed |= json_array_append_new(list, json_real(1e3 * times[i]));
    return json_unless_failed(list, failed);
}

static json_t *count_failures(const call_records *calls) {
    json_t *counts = json_object();
    for (size_t i = 0; counts && i < calls->count; i++) {
        const char *name = calls->items[i].failure;
        json_int_t before = name ? json_integer_value(json_object_get(counts, name)) : 0;
        if (name && json_object_set_new(counts, name, json_integer(before + 1)) != 0) {
            json_decref(counts);
            return NULL;
        }
    }
    return counts;
}

json_t *trial_report(const call_records *calls, error *err) {
    size_t count = calls->count, errors = 0;
    double *latency = memory_zeroed(2 * count, sizeof *latency, err);
    if (!latency)
        return NULL;
    double *late = latency + count, seconds = 0;
    for (size_t i = 0; i < count; i++) {
        const call_record *call = &calls->items[i];
        latency[i] = call->ended - call->due;
        late[i] = call->sent - call->due;
        errors += call->failure != NULL;
        seconds = fmax(seconds, call->ended);
    }
    json_t *report =
        json_pack("{sI sI so sf so so so}", "calls", (json_int_t)count, "errors",
                  (json_int_t)errors, "errors_by_status", count_failures(calls), "seconds", seconds,
                  "latency_ms", describe_times(latency, count), "late_ms",
                  describe_times(late, count), "each_latency_ms", list_times(latency, count));
    free(latency);
    return json_or_fail(report, err);
}
