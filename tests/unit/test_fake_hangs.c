/* Runtimes that cannot be installed here, and races that a live process would not repeat. */
#include "tests/unit/unit.h"

#include <linux/futex.h>

#include "aarch64/arch.h"
#include "base/clock.h"
#include "tests/unit/fake_target.h"

enum { TSAN = 0x10000, LIBC = 0x14000, PTHREAD = 0x18000 };

/* The shape of GCC 7's runtime on aarch64. */
static const uint32_t old_tsan_code[] = {
    /* BlockingMutex::Lock */
    0xaa0003e6, /* mov x6, x0 */
    0x52800042, /* 1: mov w2, #2 */
    0x885ffcc4, /* 2: ldaxr w4, [x6] */
    0x88057cc2, /* stxr w5, w2, [x6] */
    0x35ffffc5, /* cbnz w5, 2b */
    0x340000a4, /* cbz w4, 3f */
    0xaa0603e0, /* mov x0, x6 */
    0xd2800c48, /* mov x8, #98 */
    0xd4000001, /* svc #0 */
    0x17fffff8, /* b 1b */
    0xd65f03c0, /* 3: ret */
    /* BlockingMutex::Unlock */
    0x885f7c01, /* 1: ldxr w1, [x0] */
    0x8802fc1f, /* stlxr w2, wzr, [x0] */
    0x35ffffc2, /* cbnz w2, 1b */
    0xd65f03c0, /* ret */
    /* internal_write */
    0xd2800808, /* mov x8, #64 */
    0xd4000001, /* svc #0 */
    0xd65f03c0, /* ret */
    /* ThreadRegistry::FinishThread */
    0xa9bf7bfd, /* stp x29, x30, [sp, #-16]! */
    0x910003fd, /* mov x29, sp */
    0x91006013, /* add x19, x0, #24 */
    0xaa1303e0, /* mov x0, x19 */
    0x97ffffea, /* bl Lock */
    0xaa1303e0, /* mov x0, x19 */
    0x97fffff3, /* bl Unlock */
    0xa8c17bfd, /* ldp x29, x30, [sp], #16 */
    0xd65f03c0, /* ret */
    /* ReportRace */
    0xa9bf7bfd, /* stp x29, x30, [sp, #-16]! */
    0x910003fd, /* mov x29, sp */
    0x97fffff2, /* bl internal_write */
    0xb0000000, /* adrp x0, the next page */
    0x91006000, /* add x0, x0, #24 */
    0x97ffffeb, /* bl Unlock */
    0xa8c17bfd, /* ldp x29, x30, [sp], #16 */
    0xd65f03c0, /* ret */
};

static const struct fake_symbol old_tsan_symbols[] = {
    { "_ZN11__sanitizer13BlockingMutex4LockEv", FAKE_CODE, 0x2c },
    { "_ZN11__sanitizer13BlockingMutex6UnlockEv", FAKE_CODE + 0x2c, 0x10 },
    { "_ZN11__sanitizer14internal_writeEiPKvm", FAKE_CODE + 0x3c, 0x0c },
    { "_ZN11__sanitizer14ThreadRegistry12FinishThreadEj", FAKE_CODE + 0x48, 0x24 },
    { "_ZN6__tsan10ReportRaceEPNS_11ThreadStateE", FAKE_CODE + 0x6c, 0x20 },
    { "__tsan_init", FAKE_CODE + 0x8c, 4 },
    { 0 },
};

static const uint32_t wait_code[] = { 0xd4000001 /* svc #0 */, 0xd65f03c0 /* ret */ };

enum { REGISTRY_LOCK = TSAN + FAKE_PAGE + 24, LOCK_A = PTHREAD + FAKE_PAGE, LOCK_B = LOCK_A + 64 };
enum { MUTEX_OWNER = 8, MUTEX_USERS = 12, IN_LIBPTHREAD = PTHREAD + FAKE_CODE + 4 };

/* Before glibc 2.34, pthreads are in a library of their own. */
static struct fake_target *old_system(void)
{
    struct fake_target *fake = fake_target_create(&aarch64_arch);

