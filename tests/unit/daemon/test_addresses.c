/* Addresses and Redis URLs, as text. */
#include "daemon/net/redis/url.h"
#include "tests/unit/check.h"

#include <stdio.h>

static error err;

static bool parse_address(const char *text, network_address *address) {
    return address_parse(span_of(text), NO_DEFAULT_PORT, address, &err);
}

static void assert_address(const char *text, const char *host, unsigned port) {
    network_address address;
    assert_ok(parse_address(text, &address));
    assert_string_equal(address.host, host);
    assert_int_equal(address.port, port);
    assert_string_equal(address_format(&address).text, text);
}

TEST(an_address_reads_back_as_it_was_written) {
    assert_address("127.0.0.1:7070", "127.0.0.1", 7070);
    assert_address("localhost:0", "localhost", 0);
    assert_address("[::1]:65535", "::1", 65535);
}

TEST(an_address_needs_a_host_and_a_port_in_range) {
    char long_host[300];
    snprintf(long_host, sizeof long_host, "%0256d:1", 0);
    const char *texts[] = {"",        "7070",         ":7070",   "host:", "[::1]", "a:-1", "a:80x",
                           "a:65536", "a:4294967376", long_host, "::1",   "[::1",  NULL};
    network_address address;
    for (const char **text = texts; *text; text++)
        assert_fails_with(parse_address(*text, &address), "expected HOST:PORT");
    assert_int_equal(err.kind, ERROR_USAGE);
}

static bool is_loopback(const char *text) {
    network_address address;
    assert_ok(parse_address(text, &address));
    return address_is_loopback(&address);
}

TEST(only_this_machines_own_addresses_are_loopback) {
    assert_true(is_loopback("127.0.0.1:1") && is_loopback("127.8.9.10:1") &&
                is_loopback("LocalHost:1"));
    assert_true(is_loopback("[::1]:1") && is_loopback("[::ffff:127.0.0.1]:1"));
    assert_false(is_loopback("0.0.0.0:1") || is_loopback("[::]:1") || is_loopback("192.0.2.127:1"));
    assert_false(is_loopback("[2001:db8::1]:1") || is_loopback("[::ffff:192.0.2.1]:1"));
}

/* `login` is the user, the password and the database, with a comma after each. */
static redis_url assert_url(arena *memory, const char *text, const char *shown, const char *login) {
    redis_url url;
    char said[3 * sizeof(printable) + 4];
    assert_ok(redis_url_parse(text, memory, &url, &err));
    snprintf(said, sizeof said, "%s,%s,%s,", span_printable(url.login.user).text,
             span_printable(url.login.password).text, span_printable(url.login.database).text);
    assert_string_equal(url.shown, shown);
    assert_string_equal(said, login);
    assert_int_equal(url.socket_path != NULL, shown[0] == '/');
    return url;
}

TEST(a_url_names_hosts_or_a_socket_and_perhaps_a_database) {
    arena m = {0};
    assert_url(&m, "redis://cache", "cache:6379", ",,,");
    assert_url(&m, "redis://cache:7000/", "cache:7000", ",,,");
    assert_url(&m, "redis://[::1]/12", "[::1]:6379", ",,12,");
    assert_url(&m, "unix:///some/where.sock", "/some/where.sock", ",,,");
    assert_url(&m, "unix:///run/redis@ads/a%3Db", "/run/redis@ads/a=b", ",,,");
    assert_url(&m, "redis://[fe80::1%eth0]", "[fe80::1%eth0]:6379", ",,,");
    assert_int_equal(assert_url(&m, "redis://a,b:1", "a:6379,b:1", ",,,").seed_count, 2);
    redis_url url = assert_url(&m, "rediss+sentinel://s/ads/2?sentinel_password=p%26&cacert=c.pem",
                               "s:26379", ",,2,");
    assert_true(url.tls && span_is(url.primary, "ads") && span_is(url.ca_file, "c.pem"));
    assert_true(span_is(url.sentinel_login.password, "p&"));
    arena_free(&m);
}

