/* A made-up runtime with tasks and managed frames, from the model through to the formats. */
#include "tests/unit/unit.h"

#include <linux/futex.h>

#include "aarch64/arch.h"
#include "inspector/model/resource.h"
#include "inspector/model/tasks.h"
#include "inspector/report/profile.h"
#include "tests/unit/fake_target.h"
#include "tests/unit/render.h"
#include "ui/formats/json_reader.h"

enum { VM = 0x10000, LOCKS = VM + FAKE_PAGE, PAYER = 7, PAYEE = 8, VICTIM = 9 };

/* Each task has one lock, at lock_of(id), and waits for that of `awaits`. */
static struct toy_task {
    int64_t id, awaits;
    const char *function;
    pid_t tid;
    bool runnable, changed;
    bool awaits_queue; /* of the pool that PAYER and it are the workers of */
} toys[3];

static uint64_t lock_of(int64_t id)
{
    return LOCKS + 64 * id;
}

static const struct runtime toy_runtime;

static void list_tasks(struct process *process)
{
    for (const struct toy_task *toy = toys; toy < toys + COUNT_OF(toys); toy++)
        process_add_task(
            process, &toy_runtime,
            &(struct task_facts){
                .id = toy->id, .name = "toy", .tid = toy->tid, .runnable = toy->runnable });
}

static const struct toy_task *toy_of(const struct thread *party)
{
    const struct thread *task = party->task ? party : party->carried;

    return task ? &toys[task->task->facts.id - PAYER] : NULL;
}

static void managed_frames(const struct thread *party, struct arena *scratch,
                           struct managed_frames *ret)
{
    const struct toy_task *toy = toy_of(party);

    if (toy)
        list_add(scratch, ret,
                 (struct managed_frame){ .language = "python",
                                         .function = toy->function,
                                         .file = "toy.py",
                                         .line = 10 * (int)toy->id,
                                         .native = 1 });
}

static void wait_for_lock(struct thread *party, int64_t owner_id)
{
    struct scene *scene = party->process->scene;
    struct resource *lock = wait_for_object(party, WAIT_MUTEX, lock_of(owner_id), "mutex");
    struct thread *owner = scene_party(scene, FAKE_PID, 0, owner_id);

    if (!lock)
        return;
    /* A lock that is taken on a thread records the thread, and not the task. */
    struct holder holder =
        proven_holder(owner->task->carrier ? owner->task->carrier : owner, "took it");
    holder.frame = (struct frame_reference){ REFERS_TO_MANAGED, 0 };
    holder.site = (struct source_site){ .file = "toy.py", .line = 3 };
    resource_add_holder(lock, holder);
    list_add(
        &scene->arena, &owner->holds,
        (struct hold){ .address = lock->address, .name = "toy_lock", .taken_at = holder.site });
}

static void recognise_task(struct thread *task)
{
    if (toy_of(task)->awaits) {
        wait_for_lock(task, toy_of(task)->awaits);
        return;
    }
    struct scene *scene = task->process->scene;
    struct resource *channel = wait_for_object(task, WAIT_CHANNEL, LOCKS, "channel");
    if (toy_of(task)->awaits_queue) {
        struct thread_list workers = { 0 };
        list_add(&scene->arena, &workers, scene_party(scene, FAKE_PID, 0, PAYER));
        list_add(&scene->arena, &workers, task);
        resource_queue_behind(channel, &workers, (struct source_site){ 0 });
        return;
    }
    list_add(&scene->arena, &channel->analysis.wakers,
             inferred_holder(scene_party(scene, FAKE_PID, 0, PAYER), "would send to it"));
}

static bool recognise_futex(struct thread *thread, const struct futex_wait *futex)
{
    (void)futex;
    if (thread->carried)
        wait_for_lock(thread, toy_of(thread)->awaits);
    return thread->carried;
}

static const char *thread_name(const struct thread *thread, struct arena *arena)
{
    return arena_printf(arena, "Carrier-%d", thread->tid);
}

static bool is_unchanged(const struct thread *party, const struct memory *fresh)
{
    (void)fresh;
    return !party->task || !toy_of(party)->changed;
}

static const struct runtime toy_runtime = { .list_tasks = list_tasks,
                                            .recognise_task = recognise_task,
                                            .recognise_futex = recognise_futex,
                                            .managed_frames = managed_frames,
                                            .thread_name = thread_name,
                                            .is_unchanged = is_unchanged };