    fake_add_module(fake, "/usr/lib/libtsan.so.0", TSAN, old_tsan_code, sizeof old_tsan_code,
                    old_tsan_symbols);
    fake_add_module(fake, "/lib/libc-2.27.so", LIBC, wait_code, sizeof wait_code,
                    (const struct fake_symbol[]){ { "gnu_get_libc_version", FAKE_CODE, 8 },
                                                  { "explicit_bzero", FAKE_CODE + 8, 4 },
                                                  { 0 } });
    fake_add_module(fake, "/lib/libpthread-2.27.so", PTHREAD, wait_code, sizeof wait_code,
                    (const struct fake_symbol[]){ { "__lll_lock_wait", FAKE_CODE, 8 }, { 0 } });
    return fake;
}

static void add_leaver(struct fake_target *fake)
{
    struct thread_snapshot *thread = fake_add_thread(fake, "leaver", TSAN + FAKE_CODE + 0x24);

    register_set(&thread->registers, ARM_LR, TSAN + FAKE_CODE + 0x5c);
    register_set(&thread->registers, 6, REGISTRY_LOCK);
    register_set(&thread->registers, 19, REGISTRY_LOCK);
    fake_block(fake, thread, "futex", REGISTRY_LOCK, FUTEX_WAIT, 2);
    fake_write(fake, REGISTRY_LOCK, 2, 4);
}

static pid_t add_reporter(struct fake_target *fake)
{
    struct thread_snapshot *thread = fake_add_thread(fake, "reporter", TSAN + FAKE_CODE + 0x44);

    register_set(&thread->registers, ARM_LR, TSAN + FAKE_CODE + 0x78);
    fake_block(fake, thread, "write", 2, 0, 19);
    return thread->tid;
}

static void wait_for_mutex(struct fake_target *fake, uint64_t mutex, pid_t owner)
{
    fake_block(fake, fake_add_thread(fake, "waiter", IN_LIBPTHREAD), "futex", mutex,
               FUTEX_WAIT_PRIVATE, 2);
    fake_write(fake, mutex, 2, 4);
    fake_write(fake, mutex + MUTEX_OWNER, owner, 4);
    fake_write(fake, mutex + MUTEX_USERS, 1, 4);
}

static const struct report_wait *wait_of(const struct report *report, size_t thread)
{
    const struct report_wait *wait = report->processes.items[0].threads.items[thread].wait;

    assert_non_null(wait);
    return wait;
}

TEST(the_registry_of_gcc_7_has_its_holder_named)
{
    struct fake_target *fake = old_system();
    CLEANUP(report_deinit) struct report report;

    add_leaver(fake);
    add_leaver(fake);
    pid_t reporter = add_reporter(fake);
    wait_for_mutex(fake, LOCK_A, FAKE_PID);
    fake_inspect(fake, 0, &report);

    const struct report_wait *wait = wait_of(&report, 0);
    assert_int_equal(wait->kind, WAIT_SANITIZER);
    assert_string_equal(wait->name, "ThreadSanitizer's thread registry");
    assert_int_equal(wait->holders.count, 1);
    assert_int_equal(wait->holders.items[0].tid, reporter);
    assert_int_equal(wait->holders.items[0].confidence, CONFIDENCE_INFERRED);
    assert_contains(wait->holders.items[0].evidence, "#1, __tsan::ReportRace");
    assert_int_equal(wait_of(&report, 3)->kind, WAIT_MUTEX);
    assert_int_equal(report.verdict, VERDICT_STALLED);
    assert_int_equal(report.findings.count, 1);
    assert_int_equal(report.findings.items[0].threads.items[0], reporter);
    assert_int_equal(report.findings.items[0].blocked.count, 3);
}

TEST(two_possible_holders_are_only_candidates)
{
    struct fake_target *fake = old_system();
    CLEANUP(report_deinit) struct report report;

    add_leaver(fake);
    add_reporter(fake);
    add_reporter(fake);
    fake_inspect(fake, 0, &report);
    assert_int_equal(wait_of(&report, 0)->holders.count, 0);
    assert_int_equal(wait_of(&report, 0)->candidates.count, 2);
}

static struct fake_target *two_mutex_cycle(void)
{
    struct fake_target *fake = old_system();

    wait_for_mutex(fake, LOCK_A, FAKE_PID + 1);
    wait_for_mutex(fake, LOCK_B, FAKE_PID);
    return fake;
}

