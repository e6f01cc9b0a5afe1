/* Each reason to name the holder of a lock that records none, and each reason to doubt it. */
#include "tests/unit/unit.h"

#include <linux/futex.h>

#include "aarch64/arch.h"
#include "tests/unit/fake_target.h"

enum { LIBC = 0x10000, PROGRAM = 0x14000, LOCK = PROGRAM + FAKE_PAGE };
enum { SINGLE_THREADED = LIBC + FAKE_PAGE };

#define ENTER 0xa9bf7bfd /* stp x29, x30, [sp, #-16]! */, 0x910003fd /* mov x29, sp */
#define LEAVE 0xa8c17bfd /* ldp x29, x30, [sp], #16 */, 0xd65f03c0   /* ret */
#define CALL_BACK 0xd63f0020                                         /* blr x1 */
#define LOCK_TO_X0 0xb0000000                                        /* adrp x0, the next page */
#define UNLOCK LOCK_TO_X0, 0xb900001f                                /* str wzr, [x0] */
#define CALL_EARLIER(instructions) (0x98000000 - (instructions))     /* bl */
#define SYSTEM_CALL 0xd4000001 /* svc #0 */, 0xd65f03c0              /* ret */

/* Each function has 64 bytes. */
static const uint32_t libc_code[][16] = {
    { SYSTEM_CALL },
    { SYSTEM_CALL },
    { SYSTEM_CALL },
    { 0, 0xd2801168 /* mov x8, #139 */, SYSTEM_CALL },
};

enum {
    IN_LOCK_WAIT = LIBC + FAKE_CODE + 4,
    IN_WRITE = IN_LOCK_WAIT + 0x40,
    IN_RANDOM = IN_LOCK_WAIT + 0x80,
    SIGNAL_RETURN = IN_LOCK_WAIT + 0xc0,
};

static const struct fake_symbol libc_symbols[] = {
    { "__lll_lock_wait_private", FAKE_CODE, 8 }, { "write", FAKE_CODE + 0x40, 8 },
    { "random", FAKE_CODE + 0x80, 8 },           { "gnu_get_libc_version", FAKE_CODE + 0x100, 4 },
    { "__libc_single_threaded", FAKE_PAGE, 1 },  { 0 },
};

static const uint32_t program_code[][16] = {
    { ENTER, CALL_BACK, UNLOCK, LEAVE },
    { ENTER, CALL_BACK, UNLOCK, UNLOCK, LEAVE },
    { ENTER, CALL_BACK, 0 /* udf: no rule can be made for this frame */ },
    /* It calls itself six times with the lock, which is more work than a frame is allowed. */
    { ENTER, LOCK_TO_X0, CALL_EARLIER(3), LOCK_TO_X0, CALL_EARLIER(5), LOCK_TO_X0, CALL_EARLIER(7),
      LOCK_TO_X0, CALL_EARLIER(9), LOCK_TO_X0, CALL_EARLIER(11), LOCK_TO_X0, CALL_EARLIER(13),
      LEAVE },
};

/* Return addresses. */
enum {
    IN_UNLOCKS = PROGRAM + FAKE_CODE + 12,
    IN_UNLOCKS_TWICE = IN_UNLOCKS + 0x40,
    IN_OPAQUE = IN_UNLOCKS + 0x80,
    IN_MAZE = IN_UNLOCKS + 0xc4,
};

static const struct fake_symbol program_symbols[] = {
    { "unlocks", FAKE_CODE, 0x40 },
    { "unlocks_twice", FAKE_CODE + 0x40, 0x40 },
    { "maze", FAKE_CODE + 0xc0, 0x40 },
    { 0 },
};

static struct fake_target *program_of(const void *code, size_t size,
                                      const struct fake_symbol *symbols)
{
    struct fake_target *fake = fake_target_create(&aarch64_arch);

    fake_add_module(fake, "/lib/libc.so.6", LIBC, libc_code, sizeof libc_code, libc_symbols);
    fake_add_module(fake, "/bin/program", PROGRAM, code, size, symbols);
    fake_write(fake, LOCK, 2, 4);
    return fake;
}

