#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "inspector/report/labels.h"
#include "tests/unit/render.h"
#include "ui/formats/json_reader.h"

static const char *as_text(struct report *report, bool ungrouped)
{
    return render(&report->arena, &text_format, report, 1, ungrouped);
}

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* A report of process 1 with one thread, whose stack is returned. */
static struct report_stack *start_report(struct report *report)
{
    struct report_process *process = list_add(&report->arena, &report->processes,
                                              (struct report_process){ .pid = 1, .rank = -1 });

    list_add(&report->arena, &process->threads, (struct report_thread){ .tid = 1 });
    return list_add(&report->arena, &process->stacks, (struct report_stack){ .end = "complete" });
}

TEST(recursion_is_folded_unless_ungrouped)
{
    CLEANUP(report_deinit) struct report report = { 0 };
    struct report_stack *stack = start_report(&report);

    list_add(&report.arena, &stack->frames, (struct report_frame){ .pc = 9, .function = "leaf" });
    for (uint64_t i = 0; i < 1001; i++)
        list_add(&report.arena, &stack->frames,
                 (struct report_frame){ .pc = i % 2, .function = i % 2 ? "pong" : "ping" });

    const char *text = as_text(&report, false);
    assert_contains(text, "#3 to #1000: the 2 frames above, 499 more times\n  #1001 ping");
    assert_int_equal(occurrences(strstr(text, "#0"), "pong"), 1);
    assert_int_equal(occurrences(strstr(as_text(&report, true), "#0"), "pong"), 500);
}

TEST(a_nameless_frame_has_an_offset_and_a_long_reason_is_given_once)
{
    CLEANUP(report_deinit) struct report report = { 0 };
    struct report_stack *stack = start_report(&report);

    for (uint64_t i = 1; i <= 3; i++)
        list_add(
            &report.arena, &stack->frames,
            (struct report_frame){
                .pc = i,
                .offset = 0x10 * i,
                .module = "/lib/libx.so",
                .unnamed_reason = "stripped; no debug file for build-id 0123 in /usr/lib/debug" });
    stack->end = "the stack pointer is not mapped";

    const char *text = as_text(&report, false);
    assert_contains(text, "#2  libx.so+0x30  (stripped)\n");
    assert_contains(text, "stops short: the stack pointer is not mapped");
    assert_int_equal(occurrences(text, "build-id 0123"), 1);
}

TEST(a_stack_of_library_frames_is_told_by_one_outside_libc)
{
    struct report_frame frames[] = {
        { .function = "syscall", .module = "/lib/libc.so.6", .library = true },
        { .function = "FinishThread", .module = "/lib/libtsan.so.0", .library = true },
        { .function = "start_thread", .module = "/lib/libc.so.6", .library = true },
    };

    for (size_t first = 0; first < 3; first++) {
        struct report_stack stack = { .frames = { .items = frames + first, .count = 3 - first } };
        assert_string_equal(stack_telling_frame(&stack)->function,
                            first < 2 ? "FinishThread" : "start_thread");
    }
}

