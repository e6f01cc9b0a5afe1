/* When the watchdog ends a job, and which waits make it look. */
#include "tests/unit/unit.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "inspector/watchdog/pending_finding.h"
#include "inspector/watchdog/suspects.h"

#define PROVEN CONFIDENCE_PROVEN
#define INFERRED CONFIDENCE_INFERRED

static const struct watchdog_options usual = { .early = true, .confirm = 3 * SECOND };
static const struct watchdog_options no_early = { .confirm = 3 * SECOND };
static const struct watchdog_options endless = { .early = true, .confirm = INT64_MAX / 4 };
static const struct watchdog_options idle = { .early = true, .confirm = SECOND, .idle = SECOND };
static const struct watchdog_options stall = { .confirm = 3 * SECOND, .stall = 60 * SECOND };
static const struct watchdog_options spin = { .confirm = 3 * SECOND, .spin = 20 * SECOND };

TEST(a_job_is_ended_only_as_far_as_the_evidence_bears)
{
    static const struct {
        const struct watchdog_options *options;
        enum verdict kind;
        enum confidence confidence;
        int age, rest_quiet; /* seconds */
        enum decision expected;
    } rows[] = {
        /* A proof, whatever else runs. */
        { &usual, VERDICT_DEADLOCK, PROVEN, 2, 999, DECISION_WAIT },
        { &usual, VERDICT_DEADLOCK, PROVEN, 3, 0, DECISION_END },
        { &usual, VERDICT_ABANDONED, PROVEN, 2, 999, DECISION_WAIT },
        { &usual, VERDICT_ABANDONED, PROVEN, 3, 0, DECISION_END },
        { &no_early, VERDICT_DEADLOCK, PROVEN, 999, 999, DECISION_IGNORE },
        /* An inference, once all is quiet. */
        { &usual, VERDICT_DEADLOCK, INFERRED, 29, 999, DECISION_WAIT },
        { &usual, VERDICT_DEADLOCK, INFERRED, 999, 0, DECISION_WAIT },
        { &usual, VERDICT_DEADLOCK, INFERRED, 999, 29, DECISION_WAIT },
        { &usual, VERDICT_DEADLOCK, INFERRED, 30, 30, DECISION_END },
        { &usual, VERDICT_ABANDONED, INFERRED, 999, 0, DECISION_WAIT },
        { &usual, VERDICT_ABANDONED, INFERRED, 30, 30, DECISION_END },
        { &endless, VERDICT_DEADLOCK, INFERRED, 999, 999, DECISION_WAIT },
        { &no_early, VERDICT_DEADLOCK, INFERRED, 999, 999, DECISION_IGNORE },
        /* Stalls and spins, only on request. */
        { &usual, VERDICT_STALLED, PROVEN, 999, 999, DECISION_IGNORE },
        { &usual, VERDICT_SPINNING, INFERRED, 999, 999, DECISION_IGNORE },
        { &idle, VERDICT_STALLED, PROVEN, 999, 999, DECISION_IGNORE },
        { &spin, VERDICT_STALLED, PROVEN, 999, 999, DECISION_IGNORE },
        { &stall, VERDICT_STALLED, PROVEN, 59, 999, DECISION_WAIT },
        { &stall, VERDICT_STALLED, INFERRED, 60, 0, DECISION_END },
        { &stall, VERDICT_DEADLOCK, INFERRED, 59, 999, DECISION_WAIT },
        { &stall, VERDICT_DEADLOCK, INFERRED, 60, 0, DECISION_END },
        { &stall, VERDICT_SPINNING, INFERRED, 60, 0, DECISION_END },
        { &spin, VERDICT_SPINNING, INFERRED, 19, 0, DECISION_WAIT },
        { &spin, VERDICT_SPINNING, INFERRED, 20, 0, DECISION_END },
        /* No hang. */
        { &usual, VERDICT_ASLEEP, PROVEN, 999, 999, DECISION_IGNORE },
        { &stall, VERDICT_ASLEEP, PROVEN, 999, 999, DECISION_IGNORE },
        { &stall, VERDICT_HEALTHY, PROVEN, 999, 999, DECISION_IGNORE },
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct finding_state finding = { .kind = rows[i].kind,
                                         .confidence = rows[i].confidence,
                                         .age = rows[i].age * SECOND,
                                         .rest_quiet = rows[i].rest_quiet * SECOND };
        if (decide(rows[i].options, &finding) != rows[i].expected)
            fail_msg("row %zu gives %d", i, decide(rows[i].options, &finding));
    }

    struct finding_state awaits_alarm = { .kind = VERDICT_DEADLOCK,
                                          .timer_may_end = true,
                                          .age = 3600 * SECOND,
                                          .rest_quiet = 3600 * SECOND };
    assert_int_equal(decide(&usual, &awaits_alarm), DECISION_IGNORE);

    struct finding_state cycle = { .kind = VERDICT_DEADLOCK, .age = 20 * SECOND };
    assert_int_equal(decide(&spin, &cycle), DECISION_IGNORE);
    cycle.spins = true;
    assert_int_equal(decide(&spin, &cycle), DECISION_END);
}

