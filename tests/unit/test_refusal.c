#include "tests/unit/unit.h"

#include <errno.h>

#include "inspector/capture/proc/refusal.h"

/* An ordinary user's own process, changed by the given assignments to `facts`. */
#define assert_explained(part, ...)                                                                \
    do {                                                                                           \
        CLEANUP(arena_deinit) struct arena arena = { 0 };                                          \
        struct refusal_facts facts = own_process;                                                  \
        __VA_ARGS__;                                                                               \
        assert_contains(refusal_describe(&arena, &facts), part);                                   \
    } while (0)

static const struct refusal_facts own_process = {
    .error_number = EPERM,
    .target_visible = true,
    .same_user = true,
    .same_group = true,
    .user = 1000,
    .dumpable = true,
};

TEST(the_target_itself_can_be_the_cause)
{
    assert_explained("has exited", facts.target_visible = false);
    assert_explained("hidepid", facts.target_visible = false, facts.processes_hidden = true);
    assert_explained("kernel thread", facts.kernel_thread = true, facts.same_user = false);
    assert_explained("exiting", facts.exiting = true, facts.dumpable = false);
    assert_explained("not dumpable", facts.dumpable = false, facts.yama_level = 1);
    assert_explained("capabilities that hangtrace lacks", facts.has_more_capabilities = true);
}

TEST(the_fix_fits_who_we_are)
{
    assert_explained("(uid 1000); become that user, or run hangtrace with sudo",
                     facts.same_user = false);
    assert_explained("runs as root; run hangtrace with sudo", facts.same_user = false,
                     facts.user = 0);
    assert_explained("another group", facts.same_group = false);
    assert_explained("--cap-add=SYS_PTRACE", facts.same_user = false, facts.root = true,
                     facts.capability_withheld = true);
    assert_explained("CAP_DAC_READ_SEARCH", facts.same_user = false, facts.capable = true);
}

TEST(yama_is_blamed_only_when_it_applies)
{
    assert_explained("'hangtrace run'", facts.yama_level = 1);
    assert_explained("security module", facts.yama_level = 1, facts.descendant = true);
    assert_explained("ptrace_scope is 2", facts.yama_level = 2, facts.descendant = true);
    assert_explained("security module", facts.yama_level = 2, facts.capable = true);
    assert_explained("ptrace_scope is 3", facts.yama_level = 3, facts.capable = true);
}

TEST(a_tracer_or_a_filter_bars_only_the_call)
{
    assert_explained("traced by gdb (77)", facts.memory_readable = true, facts.tracer = 77,
                     facts.tracer_name = "gdb", facts.seccomp = true, facts.yama_level = 1);
    assert_explained("seccomp", facts.memory_readable = true, facts.seccomp = true);
    assert_explained("another user", facts.same_user = false, facts.seccomp = true,
                     facts.tracer = 77);
    assert_explained("user namespace", facts.capable = true, facts.other_user_namespace = true);
}

RUN_TESTS(cmocka_unit_test(the_target_itself_can_be_the_cause),
          cmocka_unit_test(the_fix_fits_who_we_are),
          cmocka_unit_test(yama_is_blamed_only_when_it_applies),
          cmocka_unit_test(a_tracer_or_a_filter_bars_only_the_call))
