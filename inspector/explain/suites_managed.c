/* The names of tests in Go, Java and Python. */
#include <limits.h>

#include "base/strings.h"
#include "inspector/explain/suites.h"
#include "inspector/runtimes/python/objects/process.h"
#include "unwind/symbols/symbols.h"

/* `go test` runs each test and subtest on a goroutine of its own. */

/* The name is this near to the start of a testing.T. */
enum { WORDS_OF_T = 48 };
/* tRunner's arguments lie just above its frame; on aarch64, past a slot for the link register. */
enum { ARGUMENT_SLOTS = 2 };

/* It waits for its subtests, or for its turn to run in parallel. */
static bool gives_way(const struct report_frame *frame)
{
    return string_matches(frame->function,
                          "testing.(*T).Run testing.(*T).Parallel testing.(*test*).waitParallel");
}

static bool is_own_code(const struct report_frame *frame)
{
    return !string_matches(frame->function, "testing.* runtime.* sync.*");
}

static bool is_cleanup(const struct report_frame *frame)
{
    return string_is(frame->function, "testing.(*common).runCleanup");
}

/* From tRunner's `t`. A subtest's name is nowhere else. */
static const char *read_name(const struct test_search *search)
{
    struct words words = frame_words(search, search->runner, ARGUMENT_SLOTS);
    uint64_t t[WORDS_OF_T];

    for (size_t slot = ARGUMENT_SLOTS; slot && words.count > ARGUMENT_SLOTS; slot--) {
        if (!memory_read(&search->party->process->snapshot->memory, words.items[words.count - slot],
                         t, sizeof t))
            continue;
        for (size_t i = 0; i + 1 < COUNT_OF(t); i++) {
            const char *text = read_counted_string(search, &t[i]);
            if (string_matches(text, "Test* Fuzz*"))
                return arena_strdup(search->arena, text);
        }
    }
    return NULL;
}

bool read_go_test(const struct test_search *search, struct report_test *ret)
{
    const struct report_frame *frame = outermost_frame(search, is_own_code);

    if (!frame || outermost_frame(search, gives_way))
        return false;
    ret->name = read_name(search);
    if (!ret->name)
        ret->name = path_base_name(frame->function);
    if (outermost_frame(search, is_cleanup))
        ret->part = "Cleanup";
    place_test(ret, frame);
    return true;
}

/* JUnit calls a test's method, and those that set it up, through reflection. */

static bool is_own_method(const struct report_frame *frame)
{
    return string_is(frame->language, "java") &&
           !string_matches(frame->function, "java.* jdk.* sun.* org.junit.* junit.*");
}

bool read_junit_test(const struct test_search *search, struct report_test *ret)
{
    const struct report_frame *frame = outermost_frame(search, is_own_method);

    ret->name = frame ? frame->function : NULL;
    place_test(ret, frame);
    return frame;
}

/* pytest and unittest. */

enum { MOST_VARIABLES = 4096, LONGEST_VARIABLE = 1024 };

static const char current_test[] = "PYTEST_CURRENT_TEST=";

static const char *search_environment(const struct test_search *search, uint64_t environment)
{
    const struct memory *memory = &search->party->process->snapshot->memory;
    char text[LONGEST_VARIABLE];
    uint64_t list, entry;

    memory_read_u64(memory, environment, &list);
    for (size_t i = 0;
         i < MOST_VARIABLES && memory_read_u64(memory, list + i * sizeof entry, &entry) && entry;
         i++)
        if (memory_read_string(memory, entry, text, sizeof current_test) &&
            string_is(text, current_test) &&
            memory_read_string(memory, entry + strlen(current_test), text, sizeof text))
            return arena_strdup(search->arena, text);
    return NULL;
}

/*
 * pytest keeps "test_shop.py::test_refund[3] (setup)" in its environment. /proc shows only the one
 * that it started with. The program may have its own copy of libc's `environ`.
 */
static bool read_current_test(const struct test_search *search, struct report_test *ret)
{
    struct space *space = search->party->process->space;
    const char *value = NULL;
    struct symbol symbol;

    for (size_t i = 0; !value && i < space_module_count(space); i++)
        if (module_find_export(space_module(space, i), "__environ", &symbol))
            value = search_environment(search, symbol.address);

    const char *stage = value ? strrchr(value, ' ') : NULL;
    if (!stage || !string_matches(stage + 1, "(setup) (call) (teardown)"))
        return false;
    ret->name = arena_strndup(search->arena, value, stage - value);
    if (!string_is(stage, " (call)"))
        ret->part = arena_strndup(search->arena, stage + 2, strlen(stage + 2) - 1);
    return true;
}

