/* cmocka, and the assertions that all unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka's fail() would replace the one in base/error.h. Its fail_msg needs that, and the analyzer
 * needs to see that a failure does not return. */
#pragma push_macro("fail")
#undef fail
#include <cmocka.h>
#undef fail
#pragma pop_macro("fail")
#undef fail_msg
#define fail_msg(...)                                                                              \
    (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__), abort())

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Both expect the call to report into a variable `err`. */
#define assert_ok(call) ((call) ? (void)0 : fail_msg("%s: %s", #call, err.message))
#define assert_fails_with(call, text)                                                              \
    ((call)                         ? fail_msg("%s succeeded", #call)                              \
     : !strstr(err.message, (text)) ? fail_msg("\"%s\" lacks \"%s\"", err.message, (text))         \
                                    : (void)0)
