#include "inspector/holders/wakers/questions.h"

enum { MOST_REMEMBERED = 4096 };

static const uint32_t future_has_waiter = 0x80000000;

/* Answers hold while the same objects are awaited, and the thread in question has not moved. */
struct wake_memo {
    struct arena arena;
    uint64_t awaited_digest;
    struct map answers;
};

static void forget_memo(void *object)
{
    struct process *process = object;

    arena_deinit(&process->wake_memo->arena);
    process->wake_memo = NULL;
}

void open_memo(struct process_search *search, uint64_t awaited_digest)
{
    struct process *process = search->walks.process;

    /* It lasts as long as what is known of callees. */
    if (!process->wake_memo) {
        process->wake_memo = arena_new(&process->callees_arena, struct wake_memo);
        arena_defer(&process->callees_arena, forget_memo, process);
    }

    struct wake_memo *memo = process->wake_memo;
    if (memo->awaited_digest != awaited_digest || memo->answers.count > MOST_REMEMBERED) {
        arena_deinit(&memo->arena);
        *memo = (struct wake_memo){ .awaited_digest = awaited_digest };
    }
    search->walks.arena = &memo->arena;
}

bool is_parked(const struct thread *thread)
{
    return thread->wait.resource && !thread->wait.timed && !thread->snapshot->running &&
           thread->progress.activity == ACTIVITY_STILL;
}

struct answer ask(struct process_search *search, enum question question,
                  const struct thread *thread, const struct worker_loop *loop, size_t frame)
{
    struct wake_search *walks = &search->walks;
    struct map *answers = &walks->process->wake_memo->answers;
    uint64_t key = hash_word(hash_word(question, thread->tid), loop ? loop->stack->hash : 0);

    key = hash_word(key, thread_has_registers(thread->snapshot, walks->process->arch));
    key = hash_word(key, is_parked(thread) ? thread->reading + 1 : 0);
    const struct answer *known = map_get(answers, key);
    struct answer answer = { 0 };
    if (known)
        return *known;
    if (!search_may_go_on(walks)) {
        search->cut_short = true;
        return answer;
    }
    if (question == ASK_PENDING)
        answer.pending = find_pending_wakes(walks, thread);
    else if (question == ASK_ROOM)
        answer.waits_for_room = waits_for_room(walks, thread);
    else if (loop)
        answer.run = run_same_loop(walks, thread, frame, loop);
    else
        answer.run = find_own_queue(walks, thread);
    map_put(walks->arena, answers, key, arena_copy(walks->arena, &answer, sizeof answer));
    return answer;
}

bool is_among_first(struct process_search *search, enum question question, uint64_t key,
                    size_t most)
{
    size_t *count = map_get(&search->walks_by_stack, hash_word(question, key));

    if (!count) {
        count = arena_new(search->arena, size_t);
        map_put(search->arena, &search->walks_by_stack, hash_word(question, key), count);
    }
    return ++*count <= most;
}

uint64_t stack_and_wait(const struct thread *thread)
{
    return hash_word(thread->stack->hash, (uintptr_t)thread->wait.resource);
}

bool awaits_future(const struct thread *thread)
{
    return thread->wait.resource->kind == WAIT_FUTEX &&
           (uint32_t)thread->snapshot->call.args[2] == future_has_waiter;
}
