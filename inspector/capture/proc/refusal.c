#include "inspector/capture/proc/refusal.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/strings.h"
#include "inspector/capture/proc/procfs.h"
#include "inspector/capture/proc/selection.h"

static uint64_t hex_field(const char *status, const char *name)
{
    const char *value = status ? procfs_field(status, name) : NULL;

    return value ? strtoull(value, NULL, 16) : 0;
}

static void gather_our_facts(struct arena *arena, const char *status, struct refusal_facts *facts)
{
    const uint64_t ptrace_bit = UINT64_C(1) << CAP_SYS_PTRACE;
    const char *yama = procfs_read_all(arena, NULL, "/proc/sys/kernel/yama/ptrace_scope");
    const char *uid_map = procfs_read_all(arena, NULL, "/proc/self/uid_map");

    facts->root = geteuid() == 0;
    facts->capable = hex_field(status, "CapEff") & ptrace_bit;
    facts->capability_withheld = !(hex_field(status, "CapBnd") & ptrace_bit);
    facts->other_user_namespace = uid_map && !string_contains(uid_map, "4294967295");
    facts->seccomp = hex_field(status, "Seccomp");
    facts->processes_hidden = access("/proc/1/stat", R_OK) != 0;
    facts->yama_level = yama ? (int)strtol(yama, NULL, 10) : 0;
}

static void gather_identity(const struct task_status *status, struct refusal_facts *facts)
{
    facts->user = getuid();
    facts->same_user = facts->same_group = true;
    for (size_t i = 0; i < COUNT_OF(status->uids); i++) {
        if (status->uids[i] != getuid()) {
            facts->same_user = false;
            facts->user = status->uids[i];
        }
        facts->same_group &= status->gids[i] == getgid();
    }
}

static void gather_target_facts(struct arena *arena, pid_t tid, const char *our_status,
                                struct refusal_facts *facts)
{
    CLEANUP(close_descriptor) int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const char *memory = arena_printf(arena, "%d/mem", tid);
    CLEANUP(close_descriptor) int opened = openat(proc, memory, O_RDONLY | O_CLOEXEC);
    struct task_status status;
    struct task_stat task, tracer;
    struct stat file;

    facts->target_visible = procfs_read_status(tid, &status) && procfs_read_stat(proc, tid, &task);
    if (!facts->target_visible)
        return;
    gather_identity(&status, facts);
    facts->kernel_thread = task.kernel_thread;
    facts->exiting = task.exiting;
    /* The kernel gives the files of a process that is not dumpable to root. */
    facts->dumpable = fstatat(proc, memory, &file, 0) != 0 || file.st_uid == status.uids[1];
    facts->has_more_capabilities =
        hex_field(procfs_read_all(arena, NULL, "/proc/%d/status", tid), "CapPrm") &
        ~hex_field(our_status, "CapPrm");
    facts->descendant = process_descends_from(status.pid, getpid());
    facts->memory_readable = opened >= 0;
    facts->tracer = status.tracer;
    if (status.tracer && procfs_read_stat(proc, status.tracer, &tracer))
        facts->tracer_name = arena_strdup(arena, tracer.name);
}

static const char *capability_fix(const struct refusal_facts *facts)
{
    if (facts->capability_withheld)
        return "this container withholds CAP_SYS_PTRACE: start it with --cap-add=SYS_PTRACE, or "
               "run hangtrace on the host";
    return facts->root ? "give hangtrace CAP_SYS_PTRACE" : "run hangtrace with sudo";
}

/* The checks that CAP_SYS_PTRACE overrides, in the kernel's order. Null if they all pass. */
static const char *describe_missing_privilege(struct arena *arena,
                                              const struct refusal_facts *facts)
{
    const char *fix = capability_fix(facts);

    if (!facts->same_user && facts->user == 0)
        return arena_printf(arena, "it runs as root; %s", fix);
    if (!facts->same_user)
        return arena_printf(arena, "it belongs to another user (uid %u); become that user, or %s",
                            facts->user, fix);
    if (!facts->same_group)
        return arena_printf(arena, "it runs under another group; %s", fix);
    if (!facts->dumpable)
        return arena_printf(arena,
                            "it is not dumpable (it changed its user, or called "
                            "prctl(PR_SET_DUMPABLE, 0)); %s",
                            fix);
    if (facts->has_more_capabilities)
        return arena_printf(arena, "it has capabilities that hangtrace lacks; %s", fix);
    if (facts->yama_level == 1 && !facts->descendant)
        return arena_printf(arena,
                            "Yama's kernel.yama.ptrace_scope is 1, which lets a process "
                            "inspect only its descendants; start the program under "
                            "'hangtrace run', or %s",
                            fix);
    if (facts->yama_level == 2)
        return arena_printf(arena,
                            "Yama's kernel.yama.ptrace_scope is 2, which reserves ptrace "
                            "for CAP_SYS_PTRACE; %s",
                            fix);
    return NULL;
}

/* Whatever keeps even a privileged user out. */
static const char *describe_policy(struct arena *arena, const struct refusal_facts *facts)
{
    if (facts->memory_readable && facts->tracer)
        return arena_printf(arena, "it is already traced by %s (%d); detach that first",
                            facts->tracer_name ? facts->tracer_name : "another process",
                            facts->tracer);
    if (facts->memory_readable && facts->seccomp)
        return "a seccomp filter forbids ptrace; allow that call (in a container, "
               "--cap-add=SYS_PTRACE does)";
    if (!facts->memory_readable && facts->capable && !facts->same_user && !facts->root)
        return "another user's files in /proc also need CAP_DAC_READ_SEARCH; add it, or run "
               "hangtrace with sudo";
    if (!facts->memory_readable && facts->other_user_namespace)
        return "it is outside this user namespace; run hangtrace on the host";
    if (facts->error_number != EPERM && facts->error_number != EACCES)
        return strerror(facts->error_number);
    return "a security module (AppArmor, SELinux, Landlock) probably forbids it; see the kernel's "
           "audit log";
}

const char *refusal_describe(struct arena *arena, const struct refusal_facts *facts)
{
    if (!facts->target_visible)
        return facts->processes_hidden
                   ? "it has exited, or /proc hides other users' processes (hidepid); run "
                     "hangtrace as its user, or with sudo"
                   : "it has exited";
    if (facts->kernel_thread)
        return "it is a kernel thread, with no user stack; root can read its /proc/PID/stack";
    if (facts->exiting)
        return "it is exiting";
    if (facts->yama_level >= 3)
        return "Yama's kernel.yama.ptrace_scope is 3, which forbids ptrace to everyone until the "
               "next boot; make it dump core and use 'hangtrace view'";

    bool overridden = facts->capable || facts->memory_readable;
    const char *missing = overridden ? NULL : describe_missing_privilege(arena, facts);
    return missing ? missing : describe_policy(arena, facts);
}

const char *explain_refusal(struct arena *arena, pid_t tid, int error_number)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct refusal_facts facts = { .error_number = error_number };
    const char *our_status = procfs_read_all(&scratch, NULL, "/proc/self/status");

    if (!our_status)
        return "/proc is not mounted, or belongs to another PID namespace; mount -t proc proc "
               "/proc";
    if (error_number == EMFILE || error_number == ENFILE || error_number == ENOMEM)
        return strerror(error_number);
    gather_our_facts(&scratch, our_status, &facts);
    gather_target_facts(&scratch, tid, our_status, &facts);
    return refusal_describe(arena, &facts);
}
