#include "tests/unit/readers/fixture.h"

static const char with_list[] = "features: [{name: g, type: ids}]";

TEST(separators_are_found_from_the_header) {
    assert_reads("label,n,c\n1,2,a;b|c\n", "2:1/2/a;b|c ");
    assert_reads("label\tn\tc\n1\t2\ta,b,c,d\n", "2:1/2/a,b,c,d ");
    assert_reads("label;n;c\n1;2;a,b\n", "2:1/2/a,b ");
    assert_reads("label|n|c\n1|2|a\n", "2:1/2/a ");
    assert_reads("label;n;c;x,y,z,v,w\n1;2;a;b\n", "2:1/2/a ");
}

TEST(a_sep_line_sets_the_separator) {
    assert_reads("sep=^\r\nlabel^n^c\r\n1^2^a\r\n", "3:1/2/a ");
    assert_reads("\xef\xbb\xbf\"sep=;\";;\nlabel;n;c\n1;2;a\n", "3:1/2/a ");
}

TEST(every_line_ending_counts_as_one_line) {
    assert_reads("label,n,c\r\n1,2,a\r\n0,3,b\r\n", "2:1/2/a 3:0/3/b ");
    assert_reads("label,n,c\r1,2,a\r0,3,b\r", "2:1/2/a 3:0/3/b ");
    assert_reads("label,n,c\n1,2,a\r\n0,3,", "2:1/2/a 3:0/3/ ");
    assert_reads("label,n,c\n1,2,\"a\"", "2:1/2/a ");
}

TEST(blank_rows_are_passed_over_but_counted) {
    assert_reads("\nlabel,n,c\n\n1,2,a\n,,\n \n\"\",\"\",\"\"\n,\n0,3,b\n\n", "4:1/2/a 9:0/3/b ");
}

TEST(a_lone_empty_quoted_cell_is_a_row) {
    assert_reads("c\na\n\"\"\n\nb\n", "2:a 3: 5:b ", .unlabelled = true,
                 .config = "features: [{name: c, type: id}]");
}

TEST(spaces_around_a_cell_go_unless_they_are_in_a_quoted_id) {
    assert_reads("label,n,c\n 1 ,\t2 , a b \n0, \" 3 \" , \" b \" \n", "2:1/2/a b 3:0/3/ b  ");
    assert_reads("label\tn\tc\n1\t\t \n", "2:1// ");
}

TEST(quotes_hold_separators_quotes_and_line_breaks) {
    assert_reads("label,n,c\n1,2,\"a,b\"\n0,3,\"\"\"x\"\" y\"\"\"\n", "2:1/2/a,b 3:0/3/\"x\" y\" ");
    assert_reads("label,n,c\n1,2,\"a\r\n\nb\rc\"\n0,3,d\n", "2:1/2/a\r\n\nb\rc 6:0/3/d ");
}

TEST(a_stray_quote_is_text) {
    assert_reads("label,n,c\n1,2,5\" nail\n0,3,7\" nail\n", "2:1/2/5\" nail 3:0/3/7\" nail ");
    assert_reads("label,n,c\n1,2,\"Heroes\" live\n", "2:1/2/\"Heroes\" live ");
}

TEST(an_unclosed_quote_names_the_line_where_it_opened) {
    assert_refuses("label,n,c\n1,2,a\n0,3,\"b\n1,4,c\n", "data.csv:3: a quote opens");
    assert_refuses("label,n,c\n0,3,\"b\n1,4,\"c\"\n", "data.csv:2: a quote opens");
    assert_refuses("label,n,c\n0,\"3\n\",\"b\n", "data.csv:3: a quote opens");
    assert_refuses("label,n,c\n0,\"3,\"b\"\n", "data.csv:2: a quote opens");
}

TEST(two_stray_quotes_do_not_swallow_the_rows_between) {
    assert_refuses("label,n,c\n0,3,\"b\n1,4,c\n0,5,7\"\n",
                   "data.csv:2: a quote opens here and closes only on line 4");
    assert_refuses("label,n,c\n0,\"3,b\n0,5,7\"\n", "data.csv:2: the row has 2 cells");
}

TEST(a_row_of_the_wrong_width_is_an_error) {
    assert_refuses("label,n,c\n1,2,a\n0,3\n",
                   "data.csv:3: the row has 2 cells, but the header has 3");
    assert_refuses("label,n,c\n1,2\n", "data.csv:2: the row has 2 cells");
    assert_refuses("label,n,c\n1,2,5,a\n", "data.csv:2: the row has 4 cells");
}