/* Of a process whose two threads have long been blocked in `call`. */
static bool call_is_suspect(struct task_call call, bool only_native)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct watched_tree tree = { .options = &usual, .poll.time = 60 * SECOND };
    struct polled_process process = { .pid = 100, .only_native = only_native };
    struct suspects suspects = { 0 };

    for (pid_t tid = 100; tid < 102; tid++)
        list_add(&arena, &process.threads, (struct polled_thread){ .tid = tid, .call = call });
    /* Or else all its threads could be parked, which is suspect whatever they wait for. */
    list_add(&arena, &process.threads,
             (struct polled_thread){ .tid = 102, .call = { .number = SYS_rt_sigsuspend } });
    list_add(&arena, &tree.poll.processes, process);
    suspects_find(&tree, &arena, &suspects);
    return suspects.processes.count;
}

/* The same for a sleep on `value`, in the futex call that glibc uses. */
static bool is_suspect(uint32_t value, bool only_native)
{
    enum { OPERATION = FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME };

    return call_is_suspect(
        (struct task_call){ .number = SYS_futex, .args = { 0x1000, OPERATION, value } },
        only_native);
}

TEST(only_a_wait_that_can_be_part_of_a_hang_is_suspect)
{
    static const struct {
        struct task_call call;
        bool suspect;
    } rows[] = {
        { { .number = SYS_futex, .args = { 0x1000, FUTEX_WAIT_PRIVATE, 2 } }, true },
        { { .number = SYS_futex, .args = { 0x1000, FUTEX_WAIT_PRIVATE, 2, 0x2000 } }, false },
        { { .number = SYS_write }, true },
        { { .number = SYS_read }, true },
        { { .number = SYS_flock }, true },
        { { .number = SYS_semtimedop }, true },
        { { .number = SYS_semtimedop, .args[3] = 0x2000 }, false },
        { { .number = SYS_accept4 }, false },
        { { .number = SYS_wait4 }, false },
        { { .number = SYS_clock_nanosleep }, false },
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (call_is_suspect(rows[i].call, true) != rows[i].suspect)
            fail_msg("row %zu", i);
}

TEST(an_idle_pool_is_left_alone_once_its_process_is_known_to_be_native)
{
    /* From glibc 2.41 a condition variable waits on a sequence number. */
    static const uint32_t values[] = { 0, 4, 17, 4710, 0x80000001 };

    for (size_t i = 0; i < COUNT_OF(values); i++) {
        assert_true(is_suspect(values[i], false));
        assert_false(is_suspect(values[i], true));
    }
}

TEST(a_wait_for_an_rwlock_is_always_suspect)
{
    assert_true(is_suspect(2, true));
    assert_true(is_suspect(3, true));
    assert_true(is_suspect(1 << 3 | 6, true));
}

/* What --spin makes of a cycle of two waits for spinlocks, in threads not shown to be spinning. */
static enum decision decide_on_cycle(int64_t busy_since)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    const struct report_wait wait = { .kind = WAIT_SPINLOCK };
    struct watched_tree tree = { .options = &spin, .poll.time = 60 * SECOND };
    struct report_finding finding = { .kind = VERDICT_DEADLOCK, .confidence = INFERRED };
    struct report_process process = { .pid = 100 };
    struct polled_thread polled = { .still_since = tree.poll.time, .busy.since = busy_since };
    struct report report = { 0 };
    struct report_index index = { 0 };
    struct pending_finding pending;

    for (pid_t tid = 100; tid < 102; tid++) {
        list_add(&arena, &process.threads, (struct report_thread){ .tid = tid, .wait = &wait });
        list_add(&arena, &finding.threads, tid);
        map_put(&arena, &tree.poll.threads, tid, &polled);
    }
    list_add(&arena, &report.processes, process);
    report_index_init(&arena, &report, &index);
    pending_finding_init(&pending, &arena, &tree, &index, &finding, 30 * SECOND);
    return pending_finding_decide(&pending, &tree);
}

