#include "inspector/explain/halted.h"

static pid_t tracer_of(const struct thread *party)
{
    struct host *host = party->process->scene->host;

    return host && party->tid ? host->suspension(party->process->snapshot, party->tid).tracer : 0;
}

const char *describe_halt(const struct thread *party, struct arena *arena)
{
    const struct thread_snapshot *snapshot = party->snapshot;

    if (snapshot->frozen)
        return "is frozen";
    if (!thread_is_suspended(snapshot) && !snapshot->exiting)
        return NULL;

    pid_t tracer = tracer_of(party);
    if (snapshot->state == 'Z')
        return tracer ? arena_printf(arena,
                                     "is a zombie that its tracer, process %d, has not "
                                     "waited for",
                                     tracer)
                      : "is a zombie";
    if (snapshot->exiting)
        return party->wait.resource
                   ? arena_printf(arena, "waits for %s", party->wait.resource->description)
                   : "is stuck in its exit";
    return tracer ? arena_printf(arena, "is stopped by its tracer, process %d", tracer)
                  : "is stopped";
}

static const char *count_others(size_t count, struct arena *arena)
{
    if (!count)
        return "";
    return arena_printf(arena, "; %zu more %s stuck too", count, count == 1 ? "is" : "are");
}

const char *summarise_halted(const struct suspicion *finding, party_namer *who, struct arena *arena)
{
    const struct thread *culprit = finding->culprits.items[0];
    const char *halt = describe_halt(culprit, arena);

    if (!halt || (culprit->wait.resource && culprit->wait.resource->kernel))
        return arena_printf(
            arena, "%s waits for %s%s", who(culprit, arena), culprit->wait.resource->description,
            count_others(finding->culprits.count - 1 + finding->victims.count, arena));
    if (!finding->victims.count)
        return arena_printf(arena, "%s %s", who(culprit, arena), halt);

    const struct thread *waiter = finding->victims.items[0];
    return arena_printf(arena, "%s %s, and %s waits for %s%s", who(culprit, arena), halt,
                        who(waiter, arena), waiter->wait.resource->description,
                        count_others(finding->victims.count - 1, arena));
}

const char *hint_for_halted(const struct suspicion *finding)
{
    const struct thread *culprit = finding->culprits.items[0];
    const struct kernel_wait *wait = culprit->wait.resource ? culprit->wait.resource->kernel : NULL;

    if (culprit->snapshot->frozen)
        return "thaw its cgroup, as with docker unpause or systemctl thaw";
    if (!wait)
        return NULL;
    if (wait->cause == KERNEL_FROZEN_FILE_SYSTEM)
        return "a backup or snapshot freezes a file system; fsfreeze --unfreeze thaws it";
    if (wait->is_fuse)
        return "see what the daemon waits for; writing to its abort file in "
               "/sys/fs/fuse/connections makes all its requests fail";
    return "a busy disk looks the same for a while; dmesg shows a device or server that has failed";
}

const char *summarise_peer(const struct suspicion *lead, const char *hang, party_namer *who,
                           struct arena *arena)
{
    const struct thread *waiter = lead->victims.items[0];

    return arena_printf(arena, "%s waits for %s, and the other end is %s: %s", who(waiter, arena),
                        waiter->wait.resource->description,
                        lead->peer_hang->kind == VERDICT_DEADLOCK ? "deadlocked" : "stuck", hang);
}