TEST(a_proven_deadlock_needs_no_watching)
{
    CLEANUP(report_deinit) struct report report;

    fake_inspect(two_mutex_cycle(), 3600 * SECOND, &report);
    assert_int_equal(report.verdict, VERDICT_DEADLOCK);
    assert_int_equal(report.findings.items[0].confidence, CONFIDENCE_PROVEN);
}

static void hand_lock_over(struct fake_target *fake)
{
    fake_write(fake, LOCK_A + MUTEX_OWNER, 0, 4);
}

TEST(a_cycle_whose_lock_changes_hands_during_the_analysis_is_dropped)
{
    struct fake_target *fake = two_mutex_cycle();
    CLEANUP(report_deinit) struct report report;

    fake->before_recheck = hand_lock_over;
    fake_inspect(fake, 0, &report);
    assert_int_equal(report.verdict, VERDICT_HEALTHY);
}

static void wake_last_thread(struct fake_target *fake)
{
    fake->process.threads.items[fake->process.threads.count - 1]->reading++;
}

TEST(a_holder_that_keeps_moving_is_no_stall)
{
    struct fake_target *fake = old_system();
    CLEANUP(report_deinit) struct report report;

    add_leaver(fake);
    add_reporter(fake);
    fake->before_look = wake_last_thread;
    fake_inspect(fake, 3600 * SECOND, &report);
    assert_int_equal(report.verdict, VERDICT_HEALTHY);
    assert_int_equal(wait_of(&report, 0)->holders.count, 1);
}

/* Thread id 2 exists in a container, and 2 is also the state "joinable". */
TEST(a_join_after_glibc_2_42_goes_by_the_descriptor)
{
    enum { DESCRIPTOR_END = LOCK_A + 0x800, JOINABLE = 2 };
    struct fake_target *fake = old_system();
    struct thread_snapshot *joiner = fake_add_thread(fake, "joiner", IN_LIBPTHREAD);
    struct thread_snapshot *decoy = fake_add_thread(fake, "decoy", IN_LIBPTHREAD);
    struct thread_snapshot *joined = fake_add_thread(fake, "joined", IN_LIBPTHREAD);
    pid_t joined_tid = joined->tid;
    CLEANUP(report_deinit) struct report report;

    decoy->inner_tid = JOINABLE;
    decoy->registers.thread_pointer = LIBC + FAKE_PAGE + 0x800;
    joined->registers.thread_pointer = DESCRIPTOR_END;
    fake_block(fake, joiner, "futex", DESCRIPTOR_END - 0x314, FUTEX_WAIT_BITSET, JOINABLE);
    fake_write(fake, DESCRIPTOR_END - 0x314, JOINABLE, 4);
    fake_inspect(fake, 0, &report);
    assert_int_equal(wait_of(&report, 0)->kind, WAIT_JOIN);
    assert_int_equal(wait_of(&report, 0)->holders.items[0].tid, joined_tid);
}

/* Its waits are made by the exported functions themselves. Offsets are from its pthreadtypes.h. */
static struct fake_target *glibc_2_17(const char *function)
{
    struct fake_target *fake = fake_target_create(&aarch64_arch);

    fake_add_module(
        fake, "/lib/libc-2.17.so", LIBC, wait_code, sizeof wait_code,
        (const struct fake_symbol[]){ { "gnu_get_libc_version", FAKE_CODE, 8 }, { 0 } });
    fake_add_module(fake, "/lib/libpthread-2.17.so", PTHREAD, wait_code, sizeof wait_code,
                    (const struct fake_symbol[]){ { function, FAKE_CODE, 8 },
                                                  { "neighbour", FAKE_PAGE, 64 },
                                                  { "awaited", FAKE_PAGE + 64, 56 },
                                                  { 0 } });
    return fake;
}

static void wait_in_libpthread(struct fake_target *fake, uint64_t word)
{
    fake_block(fake, fake_add_thread(fake, "waiter", IN_LIBPTHREAD), "futex", word,
               FUTEX_WAIT_PRIVATE, 0);
}

enum {
    OLD_READERS = 4,
    READER_WAKEUPS = 8,
    WRITER_WAKEUPS = 12,
    QUEUED_READERS = 16,
    QUEUED_WRITERS = 20,
    OLD_WRITER = 24
};

