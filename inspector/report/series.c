#include "inspector/report/series.h"

#include "base/strings.h"
#include "inspector/report/labels.h"

enum { MOST_NAMED = 12, MOST_MOVERS = 4, MOST_PLACES = 3 };

/* The first distinct places in which a thread was seen. */
struct trail {
    const char *places[MOST_PLACES];
    size_t count;
    bool has_more;
};

void series_deinit(struct series *series)
{
    arena_deinit(&series->arena);
}

/* A copy of `old`, which may be null, with the place of `stack` added. */
static struct trail *extend_trail(struct arena *arena, const struct trail *old,
                                  const struct report_stack *stack)
{
    const struct report_frame *frame = stack_telling_frame(stack);
    const char *place = frame ? frame_place(arena, frame) : NULL;
    struct trail *trail = arena_new(arena, struct trail);

    for (; old && trail->count < old->count; trail->count++) {
        trail->places[trail->count] = arena_strdup(arena, old->places[trail->count]);
        place = string_is(place, old->places[trail->count]) ? NULL : place;
    }
    trail->has_more = (old && old->has_more) || (place && trail->count == MOST_PLACES);
    if (place && trail->count < MOST_PLACES)
        trail->places[trail->count++] = place;
    return trail;
}

void series_add(struct series *series, const struct report *report)
{
    struct series next = { .looks = series->looks + 1 };

    list_each(process, &report->processes) {
        list_each(thread, &process->threads) {
            if (!thread->moved && (!series->looks || map_get(&series->unmoved, thread->tid)))
                map_put(&next.arena, &next.unmoved, thread->tid, "");
            map_put(&next.arena, &next.trails, thread->tid,
                    extend_trail(&next.arena, map_get(&series->trails, thread->tid),
                                 &process->stacks.items[thread->stack]));
        }
    }
    series_deinit(series);
    *series = next;
}

static const char *describe_mover(const struct trail *trail, const struct report_thread *thread,
                                  struct arena *arena)
{
    const char *text = arena_printf(arena, "%s moved", thread_label(arena, thread));

    for (size_t i = 0; i < trail->count; i++)
        text = arena_printf(arena, "%s%s %s", text,
                            i                   ? ", in"
                            : trail->count == 1 ? ", but was only seen in"
                                                : ", and was seen in",
                            trail->places[i]);
    return trail->has_more ? arena_printf(arena, "%s, and elsewhere", text) : text;
}

static void list_movers(const struct series *series, struct report *last)
{
    size_t movers = 0;

    list_each(process, &last->processes)
        list_each(thread, &process->threads)
            if (thread->moved && ++movers <= MOST_MOVERS)
                list_add(
                    &last->arena, &last->series,
                    describe_mover(map_get(&series->trails, thread->tid), thread, &last->arena));
    if (movers > MOST_MOVERS)
        list_add(&last->arena, &last->series,
                 arena_printf(&last->arena, "and %zu more moved", movers - MOST_MOVERS));
}

/* Returns the note for a process; or null if all its threads moved. */
static const char *mark_process(const struct series *series, struct arena *arena,
                                struct report_process *process)
{
    const char *names = "";
    size_t unmoved = 0;

    list_each(thread, &process->threads) {
        thread->moved = !map_get(&series->unmoved, thread->tid);
        if (!thread->moved && ++unmoved <= MOST_NAMED)
            names = arena_printf(arena, "%s%s%s", names, names[0] ? ", " : "",
                                 thread_label(arena, thread));
    }
    if (unmoved > MOST_NAMED)
        names = arena_printf(arena, "%s and %zu more", names, unmoved - MOST_NAMED);
    return unmoved ? arena_printf(arena, "never moved in %d: %s", process->pid, names) : NULL;
}

void series_conclude(const struct series *series, double seconds, struct report *last)
{
    size_t threads = 0;

    list_each(process, &last->processes)
        threads += process->threads.count;

    const char *count =
        arena_printf(&last->arena, "%zu of %zu threads never moved in %d looks over %.1f s",
                     series->unmoved.count, threads, series->looks, seconds);
    list_add(&last->arena, &last->series, arena_printf(&last->arena, "%s.", count));
    list_add(&last->arena, &last->notes, count); /* for programs that know only `notes` */
    list_each(process, &last->processes) {
        const char *note = mark_process(series, &last->arena, process);
        if (note)
            list_add(&last->arena, &last->notes, note);
    }
    list_movers(series, last);
}