TEST(the_place_is_the_user_s_frame_and_not_a_library_s)
{
    static const char qt[] = "/usr/lib/x86_64-linux-gnu/libQt6Core.so.6";
    static const struct {
        struct report_frame inner, outer;
        const char *place;
    } cases[] = {
        { { .function = "QSemaphore::acquire", .module = qt, .file = "qsemaphore.cpp", .line = 3 },
          { .function = "load", .module = "/home/ann/app" },
          "in load, inside QSemaphore::acquire at qsemaphore.cpp:3\n" },
        { { .function = "uv_cond_wait", .module = "/srv/app" },
          { .function = "load", .module = "/srv/app", .file = "app.c", .line = 7 },
          "in load at app.c:7, inside uv_cond_wait\n" },
        { { .module = "/usr/lib/libgc.so.1" },
          { .function = "load", .module = "/usr/bin/app" },
          "in load\n" },
        { { .function = "sqlite3_step", .module = "/lib/libsqlite3.so.0" },
          { .function = "load", .language = "python", .file = "/srv/app.py", .line = 7 },
          "in load at app.py:7, inside sqlite3_step\n" },
        /* A packaged program's libraries may be its own, and a guessed frame may be stale. */
        { { .function = "flush", .module = "/usr/lib/libapp.so", .file = "flush.c", .line = 3 },
          { .function = "main", .module = "/usr/bin/app", .file = "app.c", .line = 7 },
          "in flush at flush.c:3\n" },
        { { .function = "QSemaphore::acquire", .module = qt },
          { .function = "load", .module = "/srv/app", .file = "app.c", .line = 7, .guessed = true },
          "in QSemaphore::acquire\n" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(report_deinit) struct report report = { 0 };
        struct report_stack *stack = start_report(&report);
        list_add(&report.arena, &stack->frames, cases[i].inner);
        list_add(&report.arena, &stack->frames, cases[i].outer);
        assert_contains(as_text(&report, false), cases[i].place);
    }
}

TEST(a_candidate_is_not_called_the_holder)
{
    CLEANUP(report_deinit) struct report report = { 0 };
    struct report_wait wait = { .kind = WAIT_RWLOCK, .description = "rwlock table" };

    start_report(&report);
    report.processes.items->threads.items->wait = &wait;
    for (pid_t tid = 2; tid <= 3; tid++)
        list_add(&report.arena, &wait.candidates,
                 (struct report_holder){ .pid = 1, .tid = tid, .alive = true });

    const char *text = as_text(&report, false);
    assert_contains(text, "it may be thread 2 or thread 3");
    assert_null(strstr(text, "held by"));
    assert_null(strstr(render(&report.arena, &dot_format, &report, 1, false), "->"));
}

TEST(names_lose_only_their_parameters)
{
    static const char *const cases[][3] = {
        { "a::f(int, void (*)(int)) const", "a::f", "a::f" },
        { "a::operator()(int)", "a::operator()", "a::operator()" },
        { "a::operator()", "a::operator()", "a::operator()" },
        { "a::operator<<(int)", "a::operator<<", "a::operator<<" },
        { "(anonymous namespace)::f", "(anonymous namespace)::f", "(anonymous namespace)::f" },
        { "jit (app.js:3)", "jit (app.js:3)", "jit (app.js:3)" },
        { "q<pair<int, long> >::pop()", "q<pair<int, long> >::pop", "q<...>::pop" },
        { "q<fn() -> u8>::operator<<(int)", "q<fn() -> u8>::operator<<", "q<...>::operator<<" },
        { "q<long long>::operator->()", "q<long long>::operator->", "q<...>::operator->" },
        { "f::{lambda()#1}::operator()() const", "f::{lambda()#1}::operator()", "f::{lambda()#1}" },
        { "<Lock as Drop>::drop", "<Lock as Drop>::drop", "<Lock as Drop>::drop" },
    };
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct report_frame frame = { .function = cases[i][0] };
        assert_string_equal(frame_name(&arena, &frame), cases[i][1]);
        assert_string_equal(frame_brief_name(&arena, &frame), cases[i][2]);
    }
}

/* Random reports. Their few ids collide often, which makes cycles and dangling holders. */
static uint64_t seed;

static int below(int limit)
{
    return (int)random_below(&seed, limit);
}

static const char *some_text(void)
{
    static const char *const texts[] = {
        "",        "main",          "MPI_Wait",  "a/b.c",
        "f<T>(x)", "\033[2J\n\001", "<i>&\"\\;", "\xff\xc2\x9b é%s",
    };

    return texts[below(COUNT_OF(texts))];
}

static const char *maybe_text(void)
{
    return below(4) ? some_text() : NULL;
}

static void add_holders(struct arena *arena, struct report_holder_list *holders)
{
    for (int left = below(3); left; left--)
        list_add(arena, holders,
                 (struct report_holder){ below(3), below(7), below(4), below(2), maybe_text(),
                                         below(3) });
}