/* A decorator's wrapper may be further out, and an installed package may have tests. */
static bool is_test_function(const struct report_frame *frame)
{
    const char *dot = strrchr(frame->function, '.');

    return string_is(frame->language, "python") &&
           string_starts_with(dot ? dot + 1 : frame->function, "test") &&
           !string_matches(frame->file, "*/_pytest/* */unittest/*");
}

static bool is_own_function(const struct report_frame *frame)
{
    return string_is(frame->language, "python") && !frame->library;
}

/* Where a fixture or a test starts: hooks in a conftest.py may be further out. */
static struct test_search inside_last_call(const struct test_search *search)
{
    struct test_search inside = *search;

    list_each(frame, &search->stack->frames) {
        if (frame < inside.runner && string_contains(frame->file, "/_pytest/") &&
            string_matches(frame->function,
                           "pytest_pyfunc_call call_fixture_func _teardown_yield_fixture"))
            inside.runner = frame;
    }
    return inside;
}

static const struct report_frame *test_frame(const struct test_search *search)
{
    const struct report_frame *frame = outermost_frame(search, is_test_function);

    return frame ? frame : outermost_frame(search, is_own_function);
}

/* "test_shop.test_opens" */
static const char *name_by_module(struct arena *arena, const struct report_frame *frame)
{
    const char *file = frame->file ? path_base_name(frame->file) : "";

    return arena_printf(arena, "%.*s.%s", (int)strcspn(file, "."), file, frame->function);
}

/* For a test with no frame on the stack. Its item has a file, a line counted from 0, and a name. */
static void place_at_definition(const struct test_search *search, struct report_test *ret)
{
    struct python *python = process_python(search->party->process);
    struct python_frames frames = party_python_frames(search->party);

    list_each(frame, &frames) {
        if (!string_is(frame->code->name, "runtestprotocol"))
            continue;
        uint64_t line, item = python_frame_local(python, frame, "item");
        struct python_objects location =
            python_elements(python, python_attribute(python, item, "location"));
        if (location.count == 3 && python_int(python, location.items[1], &line) && line < INT_MAX) {
            ret->file = arena_strdup(search->arena, python_string(python, location.items[0]));
            ret->line = (int)line + 1;
            return;
        }
    }
}

bool read_pytest(const struct test_search *search, struct report_test *ret)
{
    struct test_search inside = inside_last_call(search);
    const struct report_frame *frame = test_frame(&inside);

    if (!read_current_test(search, ret) && frame)
        ret->name = name_by_module(search->arena, frame);
    if (frame)
        place_test(ret, frame);
    else
        place_at_definition(search, ret);
    return ret->name;
}

/* The id of the TestCase that is `self` in a frame. Its method may be a base class's, or setUp. */
static const char *name_test_case(const struct test_search *search)
{
    struct python *python = process_python(search->party->process);
    struct python_frames frames = party_python_frames(search->party);

    list_each(frame, &frames) {
        uint64_t self = python_frame_local(python, frame, "self");
        const char *method =
            python_string(python, python_attribute(python, self, "_testMethodName"));
        const char *module = python_string(python, python_attribute(python, self, "__module__"));
        if (method && module)
            return arena_printf(search->arena, "%s.%s.%s", module, python_type_name(python, self),
                                method);
    }
    return NULL;
}

bool read_unittest(const struct test_search *search, struct report_test *ret)
{
    const struct report_frame *frame = test_frame(search);

    ret->name = name_test_case(search);
    if (!ret->name && frame)
        ret->name = name_by_module(search->arena, frame);
    else if (frame && !string_ends_with(ret->name, frame->function) &&
             !string_is(search->runner->function, "_callTestMethod"))
        ret->part = frame->function;
    place_test(ret, frame);
    return ret->name;
}

/* A coroutine that is named like a test, in a file that is named like a file of tests. */
bool read_async_test(const struct test_search *search, struct report_test *ret)
{
    if (!string_is(search->runner[-1].language, "python"))
        return false;

    const struct report_frame *frame = outermost_frame(search, is_test_function);
    if (!frame || !frame->file ||
        !string_matches(path_base_name(frame->file), "test*.py *_test.py"))
        return false;

    const char *dot = strrchr(frame->function, '.');
    bool is_pytest = read_current_test(search, ret);
    ret->framework = is_pytest ? "pytest" : "unittest";
    if (!is_pytest)
        ret->name = name_test_case(search);
    place_test(ret, frame);
    /* An earlier test may have left its task behind. */
    return string_contains(ret->name, dot ? dot + 1 : frame->function);
}
