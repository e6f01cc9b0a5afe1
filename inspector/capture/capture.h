/* A source of snapshots: the live system, a core file or a fake. The driver sees only this. */
#pragma once

#include "base/error.h"
#include "inspector/capture/host.h"
#include "inspector/capture/snapshot.h"
#include "inspector/capture/stop_policy.h"

struct look_request {
    enum stop_policy stop;
    const struct pid_list *stop_only;    /* null for no limit */
    bool thorough;                       /* stop the crowds too */
    const struct pid_list *thorough_for; /* or only these threads; may be null */
    bool keep_zombie;                    /* otherwise a process that has exited is an error */
    bool first;                          /* of an inspection: anything may have changed */
};

static inline bool is_thorough_for(const struct look_request *request, pid_t tid)
{
    return request->thorough || (request->thorough_for && pid_list_has(request->thorough_for, tid));
}

struct capture {
    /* `id` is a pid or any thread's id. Only the pid of the result is known before a look. */
    struct error *(*open)(struct capture *capture, pid_t id, struct process_snapshot **ret);
    void (*close)(struct process_snapshot *process);
    /* Brings the snapshot up to date. Threads that have ended are freed. */
    struct error *(*look)(struct process_snapshot *process, const struct look_request *request);
    void (*destroy)(struct capture *capture);

    /* The rest is null for a source that never changes, which gets one look. */

    /* Before each round of looks: makes `host` forget what it has read. */
    void (*begin_round)(struct capture *capture);
    /* Whether the thread has run since its snapshot, apart from what our stop made it do. */
    bool (*has_moved)(struct process_snapshot *process, struct thread_snapshot *thread);
    /* Reads memory as it is now, and not as it was. */
    bool (*read_afresh)(struct process_snapshot *process, uint64_t address, void *buffer,
                        size_t size);
    /* Appends the thread's kernel stack, innermost first. False if we may not read it. */
    bool (*kernel_stack)(struct process_snapshot *process, struct thread_snapshot *thread,
                         struct arena *arena, struct string_list *ret);
    struct host *host;
};

struct capture *live_capture_create(void);