static struct report_thread random_thread(struct arena *arena, size_t stack_count)
{
    struct report_wait *wait = arena_new(arena, struct report_wait);
    struct report_thread thread = {
        .tid = 1 + below(6),
        .name = maybe_text(),
        .state = "\0SRD"[below(4)],
        .stack = below((int)stack_count),
        .system_call = maybe_text(),
        .wait = below(4) ? wait : NULL,
        .situation = maybe_text(),
        .capture_note = maybe_text(),
        .idle_seconds = below(9) - 1,
        .moved = below(2),
        .spinning = below(2),
        .helper = below(2),
        .housekeeping = below(2),
    };

    *wait = (struct report_wait){
        .kind = below(WAIT_KIND_COUNT),
        .timed = below(2),
        .needs_all = below(2),
        .name = maybe_text(),
        .description = maybe_text(),
        .detail = maybe_text(),
        .address = below(2),
        .holder_note = maybe_text(),
    };
    add_holders(arena, &wait->holders);
    add_holders(arena, &wait->candidates);
    add_holders(arena, &wait->wakers);
    for (int left = below(3); left; left--) {
        struct report_frame site = { .function = maybe_text(),
                                     .file = maybe_text(),
                                     .line = below(3) };
        list_add(arena, &thread.holds,
                 (struct report_hold){ maybe_text(), below(2),
                                       below(2) ? arena_copy(arena, &site, sizeof site) : NULL,
                                       below(2) });
    }
    for (int left = below(3); left; left--)
        list_add(arena, &thread.kernel_frames, some_text());
    for (int left = below(3); left; left--)
        list_add(arena, &thread.args,
                 (struct report_argument){ below(5), maybe_text(), maybe_text() });
    return thread;
}

static struct report_process random_process(struct arena *arena)
{
    struct report_process process = { .pid = 1 + below(2), .rank = below(4) - 1 };

    do {
        struct report_stack *stack =
            list_add(arena, &process.stacks, (struct report_stack){ .end = maybe_text() });
        for (int left = below(5); left; left--)
            list_add(arena, &stack->frames,
                     (struct report_frame){ UINT64_MAX - below(2), below(2), maybe_text(),
                                            maybe_text(), maybe_text(), maybe_text(), maybe_text(),
                                            below(3), below(2), below(2), below(2), below(2),
                                            maybe_text() });
    } while (below(2));
    for (int left = below(6); left; left--)
        list_add(arena, &process.threads, random_thread(arena, process.stacks.count));
    for (int left = below(3); left; left--) {
        struct report_thread task = random_thread(arena, process.stacks.count);
        list_add(arena, &process.tasks,
                 (struct report_thread){ .task = left,
                                         .name = task.name,
                                         .stack = task.stack,
                                         .wait = task.wait,
                                         .holds = task.holds });
    }
    for (int left = below(3); left; left--)
        list_add(arena, below(2) ? &process.command : &process.notes, some_text());
    return process;
}

static struct report random_report(struct arena *arena)
{
    struct report report = {
        .host = maybe_text(),
        .time = maybe_text(),
        .core_file = maybe_text(),
        .verdict = below(VERDICT_COUNT),
        .watched_seconds = below(3),
        .paused_seconds = below(3) - 1,
    };

    for (int left = below(3); left; left--)
        list_add(arena, &report.processes, random_process(arena));
    for (int left = below(3); left; left--)
        list_add(arena, &report.skipped, (struct report_skipped){ below(3), maybe_text() });
    for (int left = below(4); left; left--) {
        enum lead_kind lead = below(2) ? LEAD_NONE : below(LEAD_KIND_COUNT);
        struct report_finding *finding =
            list_add(arena, lead ? &report.leads : &report.findings,
                     (struct report_finding){ .kind = lead ? 0 : below(VERDICT_COUNT),
                                              .lead = lead,
                                              .confidence = below(2),
                                              .summary = maybe_text(),
                                              .situation = maybe_text(),
                                              .hint = maybe_text() });
        for (int left = below(6); left; left--)
            list_add(arena, below(2) ? &finding->threads : &finding->blocked, below(7));
    }
    return report;
}