static struct fake_target *program(void)
{
    return program_of(program_code, sizeof program_code, program_symbols);
}

static struct thread_snapshot *add_waiter(struct fake_target *fake, uint64_t caller)
{
    struct thread_snapshot *thread = fake_add_thread(fake, "waiter", IN_LOCK_WAIT);

    register_set(&thread->registers, ARM_LR, caller);
    fake_block(fake, thread, "futex", LOCK, FUTEX_WAIT_PRIVATE, 2);
    return thread;
}

static struct thread_snapshot *add_writer(struct fake_target *fake, uint64_t caller)
{
    struct thread_snapshot *thread = fake_add_thread(fake, "writer", IN_WRITE);

    register_set(&thread->registers, ARM_LR, caller);
    fake_block(fake, thread, "write", 2, 0, 1);
    return thread;
}

static void write_stack(struct fake_target *fake, const struct thread_snapshot *thread, size_t word,
                        uint64_t value)
{
    fake_write(fake, thread->registers.value[ARM_SP] + 8 * word, value, 8);
}

/* What the first thread waits for. */
static const struct report_wait *inspect(struct fake_target *fake, struct report *ret)
{
    fake_inspect(fake, 0, ret);

    const struct report_wait *wait = ret->processes.items[0].threads.items[0].wait;
    assert_non_null(wait);
    return wait;
}

static void assert_holder(struct fake_target *fake, pid_t tid, const char *evidence)
{
    CLEANUP(report_deinit) struct report report;
    const struct report_wait *wait = inspect(fake, &report);

    assert_int_equal(wait->holders.count, 1);
    assert_int_equal(wait->holders.items[0].tid, tid);
    assert_contains(wait->holders.items[0].evidence, evidence);
}

static void assert_only_candidate(struct fake_target *fake, pid_t tid, const char *note)
{
    CLEANUP(report_deinit) struct report report;
    const struct report_wait *wait = inspect(fake, &report);

    assert_int_equal(wait->holders.count, 0);
    assert_int_equal(wait->candidates.count, 1);
    assert_int_equal(wait->candidates.items[0].tid, tid);
    assert_contains(wait->holder_note, note);
}

static struct fake_target *waiter_and_holder(void)
{
    struct fake_target *fake = program();

    add_waiter(fake, 0);
    add_writer(fake, IN_UNLOCKS);
    return fake;
}

TEST(a_release_names_a_holder_unless_its_frame_is_guessed)
{
    struct fake_target *fake = program();

    assert_holder(waiter_and_holder(), FAKE_PID + 1, "unlocks, releases this lock next");
    add_waiter(fake, 0);
    write_stack(fake, add_writer(fake, IN_OPAQUE), 9, IN_UNLOCKS);
    assert_only_candidate(fake, FAKE_PID + 1, "does not settle");
}

TEST(a_second_release_blames_the_waiter_unless_its_frame_is_guessed)
{
    struct fake_target *fake = program();

    add_waiter(fake, IN_UNLOCKS_TWICE);
    assert_holder(fake, FAKE_PID, "unlocks_twice, releases this lock next");
    fake = program();
    write_stack(fake, add_waiter(fake, IN_OPAQUE), 9, IN_UNLOCKS_TWICE);
    assert_only_candidate(fake, FAKE_PID, "does not settle");
}

/* The threads that were not reached might have claimed the lock too. */
TEST(a_search_that_runs_out_of_time_names_no_holder)
{
    enum { FRAMES = 80 };
    struct fake_target *fake = waiter_and_holder();
    struct thread_snapshot *lost = add_writer(fake, IN_MAZE);

    register_set(&lost->registers, ARM_FP, lost->registers.value[ARM_SP]);
    for (size_t i = 0; i < FRAMES; i++) {
        write_stack(fake, lost, 2 * i, lost->registers.value[ARM_SP] + 16 * (i + 1));
        write_stack(fake, lost, 2 * i + 1, IN_MAZE + 8 * (i % 2));
    }
    assert_only_candidate(fake, FAKE_PID + 1, "ran out of time");
}