TEST(credentials_are_decoded_but_never_shown) {
    arena m = {0};
    assert_url(&m, "redis://:secret@cache", "cache:6379", ",secret,,");
    assert_url(&m, "redis://secret@cache", "cache:6379", ",secret,,");
    assert_url(&m, "redis://ads:secret@cache/3", "cache:6379", "ads,secret,3,");
    assert_url(&m, "redis://a%3Ab:p%40%zz%4@cache", "cache:6379", "a:b,p@%zz%4,,");
    assert_url(&m, "redis://:p@s/s:@cache", "cache:6379", ",p@s/s:,,");
    assert_url(&m, "redis://:what?@cache", "cache:6379", ",what?,,");
    assert_url(&m, "redis://cache?password=se%40cret&db=2", "cache:6379", ",se@cret,2,");
    assert_url(&m, "unix:///r.sock?username=ads&password=se@cret=", "/r.sock", "ads,se@cret=,,");
    assert_url(&m, "unix://ads:se/cret@/r.sock?db=3", "/r.sock", "ads,se/cret,3,");
    arena_free(&m);
}

static void assert_bad_url(const char *text, const char *message) {
    arena memory = {0};
    redis_url url;
    assert_fails_with(redis_url_parse(text, &memory, &url, &err), message);
    assert_int_equal(err.kind, ERROR_USAGE);
    assert_null(strstr(err.message, "secret"));
    arena_free(&memory);
}

TEST(a_bad_url_is_refused_without_repeating_its_password) {
    assert_bad_url("secret@cache:6379", "must look like redis://HOST:PORT");
    assert_bad_url("redis://:secret@cache?cacert=c.pem", "go with rediss://");
    assert_bad_url("redis+sentinel://:secret@cache", "the primary's name");
    assert_bad_url("redis://ads:secret", "expected HOST:PORT");
    assert_bad_url("redis://:secret@", "expected HOST:PORT");
    assert_bad_url("redis://cache/0?auth=secret", "the options are");
    assert_bad_url("redis://:secret@cache?password=secret", "its password is given twice");
    assert_bad_url("unix:///r.sock?db=secret", "db must be");
    assert_bad_url("unix://:secret@r.sock", "must begin with /");
    assert_bad_url("redis://cache/secret", "only a database's number");
}

TEST(a_password_cannot_slip_into_a_part_that_is_shown) {
    assert_bad_url("redis://cache?password=a@secret", "where the host begins");
    assert_bad_url("redis+sentinel://s/ads?sentinel_password=a@secret/b", "where the host begins");
    assert_bad_url("redis://cache:6379,password=secret", "host number 2");
    assert_bad_url("redis://cache;password=secret", "host number 1");
    assert_bad_url("redis://ads%3Asecret%40cache", "host number 1");
    assert_bad_url("redis://[ads:secret]", "host number 1");
    assert_bad_url("redis+sentinel://s/ads&sentinel_password=secret", "the primary's name seems");
    assert_bad_url("rediss://cache?cacert=c.pem?password=secret", "cacert seems");
    assert_bad_url("unix:///r.sock&password=secret", "the socket's path seems");
    assert_bad_url("unix:///r.sock#secret", "the socket's path seems");
    assert_bad_url("unix:///secret@/r.sock", "the socket's path seems");
    assert_bad_url("unix:///:secret@run/r.sock", "the socket's path seems");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_reads_back_as_it_was_written),
        cmocka_unit_test(an_address_needs_a_host_and_a_port_in_range),
        cmocka_unit_test(only_this_machines_own_addresses_are_loopback),
        cmocka_unit_test(a_url_names_hosts_or_a_socket_and_perhaps_a_database),
        cmocka_unit_test(credentials_are_decoded_but_never_shown),
        cmocka_unit_test(a_bad_url_is_refused_without_repeating_its_password),
        cmocka_unit_test(a_password_cannot_slip_into_a_part_that_is_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