TEST(a_waiter_that_never_blocks_spins_however_few_samples_it_gave)
{
    assert_int_equal(decide_on_cycle(29 * SECOND), DECISION_END);
    assert_int_equal(decide_on_cycle(31 * SECOND), DECISION_IGNORE);
    assert_int_equal(decide_on_cycle(0), DECISION_IGNORE);
}

/* Of a cycle of two tasks of process `pid`, first seen at 50 s. Only process 100 is in the tree. */
static struct pending_finding cycle_of_tasks(struct arena *arena, struct watched_tree *tree,
                                             pid_t pid, int64_t first_id)
{
    static const struct polled_thread busy_main = { .tid = 100, .still_since = 52 * SECOND };
    struct report_finding finding = { .kind = VERDICT_DEADLOCK, .confidence = PROVEN };
    struct pending_finding pending;

    *tree = (struct watched_tree){ .options = &usual, .poll.time = 52 * SECOND };
    map_put(arena, &tree->poll.threads, 100, &busy_main);
    for (int64_t id = first_id; id < first_id + 2; id++)
        list_add(arena, &finding.tasks, (struct task_reference){ .pid = pid, .id = id });
    pending_finding_init(&pending, arena, tree, &(struct report_index){ 0 }, &finding, 50 * SECOND);
    return pending;
}

TEST(a_finding_of_tasks_lasts_while_looks_repeat_it)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct watched_tree tree;
    struct pid_list victims = { 0 }, others = { 0 };
    struct pending_finding outside = cycle_of_tasks(&arena, &tree, 200, 7);
    struct pending_finding another = cycle_of_tasks(&arena, &tree, 100, 9);
    struct pending_finding pending = cycle_of_tasks(&arena, &tree, 100, 7);

    assert_int_not_equal(pending.key, another.key);
    assert_int_equal(pending_finding_decide(&pending, &tree), DECISION_WAIT);
    tree.poll.time = 53 * SECOND;
    assert_int_equal(pending_finding_decide(&pending, &tree), DECISION_END);
    assert_int_equal(pending_finding_decide(&outside, &tree), DECISION_IGNORE);
    pending_finding_list_processes(&pending, &tree.poll, &arena, &victims);
    assert_int_equal(victims.count, 1);
    assert_int_equal(victims.items[0], 100);

    /* The look that found it, a later one at another process, and a later one that missed it. */
    list_add(&arena, &others, 300);
    pending_finding_end_look(&pending, &victims, 50 * SECOND);
    pending_finding_end_look(&pending, &others, 52 * SECOND);
    assert_int_equal(pending_finding_decide(&pending, &tree), DECISION_END);
    pending_finding_end_look(&pending, &victims, 52 * SECOND);
    assert_int_equal(pending_finding_decide(&pending, &tree), DECISION_IGNORE);
}

RUN_TESTS(cmocka_unit_test(a_finding_of_tasks_lasts_while_looks_repeat_it),
          cmocka_unit_test(a_waiter_that_never_blocks_spins_however_few_samples_it_gave),
          cmocka_unit_test(only_a_wait_that_can_be_part_of_a_hang_is_suspect),
          cmocka_unit_test(a_job_is_ended_only_as_far_as_the_evidence_bears),
          cmocka_unit_test(an_idle_pool_is_left_alone_once_its_process_is_known_to_be_native),
          cmocka_unit_test(a_wait_for_an_rwlock_is_always_suspect))