TEST(a_handler_waits_for_the_libc_function_that_it_interrupted)
{
    /* In the kernel's rt_sigframe, in words: x0 to x30 and sp come before the pc. */
    enum { SAVED_SP = 312 / 8 + 31, SAVED_PC };
    struct fake_target *fake = program();
    struct thread_snapshot *handler = fake_add_thread(fake, "handler", IN_RANDOM);

    register_set(&handler->registers, ARM_LR, SIGNAL_RETURN);
    fake_block(fake, handler, "futex", LOCK, FUTEX_WAIT_PRIVATE, 2);
    write_stack(fake, handler, SAVED_SP, handler->registers.value[ARM_SP] + 1024);
    write_stack(fake, handler, SAVED_PC, IN_RANDOM);
    add_writer(fake, 0);
    assert_holder(fake, FAKE_PID, "the signal interrupted it in random");
}

TEST(a_lone_waiter_holds_the_lock_only_if_there_was_never_another_thread)
{
    struct fake_target *fake = program();
    CLEANUP(report_deinit) struct report report;

    add_waiter(fake, 0);
    assert_int_equal(inspect(fake, &report)->holders.count, 0);
    fake = program();
    add_waiter(fake, 0);
    fake_write(fake, SINGLE_THREADED, 1, 1);
    assert_holder(fake, FAKE_PID, "never had another thread");
}

static bool has_holder(struct fake_target *fake)
{
    CLEANUP(report_deinit) struct report report;

    return inspect(fake, &report)->holders.count;
}

#define NOP 0xd503201f
#define SET_W1(value) (0x52800001 + ((value) << 5)) /* mov w1, #value */
#define STORE_W1 0xb9000001                         /* str w1, [x0] */
#define CALL_LATER(instructions) (0x94000000 + (instructions))

enum { MOST_DEPTH = 33 };

/*
 * A waiter, and a thread whose function has run `past` and will run `future`. A CALL_CHAIN as
 * the first of those starts a chain of `depth` calls, of which the last runs `deepest`.
 */
static struct fake_target *with_calls(const uint32_t past[3], const uint32_t future[5],
                                      size_t depth, const uint32_t deepest[3])
{
    enum { CHAIN = 2, CALLER = CHAIN + MOST_DEPTH }; /* in rows of `code` */
    enum { IN_OUTER = PROGRAM + FAKE_CODE + 24, IN_CALLER = IN_UNLOCKS + 32 * CALLER };
    const uint32_t passes_on[8] = { ENTER, CALL_LATER(6), LEAVE };
    const uint32_t last[8] = { ENTER, deepest[0], deepest[1], deepest[2], LEAVE };
    const struct fake_symbol symbols[] = { { "outer", FAKE_CODE, 0x40 }, { 0 } };
    uint32_t code[CALLER + 1][8] = {
        { ENTER, past[0], past[1], past[2], CALL_BACK, future[0], future[1] },
        { future[2], future[3], future[4], LEAVE },
        [CALLER] = { ENTER, CALL_BACK, LEAVE },
    };

    for (size_t i = 0; i < depth; i++)
        memcpy(code[CHAIN + i], i + 1 < depth ? passes_on : last, sizeof last);

    struct fake_target *fake = program_of(code, sizeof code, symbols);
    add_waiter(fake, 0);
    write_stack(fake, add_writer(fake, IN_OUTER), 1, IN_CALLER);
    return fake;
}

#define CALL_CHAIN CALL_LATER(10)
#define SKIP_IF_X0(instructions) (0xb5000000 + (((instructions) + 1) << 5)) /* cbnz x0 */