TEST(a_trailing_separator_must_be_the_files_habit) {
    assert_reads("label,n,c,\n1,2,a,\n0,3,,\n", "2:1/2/a 3:0/3/ ");
    assert_reads("label,n,c\n1,2,a,\n0,3,,\n", "2:1/2/a 3:0/3/ ");
    assert_reads("label,n,c,\n1,2,a\n", "2:1/2/a ");
    assert_refuses("label,n,c\n1,2,a\n0,3,5,\n", "data.csv:3: the row has 4 cells");
}

TEST(sure_decimal_commas_become_points) {
    assert_reads("label;n;c\n1,0;3,5;3,5\n0;-0,125;a\n0;1234,567;a\n0;1,234e-5;a\n",
                 "2:1.0/3.5/3,5 3:0/-0.125/a 4:0/1234.567/a 5:0/1.234e-5/a ");
    assert_reads("label\tw\tn\n1\t2,5\t,5\n", "2:1/2.5/.5 ",
                 .config = "{data: {weight: w}, features: [{name: n, type: number}]}");
}

TEST(doubtful_commas_are_refused_or_stay) {
    assert_reads("label;n;c\n0;12,5,1;a\n0;1.234,5;a\n0;3,;a\n",
                 "2:0/12,5,1/a 3:0/1.234,5/a 4:0/3,/a ");
    assert_refuses("label;n;c\n1;1,234;a\n", "the comma in \"1,234\" may be a decimal mark");
    assert_refuses("label,n,c\n1,\"3,5\",a\n", "(set data.decimal");
}

TEST(a_point_that_may_group_thousands_needs_evidence) {
    assert_refuses("label;n;c\n1;2.184;a\n", "data.csv:2: column n: the point in \"2.184\"");
    assert_refuses("label\tn\tc\n1\t3,5\ta\n1\t2.184\ta\n", "data.csv:3: column n: the point");
    assert_refuses("label\tn\tc\n1\t2.184\ta\n1\t3,5\ta\n", "data.csv:3: column n: the point");
    assert_refuses("label;n;c\n1;3,5;4.4\n1;2.184;a\n", "(set data.decimal");
    assert_refuses("label;n;c\n1;2.184;Android 4.4\n", "(set data.decimal");
    assert_reads("label;n;c\n1;2.184;a\n0;0.125;b\n", "2:1/2.184/a 3:0/0.125/b ");
    assert_reads("label\tn\tc\n1\t2.184\ta\n", "2:1/2.184/a ");
}

#define WITH(data)                                                                                 \
    .config = "{data: {" data "}, features: [{name: n, type: number}, {name: c, type: id}]}"

TEST(a_stated_decimal_mark_settles_what_is_doubtful) {
    assert_reads("label;n;c\n1;1,234;1,5\n0;3,5;1.5\n", "2:1/1.234/1,5 3:0/3.5/1.5 ",
                 WITH("decimal: ','"));
    assert_reads("label,n,c\n1,\"1,234\",a\n", "2:1/1.234/a ", WITH("decimal: ','"));
    assert_reads("label;n;c\n1;1.234;a\n", "2:1/1.234/a ", WITH("decimal: '.'"));
}

TEST(a_whole_id_may_have_the_stated_decimal_comma) {
    assert_reads("label;n;c\n1;;12,0\n1;;a,0\n1;;,0\n", "2:1//12 3:1//a,0 4:1//,0 ",
                 WITH("decimal: ','"));
}

TEST(the_other_decimal_mark_than_the_stated_one_is_refused) {
    assert_refuses("label;n;c\n1;1.234;a\n",
                   "data.csv:2: column n: \"1.234\" has a point, but the decimal mark",
                   WITH("decimal: ','"));
    assert_refuses("label,n,c\n1,0.5,a\n", "has a point, but the decimal mark",
                   WITH("decimal: ','"));
    assert_refuses("label;n;c\n1;3,5;a\n", "has a comma, but the decimal mark",
                   WITH("decimal: '.'"));
}

TEST(a_stated_separator_may_be_any_character) {
    assert_reads("label\1n\1c\n1\1\1a,b\n\1\1\n", "2:1//a,b ", WITH("separator: \"\\x01\""));
    assert_reads("label n c\n1  \"a b\"\n", "2:1//a b ", WITH("separator: ' '"));
    assert_reads("label§n§c\n1§ \"2\" §\"a§b\"\n0§§¨\n", "2:1/2/a§b 3:0//¨ ", WITH("separator: §"));
    assert_reads("2,5;a\n", "1:2.5/a ", WITH("separator: ;, columns: [label, n, c]"),
                 .unlabelled = true);
}

