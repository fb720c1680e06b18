/* Prometheus's text format. */
#include "daemon/net/prometheus.h"
#include "tests/unit/check.h"

#include <math.h>

static char text[512];

static exposition begin(void) {
    return (exposition){.file = fmemopen(text, sizeof text, "w")};
}

static void assert_written(const exposition *out, const char *expected) {
    fclose(out->file);
    assert_string_equal(text, expected);
}

TEST(a_labels_value_cannot_end_its_quotes_or_its_line) {
    exposition out = begin();
    exposition_family(&out, "seen", "summary", "Help.");
    exposition_sample(&out, "_sum", LABELS({"name", "a\"} 1\n\\\xc3\xa9\xff"}, {"kind", ""}), 0.25);
    assert_written(&out, "# HELP seen Help.\n# TYPE seen summary\n"
                         "seen_sum{name=\"a\\\"} 1\\\\x0a\\\\\xc3\xa9\\\\xff\",kind=\"\"} 0.25\n");
}

TEST(a_large_count_keeps_its_digits_and_an_undefined_figure_is_nan) {
    exposition out = begin();
    exposition_counter(&out, "rows_total", "Rows.", 123456789012345);
    exposition_gauge(&out, "auc", "AUC.", -NAN);
    assert_written(&out, "# HELP rows_total Rows.\n# TYPE rows_total counter\n"
                         "rows_total 123456789012345\n"
                         "# HELP auc AUC.\n# TYPE auc gauge\nauc NaN\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_labels_value_cannot_end_its_quotes_or_its_line),
        cmocka_unit_test(a_large_count_keeps_its_digits_and_an_undefined_figure_is_nan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
