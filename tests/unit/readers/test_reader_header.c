#include "tests/unit/readers/fixture.h"

static const char headerless[] = "data: {columns: [label, n, c]}\n"
                                 "features: [{name: n, type: number}, {name: c, type: id}]";
static const char weighted[] = "{data: {label: y, weight: w}, features: [{name: c, type: id}]}";
static const char twins[] = "features: [{name: ab, type: id}, {name: AB, type: id}]";

TEST(columns_may_come_in_any_order_among_others) {
    assert_reads(",c,x,x,label,n\n0,a,8,9,1,2\n", "2:1/2/a ");
}

TEST(names_match_in_any_case_and_with_spaces) {
    assert_reads("\xef\xbb\xbfLabel , N,\" C \"\n1,2,a\n", "2:1/2/a ");
}

TEST(an_exact_name_wins) {
    assert_reads("label,N,n,c\n1,9,2,a\n", "2:1/2/a ");
    assert_reads("label,AB,ab\n1,upper,lower\n", "2:1/lower/upper ", .config = twins);
}

TEST(an_ambiguous_column_is_an_error) {
    assert_refuses("label,n,c,n\n", "data.csv:1: columns 2 and 4 could both be the feature \"n\"");
    assert_refuses("LABEL,n,c,Label\n", "columns 1 and 4 could both be the label");
    assert_refuses("label,Ab\n", "column 2 could be \"ab\" or \"AB\"", .config = twins);
    assert_refuses("label,AB\n", "no column \"ab\"", .config = twins);
}

TEST(an_absent_column_names_the_nearest) {
    assert_refuses("Title\nprice,lable,n,c\n5,1,2,a\n",
                   "data.csv:2: the header has no column \"label\"; the nearest is \"lable\"");
    assert_refuses("label,n\n1,2\n", "the header has no column \"c\" (add it");
    assert_refuses("y,c\n1,a\n", "no column \"w\"", .config = weighted);
    assert_refuses("1,2\n", "data.csv: data.columns has no column \"c\"; the nearest is \"cc\"",
                   .config = "{data: {columns: [label, cc]}, features: [{name: c, type: id}]}");
}

TEST(a_file_of_rows_alone_points_to_data_columns) {
    assert_refuses("1\t2\ta\n0\t3\tb\n", "data.csv:1: no column \"n\": the file seems to have no "
                                         "header (name its columns in data.columns)");
}

TEST(the_label_and_weight_are_read_only_when_labelled) {
    assert_reads("c,w,y\na,2,1\n", "2:1/2/a ", .config = weighted);
    assert_reads("c,w,y\na,2,1\n", "2:a ", .config = weighted, .unlabelled = true);
    assert_reads("c\na\n", "2:a ", .config = weighted, .unlabelled = true);
}

TEST(titles_above_the_header_are_passed_over) {
    assert_reads("Clicks, by day, \"final\n\nExported,,\nlabel;n;c\n1;2;a\n", "5:1/2/a ");
    assert_reads("Report,,\nFrom,May,June\nlabel,n,c\n1,2,a\n", "4:1/2/a ");
}

TEST(rows_above_the_header_are_not_taken_for_titles) {
    assert_refuses("0,3,b\nlabel,n,c\n1,2,a\n", "data.csv:1: this row stands above the header");
    assert_refuses("3,b\nn,c\n2,a\n", "above the header on line 2", .unlabelled = true);
    assert_reads("0,3,b\nlabel,n,c\n1,2,a\n", "1:0/3/b 3:1/2/a ", .config = headerless);
}

TEST(a_repeated_header_is_obeyed) {
    assert_reads("label,n,c\n1,2,n\n\xef\xbb\xbflabel,n,c\n0,3,b\nC,x,N,label\nd,9,4,1\n",
                 "2:1/2/n 4:0/3/b 6:1/4/d ");
}

TEST(a_header_alone_has_no_rows) {
    assert_reads("label,n,c", "");
    assert_reads("label,n,c\n", "", .config = headerless);
}

TEST(data_columns_names_a_file_without_a_header) {
    assert_reads("1\t2\ta,b,c\n0\t\t\n", "1:1/2/a,b,c 2:0// ", .config = headerless);
    assert_reads("1;2,5;a,b\n", "1:1/2.5/a,b ", .config = headerless);
    assert_reads("sep=:\n1:2:a:\n", "2:1/2/a ", .config = headerless);
    assert_reads("1,a;b\n", "1:1/[a+b] ",
                 .config = "data: {columns: [label, g]}\n"
                           "features: [{name: g, type: ids, separator: ;}]");
}

TEST(a_header_overrides_data_columns) {
    assert_reads("c,label,n\na,1,2\n", "2:1/2/a ", .config = headerless);
    assert_reads("Report,,\nlabel,n,c\n1,2,a\n", "3:1/2/a ", .config = headerless);
    assert_refuses("label,n,d\n1,2,a\n", "the header has no column \"c\"", .config = headerless);
}

TEST(a_bad_first_row_is_not_taken_for_a_title) {
    assert_refuses("1\t2\n0\t3\tb\n", "data.csv:1: the row has 2 cells, but data.columns has 3",
                   .config = headerless);
}

TEST(unlabelled_rows_may_leave_out_the_label) {
    assert_reads("2\ta\n3\t\n", "1:2/a 2:3/ ", .config = headerless, .unlabelled = true);
    assert_reads("1\t2\t\n0\t3\t\n", "1:2/ 2:3/ ", .config = headerless, .unlabelled = true);
    assert_reads("2\ta\t\n3\tb\t\n", "1:2/a 2:3/b ", .config = headerless, .unlabelled = true);
    assert_refuses("2\ta\n1\t3\tb\n", "data.csv:2: the row has 3 cells", .config = headerless,
                   .unlabelled = true);
    assert_reads("a|b\n", "1:[a+b] ", .unlabelled = true,
                 .config = "{data: {columns: [label, g]}, features: [{name: g, type: ids}]}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_may_come_in_any_order_among_others),
        cmocka_unit_test(names_match_in_any_case_and_with_spaces),
        cmocka_unit_test(an_exact_name_wins),
        cmocka_unit_test(an_ambiguous_column_is_an_error),
        cmocka_unit_test(an_absent_column_names_the_nearest),
        cmocka_unit_test(a_file_of_rows_alone_points_to_data_columns),
        cmocka_unit_test(the_label_and_weight_are_read_only_when_labelled),
        cmocka_unit_test(titles_above_the_header_are_passed_over),
        cmocka_unit_test(rows_above_the_header_are_not_taken_for_titles),
        cmocka_unit_test(a_repeated_header_is_obeyed),
        cmocka_unit_test(a_header_alone_has_no_rows),
        cmocka_unit_test(data_columns_names_a_file_without_a_header),
        cmocka_unit_test(a_header_overrides_data_columns),
        cmocka_unit_test(a_bad_first_row_is_not_taken_for_a_title),
        cmocka_unit_test(unlabelled_rows_may_leave_out_the_label),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