/* The linker puts this in the place of find_runtimes, so the product needs no hook for tests. */
void find_toy_runtime(struct process *process) __asm__("__wrap_find_runtimes");
void find_real_runtimes(struct process *process) __asm__("__real_find_runtimes");

void find_toy_runtime(struct process *process)
{
    find_real_runtimes(process);
    if (!process_runtime(process, &toy_runtime))
        list_add(&process->runtimes.arena, &process->runtimes.found,
                 (struct runtime_instance){ .runtime = &toy_runtime,
                                            .process = process,
                                            .module = space_module_at(process->space, VM) });
}

static int make_cycle(void **state)
{
    (void)state;
    toys[0] = (struct toy_task){ .id = PAYER, .awaits = PAYEE, .function = "deposit" };
    toys[1] = (struct toy_task){ .id = PAYEE, .awaits = PAYER, .function = "withdraw" };
    toys[2] = (struct toy_task){ .id = VICTIM, .awaits = PAYER, .function = "audit" };
    return 0;
}

static void inspect(struct report *ret)
{
    static const uint32_t code[] = { 0xd4000001 /* svc #0 */, 0xd65f03c0 /* ret */ };
    struct fake_target *fake = fake_target_create(&aarch64_arch);

    fake_add_module(fake, "/lib/libtoy.so", VM, code, sizeof code,
                    (const struct fake_symbol[]){ { "toy_park", FAKE_CODE, 8 }, { 0 } });
    fake_block(fake, fake_add_thread(fake, "vm", VM + FAKE_CODE + 4), "futex", LOCKS + 8,
               FUTEX_WAIT_PRIVATE, 0);
    fake_inspect(fake, 0, ret);
}

static const char *show(struct report *report, const struct format *format)
{
    return render(&report->arena, format, report, 1, false);
}

static void assert_cycle_of_tasks(const struct report *report)
{
    assert_int_equal(report->verdict, VERDICT_DEADLOCK);
    assert_int_equal(report->findings.count, 1);

    const struct report_finding *cycle = report->findings.items;
    assert_int_equal(cycle->confidence, CONFIDENCE_PROVEN);
    assert_int_equal(cycle->threads.count + cycle->blocked.count, 0);
    assert_int_equal(cycle->tasks.count, 2);
    assert_int_equal(cycle->tasks.items[0].id + cycle->tasks.items[1].id, PAYER + PAYEE);
    assert_int_equal(cycle->blocked_tasks.count, 1);
    assert_int_equal(cycle->blocked_tasks.items[0].id, VICTIM);
    assert_int_equal(report->processes.items[0].tasks.items[0].wait->holders.items[0].task, PAYEE);
}

/* What is read back from JSON gives the same JSON and the same text. */
static void assert_survives_saving(struct report *report)
{
    CLEANUP(report_set_deinit) struct report_set set = { 0 };
    const char *json = show(report, &json_format);

    assert_null(json_read_reports(&set, "saved", json, strlen(json)));
    assert_string_equal(show(set.reports.items, &json_format), json);
    assert_string_equal(show(set.reports.items, &text_format), show(report, &text_format));
}

TEST(a_cycle_of_parked_tasks_reaches_every_format)
{
    const struct format *formats[] = { &text_format, &json_format, &html_format, &folded_format };
    CLEANUP(report_deinit) struct report report;

    inspect(&report);
    assert_cycle_of_tasks(&report);
    assert_survives_saving(&report);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        assert_contains(show(&report, formats[i]), "withdraw");
    assert_contains(show(&report, &dot_format), "task 8");
    assert_contains(show(&report, &json_format), "\"blocked_tasks\"");

    const char *text = show(&report, &text_format);
    assert_contains(text, "held by toy (task 8)");
    /* The toy calls both of its locks toy_lock, so each gets its address. */
    assert_contains(text, arena_printf(&report.arena, "holds toy_lock@%#lx, taken at toy.py:3",
                                       lock_of(PAYER)));
    assert_contains(show(&report, &json_format), "its frame #0, withdraw, took it at toy.py:3");

    const struct report_process *process = report.processes.items;
    assert_string_equal(process->threads.items[0].runtime_name, "Carrier-1000");
    assert_int_equal(process->tasks.items[0].holds.count, 1);
    assert_int_equal(process->tasks.items[0].holds.items[0].taken_at->line, 3);
}

