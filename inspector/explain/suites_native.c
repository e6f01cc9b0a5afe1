/* The names of tests in C++ and Rust. */
#include "base/strings.h"
#include "inspector/explain/suites.h"
#include "inspector/report/labels.h"

/* GoogleTest, Catch2 and doctest. */

/* How testing::TestInfo starts, with the std::string of libstdc++. */
struct test_info {
    uint64_t suite[4], name[4];
    uint64_t type_parameter, value_parameter;
    uint64_t file[4];
    int32_t line;
};

static bool is_identifier_path(const char *text)
{
    return text && !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                      "0123456789_/-")];
}

/*
 * From the `this` of TestInfo::Run. Only that has the name that --gtest_filter takes, and it is
 * there in SetUp, and when the body has left the stack by a tail call.
 */
static bool read_test_info(const struct test_search *search, struct report_test *ret)
{
    struct words words = frame_words(search, search->runner, 0);
    struct report_test found = *ret;
    uint64_t address = 0;

    list_each(word, &words) {
        struct test_info info;
        if (*word == address ||
            !memory_read(&search->party->process->snapshot->memory, *word, &info, sizeof info))
            continue;
        const char *suite = read_counted_string(search, info.suite);
        const char *name = read_counted_string(search, info.name);
        const char *file = read_counted_string(search, info.file);
        if (!is_identifier_path(suite) || !is_identifier_path(name) || !file || info.line <= 0)
            continue;
        if (address)
            return false; /* one of the two is left over from another test */
        address = *word;
        found.name = arena_printf(search->arena, "%s.%s", suite, name);
        found.file = arena_strdup(search->arena, file);
        found.line = info.line;
    }
    *ret = found;
    return address;
}

static bool is_fixture_method(const struct report_frame *frame)
{
    return string_matches(frame->function, "*::TestBody() *::SetUp() *::TearDown()");
}

/*
 * Compilers merge identical bodies, so the frame may be another test's. Of "Small/Coins.Count/0",
 * the class is Coins_Count_Test. Of "Any/Taxes/0.Round" it is gtest_suite_Taxes_::Round.
 */
static bool is_body_of(struct arena *scratch, const char *method, const char *full_name)
{
    char *suites = arena_strdup(scratch, full_name), *name = strchr(suites, '.');

    *name++ = '\0';
    name[strcspn(name, "/")] = '\0';
    for (const char *suite; (suite = strsep(&suites, "/"));)
        if (string_matches(method, arena_printf(scratch, "*%s_%s_Test* *_%s_::%s<*", suite, name,
                                                suite, name)))
            return true;
    return false;
}

bool read_googletest(const struct test_search *search, struct report_test *ret)
{
    const struct report_frame *frame = outermost_frame(search, is_fixture_method);
    const char *method = frame ? frame_name(search->arena, frame) : NULL;
    bool is_body = method && string_ends_with(method, "::TestBody");

    if (!read_test_info(search, ret))
        ret->name =
            is_body ? arena_strndup(search->arena, method, strlen(method) - strlen("::TestBody"))
                    : method;
    else if (is_body && !is_body_of(&search->party->process->scene->arena, method, ret->name))
        frame = NULL;
    else if (method && !is_body)
        ret->part = strrchr(method, ':') + 1;
    place_test(ret, frame);
    return ret->name;
}

static bool is_generated_test(const struct report_frame *frame)
{
    return string_matches(frame->function,
                          "*C_A_T_C_H*T_E_S_T* *CATCH2_INTERNAL_TEST_* *DOCTEST_ANON_FUNC_* "
                          "*DOCTEST_ANON_CLASS_*::f() *DOCTEST_ANON_TMP_*");
}

/* Their macros only number the functions, so the place has to stand for the name. */
bool read_unnamed_test(const struct test_search *search, struct report_test *ret)
{
    const struct report_frame *frame = outermost_frame(search, is_generated_test);

    if (!frame || !frame->file)
        return false;
    /* A fixture's method is called by another generated function. */
    while (frame > search->stack->frames.items && is_generated_test(frame - 1) && frame[-1].file)
        frame--;
    place_test(ret, frame);
    ret->name = frame_source(search->arena, frame);
    return true;
}

/* The harness of `rustc --test` calls a closure that is nested in the test's function. */

enum { LONGEST_THREAD_NAME = 15 };

static bool is_own_code(const struct report_frame *frame)
{
    return !frame->library && !string_matches(frame->function, "<* core::* test::__rust_*");
}

/* The thread has the test's name, cut short. The frames of the harness have all of it. */
static const char *complete_thread_name(const struct test_search *search)
{
    const struct report_frame *end = search->stack->frames.items + search->stack->frames.count;
    const char *start = search->party->snapshot->name;

    if (strlen(start) < LONGEST_THREAD_NAME)
        return arena_strdup(search->arena, start);
    for (const struct report_frame *frame = search->runner; frame < end; frame++) {
        struct words words = frame->inlined ? (struct words){ 0 } : frame_words(search, frame, 0);
        for (size_t i = 0; i + 1 < words.count; i++) {
            const char *text = read_counted_string(search, &words.items[i]);
            if (string_starts_with(text, start))
                return arena_strdup(search->arena, text);
        }
        if (string_contains(frame->function, "::__rust_begin_short_backtrace") &&
            frame != search->runner)
            break;
    }
    return arena_printf(search->arena, "%s...", start);
}

bool read_rust_test(const struct test_search *search, struct report_test *ret)
{
    const struct report_frame *outer = outermost_frame(search, is_own_code);
    const char *closure = outer ? strstr(outer->function, "::{") : NULL;
    const char *path =
        closure ? arena_strndup(search->arena, outer->function, closure - outer->function) : NULL;
    const char *name = path && strstr(path, "::") ? strstr(path, "::") + 2 : NULL;
    bool has_own_thread = search->party->tid != search->party->process->snapshot->pid;

    /* Optimised and without debug information, the outermost frame may be a callee's. */
    if (!name || (has_own_thread && !string_starts_with(name, search->party->snapshot->name))) {
        ret->name = has_own_thread ? complete_thread_name(search) : NULL;
        return ret->name;
    }
    ret->name = name;

    const char *nested = arena_printf(search->arena, "%s::", path);
    const struct report_frame *frame = search->stack->frames.items;
    while (!string_is(frame->function, path) && !string_starts_with(frame->function, nested))
        frame++;
    place_test(ret, frame);
    return true;
}
