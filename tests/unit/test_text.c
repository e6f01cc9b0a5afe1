#include "tests/unit/unit.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/text.h"

TEST(controls_and_invalid_bytes_become_escapes)
{
    static const char *const cases[][2] = {
        { "plain \\ é 字 🙂", "plain \\ é 字 🙂" },
        { "\033[2J\r\n\t\177", "\\x1b[2J\\r\\n\\t\\x7f" },
        { "\xc2\x9b", "\\xc2\\x9b" },                   /* CSI */
        { "\xc0\x80", "\\xc0\\x80" },                   /* overlong */
        { "\xed\xa0\x80", "\\xed\\xa0\\x80" },          /* a surrogate */
        { "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" }, /* past U+10FFFF */
        { "cut \xe5\xad", "cut \\xe5\\xad" },           /* as the kernel cuts a thread's name */
    };
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(text_printable(&arena, cases[i][0]), cases[i][1]);
    assert_string_equal(text_valid_utf8(&arena, "a\n\xff"), "a\n\\xff");
    assert_null(text_printable(&arena, NULL));
}

TEST(any_bytes_become_text_that_libc_accepts)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    uint64_t seed = 1;

    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        skip();
    for (int round = 0; round < 20000; round++) {
        char bytes[8] = "";
        wchar_t wide[4 * sizeof bytes];
        for (size_t i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)(random_below(&seed, 2) ? 0x80 + random_below(&seed, 0x40)
                                                     : 1 + random_below(&seed, 0xff));

        const char *printable = text_printable(&arena, bytes);
        size_t length = mbstowcs(wide, printable, COUNT_OF(wide));
        assert_in_range(length, 1, COUNT_OF(wide));
        for (size_t i = 0; i < length; i++)
            assert_true(wide[i] >= ' ' && (wide[i] < 0x7f || wide[i] >= 0xa0));
        /* So a saved report shows the same as a live one. */
        assert_string_equal(text_printable(&arena, text_valid_utf8(&arena, bytes)), printable);
    }
}

RUN_TESTS(cmocka_unit_test(controls_and_invalid_bytes_become_escapes),
          cmocka_unit_test(any_bytes_become_text_that_libc_accepts))
