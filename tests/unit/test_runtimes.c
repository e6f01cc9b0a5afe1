/* The probes of the runtimes, and the constants by which recognisers tell a lock. */
#include "tests/unit/unit.h"

#include <linux/futex.h>

#include "aarch64/arch.h"
#include "tests/unit/fake_target.h"

enum { LIBRARY = 0x10000, LOCK = LIBRARY + FAKE_PAGE + 64 };

static const uint32_t wait_code[] = { 0xd4000001 /* svc #0 */, 0xd65f03c0 /* ret */ };

/* One thread, which waits on `word` in the only function of a library. */
static struct fake_target *waiter_in(const char *function, uint64_t word)
{
    struct fake_target *fake = fake_target_create(&aarch64_arch);

    fake_add_module(fake, "/lib/libany.so", LIBRARY, wait_code, sizeof wait_code,
                    (const struct fake_symbol[]){ { function, FAKE_CODE, 8 }, { 0 } });
    fake_block(fake, fake_add_thread(fake, "waiter", LIBRARY + FAKE_CODE + 4), "futex", word,
               FUTEX_WAIT_PRIVATE, 0);
    return fake;
}

static bool has_note_on_java(const char *function)
{
    CLEANUP(report_deinit) struct report report;

    fake_inspect(waiter_in(function, LOCK), 0, &report);
    list_each(note, &report.processes.items[0].notes)
        if (strstr(*note, "Java"))
            return true;
    return false;
}

TEST(a_runtime_is_known_by_its_exports)
{
    assert_true(has_note_on_java("gHotSpotVMStructs"));
    assert_false(has_note_on_java("gOtherStructs"));
}

/* The kind of wait on a __sanitizer::Mutex that is locked, and counts that many parked writers. */
static enum wait_kind kind_with_parked(uint64_t writers)
{
    struct fake_target *fake = waiter_in("__tsan_init", LOCK + 8);
    CLEANUP(report_deinit) struct report report;

    fake_write(fake, LOCK, UINT64_C(1) << 60 | writers << 40, 8);
    fake_inspect(fake, 0, &report);
    return report.processes.items[0].threads.items[0].wait->kind;
}

TEST(a_sanitizer_mutex_may_count_a_few_waiters_that_are_not_here)
{
    assert_int_equal(kind_with_parked(10), WAIT_SANITIZER);
    assert_int_equal(kind_with_parked(1000), WAIT_SEMAPHORE);
}

TEST(a_copy_in_abseils_frames_is_not_taken_for_the_mutex)
{
    enum { RECORD = LIBRARY + FAKE_PAGE + 256, WRITE_LOCKED_WITH_WAITERS = 0x0c };
    struct fake_target *fake = waiter_in("_ZN4absl5Mutex5BlockEv", RECORD + 16);
    struct registers *registers = &fake->process.threads.items[0]->registers;
    uint64_t copy = registers->value[aarch64_arch.stack_pointer] + 16;
    CLEANUP(report_deinit) struct report report;

    fake_write(fake, LOCK, RECORD | WRITE_LOCKED_WITH_WAITERS, 8);
    fake_write(fake, copy, RECORD | WRITE_LOCKED_WITH_WAITERS, 8);
    register_set(registers, 19, copy);
    register_set(registers, 20, LOCK);
    register_set(registers, 21, copy);
    fake_inspect(fake, 0, &report);
    assert_int_equal(report.processes.items[0].threads.items[0].wait->address, LOCK);
}

/* How many holders a Once in state `before` has, if another thread is about to store `after`. */
static size_t runners_of_once(uint32_t before, uint32_t after)
{
    enum { RUNNER = LIBRARY + 4 * FAKE_PAGE };
    const uint32_t code[] = {
        0xd4000001,              /* svc #0 */
        0x52800001 | after << 5, /* mov w1, #after */
        0xb8218261,              /* swp w1, w1, [x19] */
        0xd65f03c0,              /* ret */
    };
    struct fake_target *fake = waiter_in("_ZN3std3sys4once5futex4Once4callE", LOCK);
    CLEANUP(report_deinit) struct report report;

    fake_add_module(fake, "/lib/librunner.so", RUNNER, code, sizeof code,
                    (const struct fake_symbol[]){ { "run", FAKE_CODE, sizeof code }, { 0 } });
    struct thread_snapshot *runner = fake_add_thread(fake, "runner", RUNNER + FAKE_CODE + 4);
    register_set(&runner->registers, 19, LOCK);
    fake_block(fake, runner, "read", 0, 0, 1);
    fake_write(fake, LOCK, before, 4);
    fake_inspect(fake, 0, &report);
    return report.processes.items[0].threads.items[0].wait->holders.count;
}

TEST(each_numbering_of_rusts_once_has_its_runner_named)
{
    assert_int_equal(runners_of_once(3, 4), 1);
    assert_int_equal(runners_of_once(6, 3), 1);
    assert_int_equal(runners_of_once(5, 0), 1);
    assert_int_equal(runners_of_once(6, 7), 0);
}

RUN_TESTS(cmocka_unit_test(a_copy_in_abseils_frames_is_not_taken_for_the_mutex),
          cmocka_unit_test(each_numbering_of_rusts_once_has_its_runner_named),
          cmocka_unit_test(a_runtime_is_known_by_its_exports),
          cmocka_unit_test(a_sanitizer_mutex_may_count_a_few_waiters_that_are_not_here))
