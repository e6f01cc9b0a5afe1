#include "inspector/watchdog/unseen_work.h"

#include <sys/param.h>
#include <unistd.h>

#include "inspector/capture/cpus.h"
#include "inspector/capture/proc/uncounted_io.h"

struct survey {
    const struct tree_poll *poll;
    int64_t since;
    struct arena arena;
    bool has_sockets; /* the next two have been read */
    struct map states;
    struct map resting_owners; /* the sockets of the processes that have not moved */
};

static size_t count_movers(const struct polled_process *process, int64_t since)
{
    size_t count = 0;

    list_each(thread, &process->threads)
        count += thread->still_since > since;
    return count;
}

static struct uncounted_io read_io(struct survey *survey, const struct polled_process *process)
{
    return read_uncounted_io(&survey->arena,
                             process->threads.items[process->threads.count - 1].tid);
}

static void read_sockets(struct survey *survey)
{
    survey->has_sockets = true;
    survey->states = read_socket_states(&survey->arena);
    list_each(process, &survey->poll->processes) {
        if (count_movers(process, survey->since))
            continue;
        struct uncounted_io io = read_io(survey, process);
        list_each(socket, &io.sockets)
            map_put(&survey->arena, &survey->resting_owners, socket->inode, process);
    }
}

/* Then a client would wake that thread, and that counts as work. */
static bool is_blocked_in_accept(const struct polled_process *process, int number)
{
    struct system_call call;

    list_each(thread, &process->threads) {
        arch_identify_call(arch_of_host(), thread->call.number, &call);
        if (!thread->call.running && call.kind == CALL_ACCEPT &&
            (int)thread->call.args[0] == number)
            return true;
    }
    return false;
}

/* The kernel keeps no count or time for a Unix socket, so this goes by who has the other end. */
static bool has_silent_peer(const struct survey *survey, const struct polled_process *process,
                            const struct uncounted_io *io, uint64_t peer)
{
    if (!peer)
        return false;
    /* An event loop keeps such a pair, for others to wake it with. */
    list_each(own, &io->sockets)
        if (own->inode == peer)
            return count_movers(process, survey->since) == 1;
    return map_get(&survey->resting_owners, peer);
}

/* The last time that the socket may have carried data, or 0. */
static int64_t last_use(const struct survey *survey, const struct polled_process *process,
                        const struct uncounted_io *io, const struct open_socket *socket)
{
    const struct socket_state *state = map_get(&survey->states, socket->inode);
    int64_t now = survey->poll->time;

    if (!state || state->has_unread)
        return now;
    if (state->listens)
        return is_blocked_in_accept(process, socket->number) ? 0 : now;
    if (!state->is_unix)
        return now - state->silent_for;
    /* systemd and Node.js give a child sockets as its standard streams, which it reads and writes.
     */
    return socket->number <= STDERR_FILENO || has_silent_peer(survey, process, io, state->peer)
               ? 0
               : now;
}

static int64_t last_exchange(struct survey *survey, const struct polled_process *process)
{
    struct uncounted_io io = read_io(survey, process);
    int64_t last = 0;

    if (io.other)
        return survey->poll->time;
    if (io.sockets.count && !survey->has_sockets)
        read_sockets(survey);
    list_each(socket, &io.sockets)
        last = MAX(last, last_use(survey, process, &io, socket));
    return last;
}

static bool has_ticked(const struct polled_process *process, int64_t since)
{
    list_each(thread, &process->threads)
        if (thread->still_since > MAX(since, thread->worked_at))
            return true;
    return false;
}

void credit_unseen_work(struct tree_poll *poll, int64_t since)
{
    struct survey survey = { .poll = poll, .since = since };

    list_each(process, &poll->processes) {
        int64_t last = has_ticked(process, since) ? last_exchange(&survey, process) : 0;
        list_each(thread, &process->threads)
            thread->worked_at = MAX(thread->worked_at, MIN(thread->still_since, last));
    }
    arena_deinit(&survey.arena);
}