static const uint32_t nothing[] = { NOP, NOP, NOP };
static const uint32_t locks[] = { LOCK_TO_X0, SET_W1(3), STORE_W1 };
static const uint32_t unlocks[] = { UNLOCK, NOP };

TEST(an_unlock_is_found_in_deep_calls)
{
    const uint32_t calls[] = { CALL_CHAIN, NOP, NOP, NOP, NOP };

    assert_true(has_holder(with_calls(nothing, calls, 1, unlocks)));
    assert_true(has_holder(with_calls(nothing, calls, MOST_DEPTH - 1, unlocks)));
    assert_false(has_holder(with_calls(nothing, calls, MOST_DEPTH, unlocks)));
}

TEST(a_thread_that_has_yet_to_lock_is_no_holder_however_deep_it_does_so)
{
    const uint32_t calls_then_unlocks[] = { CALL_CHAIN, UNLOCK, NOP, NOP };

    for (size_t depth = 1; depth <= MOST_DEPTH; depth++)
        assert_false(has_holder(with_calls(nothing, calls_then_unlocks, depth, locks)));
    assert_true(has_holder(with_calls(nothing, calls_then_unlocks, MOST_DEPTH - 1, nothing)));
}

TEST(a_release_that_is_in_doubt_needs_an_acquire_in_the_past)
{
    const uint32_t futures[][5] = { { CALL_BACK, UNLOCK, NOP, NOP },
                                    { SKIP_IF_X0(2), UNLOCK, NOP, NOP } };

    for (size_t i = 0; i < COUNT_OF(futures); i++) {
        assert_only_candidate(with_calls(nothing, futures[i], 0, nothing), FAKE_PID + 1,
                              "does not settle");
        assert_true(has_holder(with_calls(locks, futures[i], 0, nothing)));
    }
}

TEST(a_write_from_two_to_one_is_not_taken_for_an_acquire)
{
    for (uint32_t value = 1; value <= 3; value += 2) {
        const uint32_t future[] = { LOCK_TO_X0, SET_W1(value), STORE_W1, UNLOCK };
        assert_int_equal(has_holder(with_calls(nothing, future, 0, nothing)), value == 1);
    }
}

/* A waiter, and a thread that unlocks beyond `count` frames of one function. */
static struct fake_target *with_recursion(size_t count, size_t call_sites)
{
    static const uint32_t code[][16] = {
        { ENTER, CALL_BACK, UNLOCK, LEAVE },
        { ENTER, CALL_BACK, 0x14000002 /* b, past the next */, CALL_BACK, LEAVE },
    };
    enum { IN_RECURSION = IN_UNLOCKS + 0x40 };
    struct fake_target *fake = program_of(code, sizeof code, program_symbols);

    add_waiter(fake, 0);

    struct thread_snapshot *deep = add_writer(fake, IN_RECURSION);
    for (size_t i = 1; i <= count; i++)
        write_stack(fake, deep, 2 * i - 1,
                    i < count ? IN_RECURSION + 8 * (i % call_sites) : IN_UNLOCKS);
    return fake;
}

TEST(frames_are_walked_up_to_a_limit_which_plain_recursion_does_not_use_up)
{
    CLEANUP(report_deinit) struct report report;
    const struct report_wait *wait = inspect(with_recursion(95, 2), &report);

    assert_int_equal(wait->holders.count, 0);
    assert_contains(wait->holder_note, "could not be followed");
    assert_true(has_holder(with_recursion(94, 2)));
    assert_true(has_holder(with_recursion(120, 1)));
}

/* The candidates, if `threads` have the lock's address in that word of their stacks. */
static size_t count_candidates(size_t threads, size_t word)
{
    struct fake_target *fake = program();
    CLEANUP(report_deinit) struct report report;

    write_stack(fake, add_waiter(fake, 0), 0, LOCK);
    for (size_t i = 0; i < threads; i++) {
        struct thread_snapshot *thread = add_writer(fake, 0);
        thread->registers.value[ARM_SP] -= FAKE_PAGE / 4;
        write_stack(fake, thread, word, LOCK);
    }
    return inspect(fake, &report)->candidates.count;
}