TEST(a_task_takes_the_place_of_the_thread_that_carries_it)
{
    CLEANUP(report_deinit) struct report report;

    toys[1].tid = FAKE_PID;
    inspect(&report);
    assert_cycle_of_tasks(&report);
    assert_survives_saving(&report);

    const struct report_process *process = report.processes.items;
    const struct report_thread *carried = &process->tasks.items[1];
    const struct report_frame *frames = process->stacks.items[carried->stack].frames.items;
    assert_int_equal(carried->tid, FAKE_PID);
    assert_string_equal(frames[0].function, "toy_park");
    assert_null(frames[0].language);
    assert_string_equal(frames[1].function, "withdraw");
    assert_string_equal(frames[1].language, "python");
    assert_contains(show(&report, &json_format), "its frame #1, withdraw, took it");
    assert_contains(show(&report, &text_format), "toy (task 8) on thread 1000");
    assert_null(strstr(show(&report, &text_format), "not found to be stuck"));
}

TEST(a_runnable_task_breaks_the_cycle)
{
    CLEANUP(report_deinit) struct report report;

    toys[1].runnable = true;
    inspect(&report);
    assert_int_equal(report.verdict, VERDICT_HEALTHY);
}

TEST(a_cycle_is_dropped_if_a_task_has_changed_since_it_was_read)
{
    CLEANUP(report_deinit) struct report report;

    toys[1].changed = true;
    inspect(&report);
    assert_int_equal(report.verdict, VERDICT_HEALTHY);
}

TEST(a_waker_is_reported_and_makes_no_cycle)
{
    CLEANUP(report_deinit) struct report report;

    toys[1].awaits = 0;
    inspect(&report);
    assert_int_not_equal(report.verdict, VERDICT_DEADLOCK);
    assert_survives_saving(&report);

    const struct report_wait *wait = report.processes.items[0].tasks.items[1].wait;
    assert_int_equal(wait->kind, WAIT_CHANNEL);
    assert_int_equal(wait->wakers.count, 1);
    assert_int_equal(wait->wakers.items[0].task, PAYER);
    assert_contains(show(&report, &json_format), "would send to it");
}

TEST(a_runtime_can_say_that_a_task_is_queued_behind_its_workers)
{
    CLEANUP(report_deinit) struct report report;

    toys[1].awaits = 0;
    toys[1].awaits_queue = true;
    inspect(&report);
    assert_int_equal(report.verdict, VERDICT_STALLED);
    assert_int_equal(report.findings.items[0].tasks.count, 2);
    assert_contains(report.findings.items[0].summary, "starved");
}

TEST(a_pool_with_a_runnable_worker_is_not_starved)
{
    CLEANUP(report_deinit) struct report report;

    toys[0].runnable = true;
    toys[1].awaits = 0;
    toys[1].awaits_queue = true;
    inspect(&report);
    assert_false(verdict_is_hang(report.verdict));
}

TEST(a_profile_counts_a_carried_task_once)
{
    CLEANUP(report_deinit) struct report report;
    CLEANUP(profile_deinit) struct profile profile = { 0 };

    toys[1].tid = FAKE_PID;
    inspect(&report);
    profile_add(&profile, &report);
    assert_int_equal(profile.samples.all, 3);
    assert_int_equal(profile_find_group(&profile, "toy")->samples.all, 3);
    assert_int_equal(profile.locks.count, 2);
    list_each(lock, &profile.locks)
        assert_string_equal((*lock)->holders.items[0].name, "toy");
}

RUN_TESTS(cmocka_unit_test_setup(a_runtime_can_say_that_a_task_is_queued_behind_its_workers,
                                 make_cycle),
          cmocka_unit_test_setup(a_pool_with_a_runnable_worker_is_not_starved, make_cycle),
          cmocka_unit_test_setup(a_profile_counts_a_carried_task_once, make_cycle),
          cmocka_unit_test_setup(a_cycle_of_parked_tasks_reaches_every_format, make_cycle),
          cmocka_unit_test_setup(a_task_takes_the_place_of_the_thread_that_carries_it, make_cycle),
          cmocka_unit_test_setup(a_runnable_task_breaks_the_cycle, make_cycle),
          cmocka_unit_test_setup(a_cycle_is_dropped_if_a_task_has_changed_since_it_was_read,
                                 make_cycle),
          cmocka_unit_test_setup(a_waker_is_reported_and_makes_no_cycle, make_cycle))
