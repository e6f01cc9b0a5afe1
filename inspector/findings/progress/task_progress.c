#include "inspector/findings/progress/task_progress.h"

#include "inspector/findings/progress/progress.h"
#include "inspector/model/tasks.h"

void judge_task_progress(struct thread *party, const struct look_time *when)
{
    const struct task *task = party->task;

    if (task->carrier) {
        party->progress = task->carrier->progress;
        /* The thread's readings are not the task's: once it parks, that must count as a move. */
        party->progress.reading = task->parked.reading;
    } else if (task->facts.runnable) {
        /* Its saved registers stay the same until it gets a thread, which would pass for a spin. */
        party->progress = (struct progress){ .activity = ACTIVITY_WORKING,
                                             .since = when->now,
                                             .seen = true,
                                             .reading = task->parked.reading,
                                             .moves = party->progress.moves + 1,
                                             .ran = true };
    } else {
        judge_progress(party, when);
    }
}