TEST(rwlocks_of_glibc_2_17_record_their_writers)
{
    struct fake_target *fake = glibc_2_17("pthread_rwlock_rdlock");
    CLEANUP(report_deinit) struct report report;

    wait_in_libpthread(fake, LOCK_A + READER_WAKEUPS);
    fake_write(fake, LOCK_A + QUEUED_READERS, 1, 4);
    fake_write(fake, LOCK_A + OLD_WRITER, FAKE_PID + 1, 4);
    wait_in_libpthread(fake, LOCK_B + WRITER_WAKEUPS);
    fake_write(fake, LOCK_B + QUEUED_WRITERS, 1, 4);
    fake_write(fake, LOCK_B + OLD_WRITER, FAKE_PID, 4);
    fake_inspect(fake, 0, &report);
    assert_int_equal(report.verdict, VERDICT_DEADLOCK);
    assert_string_equal(wait_of(&report, 0)->description, "rwlock neighbour");
    assert_string_equal(wait_of(&report, 1)->description, "rwlock awaited");
}

TEST(a_reader_of_glibc_2_17_waits_behind_the_queued_writer)
{
    struct fake_target *fake = glibc_2_17("pthread_rwlock_wrlock");
    CLEANUP(report_deinit) struct report report;

    wait_in_libpthread(fake, LOCK_B + WRITER_WAKEUPS);
    wait_in_libpthread(fake, LOCK_B + READER_WAKEUPS);
    fake_write(fake, LOCK_B + OLD_READERS, 2, 4);
    fake_write(fake, LOCK_B + QUEUED_READERS, 1, 4);
    fake_write(fake, LOCK_B + QUEUED_WRITERS, 1, 4);
    fake_inspect(fake, 0, &report);
    assert_string_equal(wait_of(&report, 0)->detail, "locked by 2 readers");
    assert_int_equal(wait_of(&report, 1)->holders.count, 1);
    assert_int_equal(wait_of(&report, 1)->holders.items[0].tid, FAKE_PID);
}

TEST(objects_of_glibc_2_17_do_not_get_their_neighbours_names)
{
    static const struct {
        const char *function, *description;
        unsigned word;
    } waits[] = {
        { "pthread_cond_wait", "condition variable awaited", 4 },
        { "pthread_cond_destroy", "condition variable awaited", 40 },
        { "pthread_barrier_wait", "barrier awaited", 0 },
    };

    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        struct fake_target *fake = glibc_2_17(waits[i].function);
        CLEANUP(report_deinit) struct report report;
        wait_in_libpthread(fake, LOCK_B + waits[i].word);
        fake_inspect(fake, 0, &report);
        assert_string_equal(wait_of(&report, 0)->description, waits[i].description);
    }
}

TEST(a_thread_without_registers_may_use_a_mutex_as_a_semaphore)
{
    for (int unread = 0; unread <= 1; unread++) {
        struct fake_target *fake = old_system();
        CLEANUP(report_deinit) struct report report;

        wait_for_mutex(fake, LOCK_A, FAKE_PID);
        struct thread_snapshot *other = fake_add_thread(fake, "other", IN_LIBPTHREAD);
        if (unread)
            other->registers.known = 0;
        fake_inspect(fake, 0, &report);
        assert_int_equal(report.verdict == VERDICT_DEADLOCK, !unread);
        assert_int_equal(wait_of(&report, 0)->candidates.count, unread);
    }
}

RUN_TESTS(cmocka_unit_test(a_thread_without_registers_may_use_a_mutex_as_a_semaphore),
          cmocka_unit_test(rwlocks_of_glibc_2_17_record_their_writers),
          cmocka_unit_test(a_reader_of_glibc_2_17_waits_behind_the_queued_writer),
          cmocka_unit_test(objects_of_glibc_2_17_do_not_get_their_neighbours_names),
          cmocka_unit_test(the_registry_of_gcc_7_has_its_holder_named),
          cmocka_unit_test(two_possible_holders_are_only_candidates),
          cmocka_unit_test(a_proven_deadlock_needs_no_watching),
          cmocka_unit_test(a_cycle_whose_lock_changes_hands_during_the_analysis_is_dropped),
          cmocka_unit_test(a_holder_that_keeps_moving_is_no_stall),
          cmocka_unit_test(a_join_after_glibc_2_42_goes_by_the_descriptor))
