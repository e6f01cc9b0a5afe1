/* What capture does where the host refuses a call, or never answers. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "inspector/capture/host/live_host.h"
#include "inspector/capture/live/live.h"
#include "tests/unit/unit.h"

/* Runs `body` in a child process, and gives what it returned or exited with. */
static int status_of(int (*body)(const char *), const char *argument)
{
    int status;

    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(body(argument));
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static int read_file(const char *path)
{
    char text[8];

    return procfs_read(AT_FDCWD, text, sizeof text, "%s", path);
}

TEST(a_read_that_never_returns_ends_with_status_2)
{
    char folder[] = "/tmp/hangtrace-test-XXXXXX", fifo[64];

    snprintf(fifo, sizeof fifo, "%s/fifo", mkdtemp(folder));
    assert_int_equal(mkfifo(fifo, 0600), 0);
    int status = status_of(read_file, fifo);
    unlink(fifo);
    rmdir(folder);
    assert_int_equal(status, 2);
}

static bool refuse_kcmp(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_kcmp, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){ COUNT_OF(filter), filter }) == 0;
}

static pid_t fork_sleeper(void)
{
    pid_t child = fork();

    if (child == 0)
        for (prctl(PR_SET_PDEATHSIG, SIGKILL);;)
            pause();
    return child;
}

/* Two children of one parent can have the very same counters. Returns how many seemed to share. */
static int count_false_sharers(__attribute__((unused)) const char *argument)
{
    enum { PAIRS = 20 };
    int count = !refuse_kcmp();

    for (int i = 0; i < PAIRS; i++) {
        pid_t children[] = { fork_sleeper(), fork_sleeper() };
        count += share_memory(children[0], children[1]) + share_memory(getpid(), children[0]);
        for (size_t j = 0; j < COUNT_OF(children); j++) {
            kill(children[j], SIGKILL);
            waitpid(children[j], NULL, 0);
        }
    }
    return count;
}

TEST(without_kcmp_a_fork_is_not_taken_for_a_vfork)
{
    assert_int_equal(status_of(count_false_sharers, NULL), 0);
}

TEST(a_search_that_was_cut_short_is_not_complete_and_says_why)
{
    static struct live_process process;
    struct host *host = live_host_create();
    struct live_host *live = (struct live_host *)host;

    process.snapshot.notes_arena = &process.arena;
    live->open_files.expires = INT64_MAX;
    live->scan_cut_short = true;
    const struct openers *openers = host->openers(
        host, &(struct descriptor){ .process = &process.snapshot, .path = "pipe:[1]", .inode = 1 });
    assert_false(openers->complete || openers->certain);
    assert_contains(openers->cut_short, "too many open descriptors");
    assert_int_equal(process.snapshot.notes.count, 1);
    arena_deinit(&process.arena);
    live_host_destroy(host);
}

TEST(a_fresh_read_sees_what_a_heap_has_grown_into_and_touches_no_other_page)
{
    static struct live_memory memory;
    size_t page = getpagesize();
    char *reserved = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), byte = 0;
    uintptr_t start = (uintptr_t)reserved;
    struct mapping before = { .start = start, .end = start + 2 * page, .path = "" };
    struct mapping_list mappings = { .items = &before, .count = 1 };

    live_memory_init(&memory, &mappings);
    assert_true(live_memory_open(&memory, getpid()));
    assert_int_equal(mprotect(reserved, page, PROT_READ | PROT_WRITE), 0);
    *reserved = 7;
    assert_true(live_memory_read_fresh(&memory, start, &byte, 1));
    assert_int_equal(byte, 7);
    assert_false(live_memory_read_fresh(&memory, start + page, &byte, 1));
    live_memory_deinit(&memory);
    munmap(reserved, 2 * page);
}

RUN_TESTS(cmocka_unit_test(a_fresh_read_sees_what_a_heap_has_grown_into_and_touches_no_other_page),
          cmocka_unit_test(a_search_that_was_cut_short_is_not_complete_and_says_why),
          cmocka_unit_test(a_read_that_never_returns_ends_with_status_2),
          cmocka_unit_test(without_kcmp_a_fork_is_not_taken_for_a_vfork))
