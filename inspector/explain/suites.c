#include "inspector/explain/suites.h"

#include "base/strings.h"
#include "inspector/model/tasks.h"
#include "inspector/model/thread_view.h"

/* A framework is known by a frame of its own that stands while a test runs. */
static const struct framework {
    const char *name, *language;
    const char *functions, *files; /* of that frame, as patterns; a null `files` fits all */
    test_reader *read;
} frameworks[] = {
    { "googletest", NULL, "testing::TestInfo::Run*", NULL, read_googletest },
    { "catch2", NULL, "Catch::RunContext::runCurrentTest*", NULL, read_unnamed_test },
    { "doctest", NULL, "doctest::Context::run*", NULL, read_unnamed_test },
    { "rust", NULL, "test::__rust_begin_short_backtrace*", NULL, read_rust_test },
    { "go", "go", "testing.tRunner", NULL, read_go_test },
    { "junit", "java",
      "org.junit.runners.model.FrameworkMethod.invokeExplosively junit.framework.TestCase.runBare "
      "org.junit.jupiter.engine.execution.MethodInvocation.proceed",
      NULL, read_junit_test },
    /* Before unittest, whose tests it can run. */
    { "pytest", "python", "runtestprotocol call_and_report", "*/_pytest/runner.py", read_pytest },
    { "unittest", "python",
      "*_callTestMethod *_callSetUp *_callTearDown *_callCleanup *_handleClassSetUp "
      "*_tearDownPreviousClass *_handleModuleFixture *_handleModuleTearDown",
      "*/unittest/*", read_unittest },
};

static const struct report_frame *find_runner(const struct report_stack *stack,
                                              const struct framework *framework)
{
    list_each(frame, &stack->frames)
        if ((framework->language ? string_is(frame->language, framework->language)
                                 : !frame->language) &&
            string_matches(frame->function, framework->functions) && !frame->guessed &&
            (!framework->files || string_matches(frame->file, framework->files)))
            return frame;
    return NULL;
}

static bool read_test(struct test_search *search, struct report_test *ret)
{
    for (size_t i = 0; i < COUNT_OF(frameworks); i++) {
        search->runner = find_runner(search->stack, &frameworks[i]);
        ret->framework = frameworks[i].name;
        if (search->runner)
            return frameworks[i].read(search, ret);
    }
    /* An event loop's task has no caller on its stack. */
    search->runner = search->stack->frames.items + search->stack->frames.count;
    return search->party->task && read_async_test(search, ret);
}

void find_test(const struct thread *party, const struct report_stack *stack, struct map *testless,
               struct report *report)
{
    struct test_search search = { .party = party, .stack = stack, .arena = &report->arena };
    struct report_test test = { .pid = party->process->snapshot->pid,
                                .tid = party->task ? 0 : party->tid,
                                .task = party->task ? party->task->facts.id : 0 };
    uint64_t key = (uintptr_t)stack->frames.items;

    if (party->carried || !stack->frames.count || map_get(testless, key))
        return;
    if (read_test(&search, &test))
        list_add(&report->arena, &report->tests, test);
    else
        map_put(&party->process->scene->arena, testless, key, party);
}

const struct report_frame *outermost_frame(const struct test_search *search,
                                           bool (*accepts)(const struct report_frame *))
{
    for (const struct report_frame *frame = search->runner; frame > search->stack->frames.items;)
        if ((--frame)->function && accepts(frame))
            return frame;
    return NULL;
}

void place_test(struct report_test *test, const struct report_frame *frame)
{
    if (frame && frame->file) {
        test->file = frame->file;
        test->line = frame->line;
    }
}

enum { MOST_SLOTS = 512, LONGEST_NAME = 1000 };

struct words frame_words(const struct test_search *search, const struct report_frame *frame,
                         size_t beyond)
{
    const struct process *process = search->party->process;
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(search->party);
    struct arena *scratch = &process->scene->arena;
    struct words words = { 0 };
    const struct frame *found = view.frames.items, *end = found + view.frames.count;

    while (found < end && found->registers.pc != frame->pc)
        found++;
    if (found == end)
        return words;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (register_known(&found->registers, number))
            list_add(scratch, &words, found->registers.value[number]);

    uint64_t word, slot = found->registers.value[process->arch->stack_pointer];
    for (; slot < found->cfa + beyond * sizeof word && words.count < MOST_SLOTS &&
           memory_read_u64(&view.memory, slot, &word);
         slot += sizeof word)
        list_add(scratch, &words, word);
    return words;
}

const char *read_counted_string(const struct test_search *search, const uint64_t *header)
{
    char text[LONGEST_NAME];
    uint64_t address = header[0], length = header[1];

    if (!length || length > sizeof text ||
        !memory_read(&search->party->process->snapshot->memory, address, text, length) ||
        memchr(text, 0, length))
        return NULL;
    return arena_strndup(&search->party->process->scene->arena, text, length);
}
