/* The timers of every P: which waits they will end, and whether they can start anything else. */
#include "base/strings.h"
#include "inspector/runtimes/go/records/types.h"
#include "inspector/runtimes/go/waits/future.h"
#include "inspector/runtimes/go/waits/look.h"
#include "unwind/go/go_code.h"

enum { MOST_TIMERS = 1 << 20, STEPS_PER_LOOK = 200 * 1000 };

struct timer_layout {
    int heap, status, state, function, argument;
    int entry_size;
};

static const char *closure_name(const struct go_look *look, uint64_t closure)
{
    struct go_function function;

    return go_function_at(look->process->space, go_read_word(look, closure, 0), &function)
               ? function.name
               : NULL;
}

/* A stopped timer stays in its heap until the P comes to it. */
static bool is_stopped(const struct go_look *look, const struct timer_layout *layout,
                       uint64_t timer)
{
    enum { DELETED = 3, REMOVED = 5, ZOMBIE = 4 };
    uint32_t status = (uint32_t)go_read_word(look, timer, layout->status);

    return (status >= DELETED && status <= REMOVED) ||
           go_read_word(look, timer, layout->state) & ZOMBIE;
}

static void add_target(struct go_look *look, uint64_t object)
{
    if (object)
        map_put(look->arena, &look->timer_targets, object, look);
}

/* What the function given to time.AfterFunc would unlock or wake. */
static void add_function_targets(struct go_look *look, uint64_t closure, struct step_budget *budget)
{
    struct thread_view view = { .process = look->process, .memory = look->process->memory };
    struct go_walker walker = { .program = look->program, .view = &view, .budget = budget };
    struct go_balances locks = go_walk_closure(&walker, closure).locks;

    for (unsigned i = 0; i < locks.count; i++)
        if (locks.items[i].released)
            add_target(look, locks.items[i].lock);
    list_each(wake, &walker.wakes)
        add_target(look, wake->object);
}

static void read_timer(struct go_look *look, const struct timer_layout *layout, uint64_t timer,
                       struct step_budget *budget)
{
    /* In a cancelCtx: the parent, a Mutex, and the type of the interface that has the channel. */
    enum { DONE_CHANNEL = 32 };
    const char *function = closure_name(look, go_read_word(look, timer, layout->function));
    uint64_t argument = go_read_word(look, timer, layout->argument + 8);

    if (string_is(function, "time.sendTime")) {
        add_target(look, argument);
        return;
    }
    bool runs_closure = string_is(function, "time.goFunc");
    if (runs_closure)
        function = closure_name(look, argument);
    /* The first only panics, when the test's time is up. */
    if (string_matches(function, "testing.(*M).startAlarm.func1 runtime.(*scavengerState).*"))
        return;
    look->timers_may_wake = true;
    if (string_starts_with(function, "context.WithDeadline"))
        add_target(look, go_read_word(look, go_read_word(look, argument, 8), DONE_CHANNEL));
    else if (runs_closure && budget->left > 0)
        add_function_targets(look, argument, budget);
}

void go_read_timers(struct go_look *look)
{
    struct go_program *program = look->program;
    struct timer_layout layout = {
        .heap = go_field_offset(program, "runtime.p", "timers.heap"),
        .status = go_field_offset(program, "runtime.timer", "status"),
        .state = go_field_offset(program, "runtime.timer", "state"),
        .function = go_field_offset(program, "runtime.timer", "f"),
        .argument = go_field_offset(program, "runtime.timer", "arg"),
        .entry_size = 16,
    };
    struct step_budget budget = { STEPS_PER_LOOK };
    uint64_t left = MOST_TIMERS;

    /* Before Go 1.23, the heap was a plain slice of pointers. */
    if (layout.heap < 0) {
        layout.heap = layout.status >= 0 ? go_field_offset(program, "runtime.p", "timers") : -1;
        layout.entry_size = 8;
    }
    if (layout.heap < 0 || layout.function < 0 || layout.argument < 0)
        return;
    list_each(processor, &program->processors) {
        uint64_t slice[2];
        if (!memory_read(&look->process->memory, *processor + layout.heap, slice, sizeof slice) ||
            slice[1] > left)
            return;
        left -= slice[1];
        for (uint64_t i = 0; i < slice[1]; i++) {
            uint64_t timer = go_read_word(look, slice[0] + i * layout.entry_size, 0);
            if (!is_stopped(look, &layout, timer))
                read_timer(look, &layout, timer, &budget);
        }
    }
    look->timers_known = program->processors.count;
}