TEST(a_sep_line_overrules_the_stated_separator) {
    assert_reads("sep=;\nlabel;n;c\n1;2;a\n", "3:1/2/a ", WITH("separator: ','"));
}

TEST(another_separator_than_the_stated_one_is_refused) {
    assert_refuses("label;n;c\n1;2,5;a\n",
                   "data.csv:1: no column \"n\", nor any other, is found in \"label;n;c\" with "
                   "data.separator \",\"",
                   WITH("separator: ','"));
    assert_refuses("1;2,5;a\n", "data.csv:1: data.separator is \",\"",
                   WITH("separator: ',', columns: [label, n, c]"));
    assert_refuses("1\t2\ta,b\n", "data.separator is",
                   WITH("separator: ',', columns: [label, n, c]"), .unlabelled = true);
    const char *one_id =
        "{data: {separator: ;, columns: [label, c]}, features: [{name: c, type: id}]}";
    assert_refuses("1,a\n", "data.separator is \";\"", .config = one_id, .unlabelled = true);
    assert_reads("Paris, France\n", "1:Paris, France ", .config = one_id, .unlabelled = true);
}

TEST(a_separator_that_auto_cannot_tell_is_asked_for) {
    assert_refuses("label\1n\1c\n1\1\1a\n", "with data.separator \"auto\" (set it");
    assert_refuses("1 2 a\n", "set data.separator", WITH("columns: [label, n, c]"));
    assert_refuses("2,5;a\n",
                   "both \";\" and \",\" split the rows into data.columns (set data.separator)",
                   WITH("columns: [label, n, c]"), .unlabelled = true);
    assert_reads("1,2,a;b;c\n", "1:1/2/a;b;c ", WITH("columns: [label, n, c]"));
    assert_reads("2\ta,b\n", "1:2/a,b ", WITH("columns: [label, n, c]"), .unlabelled = true);
}

TEST(a_list_is_split_and_its_empty_values_dropped) {
    assert_reads("label,g\n1,a|b|c\n0,\n1, d || e |\n", "2:1/[a+b+c] 3:0/[] 4:1/[d+e] ",
                 .config = with_list);
    assert_reads("label|g\n1|\"a|b\"\n", "2:1/[a+b] ", .config = with_list);
    assert_reads("g\na|b\n", "2:[a+b] ", .config = with_list, .unlabelled = true);
    assert_reads("label,g\n1,a::b:c\n", "2:1/[a+b:c] ",
                 .config = "features: [{name: g, type: ids, separator: '::'}]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(separators_are_found_from_the_header),
        cmocka_unit_test(a_sep_line_sets_the_separator),
        cmocka_unit_test(every_line_ending_counts_as_one_line),
        cmocka_unit_test(blank_rows_are_passed_over_but_counted),
        cmocka_unit_test(a_lone_empty_quoted_cell_is_a_row),
        cmocka_unit_test(spaces_around_a_cell_go_unless_they_are_in_a_quoted_id),
        cmocka_unit_test(quotes_hold_separators_quotes_and_line_breaks),
        cmocka_unit_test(a_stray_quote_is_text),
        cmocka_unit_test(an_unclosed_quote_names_the_line_where_it_opened),
        cmocka_unit_test(two_stray_quotes_do_not_swallow_the_rows_between),
        cmocka_unit_test(a_row_of_the_wrong_width_is_an_error),
        cmocka_unit_test(a_trailing_separator_must_be_the_files_habit),
        cmocka_unit_test(sure_decimal_commas_become_points),
        cmocka_unit_test(doubtful_commas_are_refused_or_stay),
        cmocka_unit_test(a_point_that_may_group_thousands_needs_evidence),
        cmocka_unit_test(a_stated_decimal_mark_settles_what_is_doubtful),
        cmocka_unit_test(a_whole_id_may_have_the_stated_decimal_comma),
        cmocka_unit_test(the_other_decimal_mark_than_the_stated_one_is_refused),
        cmocka_unit_test(a_stated_separator_may_be_any_character),
        cmocka_unit_test(a_sep_line_overrules_the_stated_separator),
        cmocka_unit_test(another_separator_than_the_stated_one_is_refused),
        cmocka_unit_test(a_separator_that_auto_cannot_tell_is_asked_for),
        cmocka_unit_test(a_list_is_split_and_its_empty_values_dropped),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
