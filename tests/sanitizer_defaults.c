/*
 * Linked into a sanitized hangtrace. A sanitizer's own exit status, 1, would read as "hang found".
 * The environment is no place to change that, since the tests' programs would inherit it.
 */

const char *__asan_default_options(void)
{
    return "exitcode=99";
}

const char *__ubsan_default_options(void)
{
    return "exitcode=99:print_stacktrace=1";
}