TEST(a_few_threads_with_the_address_at_hand_are_candidates)
{
    assert_int_equal(count_candidates(8, 255), 8);
    assert_int_equal(count_candidates(9, 255), 0);
    assert_int_equal(count_candidates(1, 256), 0);
}

static void free_the_lock(struct fake_target *fake)
{
    fake_write(fake, LOCK, 0, 4);
}

TEST(a_finding_is_dropped_if_its_lock_comes_free_during_the_analysis)
{
    for (int freed = 0; freed <= 1; freed++) {
        struct fake_target *fake = waiter_and_holder();
        CLEANUP(report_deinit) struct report report;
        fake->before_recheck = freed ? free_the_lock : NULL;
        inspect(fake, &report);
        assert_int_equal(report.findings.count + report.leads.count, !freed);
    }
}

/* Does what dlclose and dlopen can: other code comes to the same address, and it does not unlock.
 */
static void replace_program(struct fake_target *fake)
{
    static const uint32_t code[] = { ENTER, CALL_BACK, LEAVE };
    struct mapping_list *mappings = &fake->process.mappings;

    fake_add_module(fake, "/lib/other.so", PROGRAM, code, sizeof code,
                    (const struct fake_symbol[]){ { "returns", FAKE_CODE, sizeof code }, { 0 } });
    mappings->items[3] = mappings->items[--mappings->count];
    mappings->items[2] = mappings->items[--mappings->count];
    fake->process.mappings_reading++;
}

TEST(code_that_was_unloaded_accuses_nobody)
{
    struct fake_target *fake = waiter_and_holder();
    struct inspector *inspector =
        inspector_create_with(&(struct inspect_options){ 0 }, &fake->capture);

    inspector_add_target(inspector, FAKE_PID);
    for (size_t look = 0; look < 2; look++) {
        CLEANUP(report_deinit) struct report report = { 0 };
        assert_null(inspector_inspect(inspector, &report));
        assert_int_equal(report.processes.items[0].threads.items[0].wait->holders.count, !look);
        if (!look)
            replace_program(fake);
    }
    inspector_destroy(inspector);
}

TEST(only_a_pipe_or_a_socket_is_said_to_lack_room)
{
    struct fake_target *fake = program();
    CLEANUP(report_deinit) struct report report;

    add_writer(fake, 0);
    assert_string_equal(inspect(fake, &report)->description, "its write to descriptor 2");
}

RUN_TESTS(cmocka_unit_test(an_unlock_is_found_in_deep_calls),
          cmocka_unit_test(a_thread_that_has_yet_to_lock_is_no_holder_however_deep_it_does_so),
          cmocka_unit_test(a_release_that_is_in_doubt_needs_an_acquire_in_the_past),
          cmocka_unit_test(a_write_from_two_to_one_is_not_taken_for_an_acquire),
          cmocka_unit_test(frames_are_walked_up_to_a_limit_which_plain_recursion_does_not_use_up),
          cmocka_unit_test(a_few_threads_with_the_address_at_hand_are_candidates),
          cmocka_unit_test(only_a_pipe_or_a_socket_is_said_to_lack_room),
          cmocka_unit_test(a_release_names_a_holder_unless_its_frame_is_guessed),
          cmocka_unit_test(a_second_release_blames_the_waiter_unless_its_frame_is_guessed),
          cmocka_unit_test(a_search_that_runs_out_of_time_names_no_holder),
          cmocka_unit_test(a_handler_waits_for_the_libc_function_that_it_interrupted),
          cmocka_unit_test(a_lone_waiter_holds_the_lock_only_if_there_was_never_another_thread),
          cmocka_unit_test(a_finding_is_dropped_if_its_lock_comes_free_during_the_analysis),
          cmocka_unit_test(code_that_was_unloaded_accuses_nobody))