static void assert_harmless(struct arena *arena, const char *output)
{
    for (char *rest = arena_strdup(arena, output), *line; (line = strsep(&rest, "\n"));)
        assert_string_equal(text_printable(arena, line), line);
    assert_null(strstr(output, "(null)"));
}

TEST(any_report_is_harmless_and_the_same_once_reopened)
{
    static const struct format *const formats[] = { &text_format, &json_format, &html_format,
                                                    &dot_format };

    for (uint64_t round = 0; round < 500; round++) {
        CLEANUP(arena_deinit) struct arena arena = { 0 };
        CLEANUP(report_set_deinit) struct report_set set = { 0 };
        seed = round;
        struct report reports[] = { random_report(&arena), random_report(&arena) };
        size_t count = 1 + below(2);
        bool ungrouped = below(2);

        const char *json = render(&arena, &json_format, reports, count, false);
        assert_null(json_read_reports(&set, "saved", json, strlen(json)));
        for (size_t i = 0; i < COUNT_OF(formats); i++) {
            const char *output = render(&arena, formats[i], reports, count, ungrouped);
            assert_harmless(&arena, output);
            assert_string_equal(
                render(&arena, formats[i], set.reports.items, set.reports.count, ungrouped),
                output);
        }
        assert_harmless(&arena, render(&arena, &folded_format, reports, count, ungrouped));
        assert_null(strstr(render(&arena, &html_format, reports, count, ungrouped), "<i>"));
    }
}

TEST(a_report_cut_anywhere_is_called_cut_short)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct report report = { 0 };

    for (seed = 1; !report.processes.count;)
        report = random_report(&arena);

    const char *json = render(&arena, &json_format, &report, 1, false);
    for (size_t size = 1; size < strlen(json) - 1; size += 1 + below(7)) {
        CLEANUP(report_set_deinit) struct report_set set = { 0 };
        CLEANUP(error_cleanup) struct error *error = json_read_reports(&set, "saved", json, size);
        assert_non_null(error);
        assert_contains(error->message, "cut short");
    }
}

TEST(kinds_from_a_newer_release_are_shown_and_kept)
{
    static const char json[] =
        "{\"schema\": 1, \"verdict\": \"healthy\", \"leads\": [{\"kind\": \"novel_lead\", "
        "\"summary\": \"it looks stuck\", \"threads\": [7]}], \"processes\": [{\"pid\": 7, "
        "\"stacks\": [{}], \"threads\": [{\"tid\": 7, \"stack\": 0, "
        "\"wait\": {\"kind\": \"novel_wait\"}}]}]}";
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    CLEANUP(report_set_deinit) struct report_set set = { 0 };

    assert_null(json_read_reports(&set, "saved", json, strlen(json)));
    const char *text = render(&arena, &text_format, set.reports.items, 1, false);
    assert_contains(text, "NO HANG PROVEN in 7, but it looks stuck.");
    assert_contains(text, "waits for novel_wait");
    assert_null(strstr(render(&arena, &html_format, set.reports.items, 1, false), "HEALTHY"));

    const char *saved = render(&arena, &json_format, set.reports.items, 1, false);
    assert_contains(saved, "\"kind\": \"novel_lead\"");
    assert_contains(saved, "\"kind\": \"novel_wait\"");
}

RUN_TESTS(cmocka_unit_test(kinds_from_a_newer_release_are_shown_and_kept),
          cmocka_unit_test(recursion_is_folded_unless_ungrouped),
          cmocka_unit_test(a_nameless_frame_has_an_offset_and_a_long_reason_is_given_once),
          cmocka_unit_test(a_stack_of_library_frames_is_told_by_one_outside_libc),
          cmocka_unit_test(the_place_is_the_user_s_frame_and_not_a_library_s),
          cmocka_unit_test(a_candidate_is_not_called_the_holder),
          cmocka_unit_test(names_lose_only_their_parameters),
          cmocka_unit_test(any_report_is_harmless_and_the_same_once_reopened),
          cmocka_unit_test(a_report_cut_anywhere_is_called_cut_short))
