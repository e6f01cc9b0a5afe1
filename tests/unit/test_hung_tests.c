/* Which of the tests in a report count as hung. */
#include "inspector/report/hung_tests.h"
#include "tests/unit/unit.h"

enum { RUNNER = 10, FIRST, SECOND, WORKER };

static const struct report_wait condition = { .kind = WAIT_CONDVAR }, nap = { .kind = WAIT_SLEEP };

/* Two tests on threads of their own, and a worker. All are blocked. */
static struct report_thread *make_suite(struct report *report)
{
    struct arena *arena = &report->arena;
    struct report_process *process =
        list_add(arena, &report->processes, (struct report_process){ .pid = RUNNER });

    for (pid_t tid = RUNNER; tid <= WORKER; tid++)
        list_add(arena, &process->threads,
                 (struct report_thread){ .tid = tid, .wait = &condition });
    list_add(arena, &report->tests,
             (struct report_test){ .name = "first", .pid = RUNNER, .tid = FIRST });
    list_add(arena, &report->tests,
             (struct report_test){ .name = "second", .pid = RUNNER, .tid = SECOND });
    return process->threads.items;
}

static struct report_finding *add_deadlock(struct report *report, pid_t culprit)
{
    struct report_finding *finding = list_add(&report->arena, &report->findings,
                                              (struct report_finding){ .kind = VERDICT_DEADLOCK });

    list_add(&report->arena, &finding->threads, culprit);
    report->verdict = VERDICT_DEADLOCK;
    return finding;
}

static const char *describe(struct report *report, const struct map *resting)
{
    report_mark_hung_tests(report, resting);
    return describe_tests(&report->arena, report);
}

static struct map all_rest_but(struct report *report, pid_t working)
{
    struct map resting = { 0 };

    for (pid_t tid = RUNNER; tid <= WORKER; tid++)
        if (tid != working)
            map_put(&report->arena, &resting, tid, report);
    return resting;
}

TEST(a_victim_is_named_after_a_culprit_and_a_bystander_is_not)
{
    CLEANUP(report_deinit) struct report report = { 0 };

    make_suite(&report);
    struct report_finding *finding = add_deadlock(&report, SECOND);
    assert_string_equal(describe(&report, NULL), "the test that hung is second");
    list_add(&report.arena, &finding->blocked, FIRST);
    assert_string_equal(describe(&report, NULL), "the tests that hung are second, first");
    report.findings.count = 0;
    assert_null(describe(&report, NULL));
}

TEST(a_hang_in_no_test_names_the_blocked_one_and_not_the_sleeping_one)
{
    CLEANUP(report_deinit) struct report report = { 0 };
    struct report_thread *threads = make_suite(&report);

    add_deadlock(&report, WORKER);
    threads[SECOND - RUNNER].wait = &nap;
    assert_string_equal(describe(&report, NULL), "the test that hung is first");
    threads[FIRST - RUNNER].wait = NULL;
    report.tests.count = 1;
    assert_null(describe(&report, NULL));
}

TEST(a_test_that_may_wait_for_work_is_not_stuck)
{
    CLEANUP(report_deinit) struct report report = { 0 };
    struct report_thread *threads = make_suite(&report);
    struct map worker_works = all_rest_but(&report, WORKER);
    struct map second_works = all_rest_but(&report, SECOND);
    struct report_wait turn = { .kind = WAIT_MUTEX };

    assert_null(describe(&report, &worker_works));
    assert_string_equal(describe(&report, &second_works), "the test that looks stuck is first");

    list_add(&report.arena, &turn.holders, (struct report_holder){ .pid = RUNNER, .tid = SECOND });
    threads[FIRST - RUNNER].wait = &turn;
    assert_null(describe(&report, &second_works));
}

TEST(a_test_that_waits_for_a_working_child_is_only_under_way)
{
    CLEANUP(report_deinit) struct report report = { 0 };

    make_suite(&report);
    report.tests.count = 1;
    struct map resting = all_rest_but(&report, 0);
    assert_string_equal(describe(&report, &resting), "the test that looks stuck is first");

    struct report_process *child = list_add(&report.arena, &report.processes,
                                            (struct report_process){ .pid = 20, .parent = RUNNER });
    list_add(&report.arena, &child->threads, (struct report_thread){ .tid = 20 });
    /* It was forked, so it has the test's frames too. */
    list_add(&report.arena, &report.tests,
             (struct report_test){ .name = "first", .pid = 20, .tid = 20 });
    assert_string_equal(describe(&report, &resting), "the test under way is first");
}

RUN_TESTS(cmocka_unit_test(a_victim_is_named_after_a_culprit_and_a_bystander_is_not),
          cmocka_unit_test(a_hang_in_no_test_names_the_blocked_one_and_not_the_sleeping_one),
          cmocka_unit_test(a_test_that_may_wait_for_work_is_not_stuck),
          cmocka_unit_test(a_test_that_waits_for_a_working_child_is_only_under_way))
