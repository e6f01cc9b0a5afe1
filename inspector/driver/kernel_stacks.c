#include "inspector/driver/kernel_stacks.h"

static bool reads_pipe(struct host *host, const struct thread *thread)
{
    const struct system_call *call = &thread->snapshot->call;
    const struct descriptor *descriptor =
        host && call->kind == CALL_READ && thread->snapshot->state == 'S' &&
                !thread->snapshot->in_fuse_request
            ? host->descriptor(host, thread->process->snapshot, (int)call->args[0])
            : NULL;

    return descriptor && descriptor->type == DESCRIPTOR_PIPE;
}

/* Whether the call decides where the kernel sleeps. Other descriptors bring a driver's code. */
static bool has_common_kernel_stack(const struct thread_snapshot *thread, bool on_pipe)
{
    enum call_kind call = thread->call.kind;

    return thread->state == 'S' && !thread->frozen &&
           (on_pipe || call == CALL_FUTEX || call == CALL_SLEEP || call == CALL_CLOCK_SLEEP ||
            call == CALL_PAUSE || call == CALL_SIGNAL_WAIT ||
            (call >= CALL_POLL && call <= CALL_EPOLL2));
}

/* One costs as much to read as all else about a thread, so threads share it where they can. */
static bool read_kernel_stack(struct capture *capture, struct thread *thread, struct arena *arena,
                              struct map *known)
{
    struct thread_snapshot *snapshot = thread->snapshot;
    const struct system_call *call = &snapshot->call;
    uint64_t key = hash_word(hash_word(thread->stack->hash, call->number),
                             call->kind == CALL_FUTEX  ? call->args[1]
                             : call->kind == CALL_READ ? call->args[0]
                                                       : 0);
    bool common = has_common_kernel_stack(snapshot, reads_pipe(capture->host, thread));
    const struct thread *twin = common ? map_get(known, key) : NULL;

    if (twin) {
        thread->kernel_frames = twin->kernel_frames;
        return true;
    }
    if (snapshot->running || snapshot->state == 'Z')
        return true;

    bool allowed =
        capture->kernel_stack(thread->process->snapshot, snapshot, arena, &thread->kernel_frames);
    if (common && thread->kernel_frames.count)
        map_put(&thread->process->scene->arena, known, key, thread);
    return allowed;
}

bool read_kernel_stacks(struct capture *capture, struct scene *scene, struct arena *arena)
{
    bool allowed = true;

    list_each(process, &scene->processes) {
        struct map known = { 0 };
        list_each(thread, &(*process)->threads) {
            (*thread)->kernel_frames = (struct string_list){ 0 };
            if (allowed && capture->kernel_stack)
                allowed = read_kernel_stack(capture, *thread, arena, &known);
        }
    }
    return allowed;
}
