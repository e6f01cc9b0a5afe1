#include "inspector/report/series.h"

enum { MOST_NAMED = 12 };

void series_deinit(struct series *series)
{
    arena_deinit(&series->arena);
}

void series_add(struct series *series, const struct report *report)
{
    struct series next = { .looks = series->looks + 1 };

    list_each(process, &report->processes)
        list_each(thread, &process->threads)
            if (!thread->moved && (!series->looks || map_get(&series->unmoved, thread->tid)))
                map_put(&next.arena, &next.unmoved, thread->tid, "");
    series_deinit(series);
    *series = next;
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
            names = arena_printf(arena, "%s%s%s (%d)", names, names[0] ? ", " : "",
                                 thread->name ? thread->name : "thread", thread->tid);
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
    list_add(&last->arena, &last->notes,
             arena_printf(&last->arena, "%zu of %zu threads never moved in %d looks over %.1f s",
                          series->unmoved.count, threads, series->looks, seconds));
    list_each(process, &last->processes) {
        const char *note = mark_process(series, &last->arena, process);
        if (note)
            list_add(&last->arena, &last->notes, note);
    }
}
