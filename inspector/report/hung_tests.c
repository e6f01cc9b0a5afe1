#include "inspector/report/hung_tests.h"

#include <string.h>

#include "base/strings.h"

/* Parents that were read at different times may form a loop. */
enum { DEEPEST_TREE = 64 };

struct test_index {
    struct arena *arena;
    struct report *report;
    const struct map *resting;
    struct map tests, parties, process_of; /* by party_key() */
    struct map processes, test_counts;     /* by pid */
    struct map working; /* the pids of those with work in them or below, that any test may await */
    struct map testing; /* the pids of those with a test that works */
    struct map hanging; /* the pids of those with a hang in them or below that names no test */
    struct test_list hung;
};

static uint64_t test_key(const struct report_test *test)
{
    return party_key(test->pid, test->tid, test->task);
}

static bool is_blocked_and_still(const struct report_thread *party)
{
    return party->wait && party->wait->kind != WAIT_SLEEP && !party->moved;
}

static bool rests(const struct test_index *index, uint64_t key)
{
    const struct report_thread *party = map_get(&index->parties, key);

    return index->resting ? map_get(index->resting, key) != NULL : is_blocked_and_still(party);
}

static void add_with_ancestors(struct test_index *index, struct map *pids,
                               const struct report_process *process)
{
    for (int depth = 0; process && depth < DEEPEST_TREE; depth++) {
        map_put(index->arena, pids, process->pid, process);
        process = map_get(&index->processes, process->parent);
    }
}

static void index_party(struct test_index *index, const struct report_process *process,
                        const struct report_thread *party, bool carries_tasks)
{
    uint64_t key = party_key(process->pid, party->tid, party->task);
    const size_t *tests = map_get(&index->test_counts, process->pid);

    map_put(index->arena, &index->parties, key, party);
    map_put(index->arena, &index->process_of, key, process);
    if (party->helper || party->state == 'Z' || carries_tasks || rests(index, key))
        return;
    if (map_get(&index->tests, key))
        map_put(index->arena, &index->testing, process->pid, process);
    /* Neither another test nor their runner, the main thread, works for a test of this process. */
    if (map_get(&index->tests, key) || (tests && key == (uint64_t)process->pid))
        process = map_get(&index->processes, process->parent);
    add_with_ancestors(index, &index->working, process);
}

static void index_report(struct test_index *index)
{
    list_each(test, &index->report->tests) {
        size_t *count = map_get(&index->test_counts, test->pid);
        count = count ? count : arena_new(index->arena, size_t);
        ++*count;
        map_put(index->arena, &index->test_counts, test->pid, count);
        map_put(index->arena, &index->tests, test_key(test), test);
        test->hung = false;
    }
    list_each(process, &index->report->processes) {
        struct map carriers = { 0 };
        list_each(task, &process->tasks) {
            index_party(index, process, task, false);
            map_put(index->arena, &carriers, task->tid, task);
        }
        list_each(thread, &process->threads)
            index_party(index, process, thread, map_get(&carriers, thread->tid));
    }
}

static void mark(struct test_index *index, struct report_test *test)
{
    bool is_new = !test->hung;

    test->hung = true;
    if (is_new)
        list_add(index->arena, &index->hung, *test);
}

static bool mark_parties(struct test_index *index, const struct party_keys *keys)
{
    bool found = false;

    list_each(key, keys) {
        struct report_test *test = map_get(&index->tests, *key);
        if (test)
            mark(index, test);
        found |= test != NULL;
    }
    return found;
}

static void mark_finding(struct test_index *index, const struct report_finding *finding)
{
    struct party_keys culprits = merge_parties(index->arena, &finding->threads, &finding->tasks);
    struct party_keys victims =
        merge_parties(index->arena, &finding->blocked, &finding->blocked_tasks);
    bool found = mark_parties(index, &culprits);

    if (mark_parties(index, &victims) || found)
        return;
    list_each(key, &culprits)
        add_with_ancestors(index, &index->hanging, map_get(&index->process_of, *key));
}

/* As when tests take turns at a lock. */
static bool awaits_working_holder(const struct test_index *index, const struct report_wait *wait)
{
    list_each(holder, &wait->holders) {
        uint64_t key = party_key(holder->pid, holder->tid, holder->task);
        if (map_get(&index->parties, key) ? !rests(index, key)
                                          : map_get(&index->working, holder->pid) != NULL)
            return true;
    }
    return false;
}

/* For a test that no finding leads to, as when it waits on a condition for the culprits. */
static bool is_stuck(const struct test_index *index, const struct report_test *test)
{
    const struct report_thread *party = map_get(&index->parties, test_key(test));
    const size_t *tests = map_get(&index->test_counts, test->pid);
    bool awaits_work = map_get(&index->working, test->pid);

    if (!party || !rests(index, test_key(test)) ||
        (party->wait && awaits_working_holder(index, party->wait)))
        return false;
    /* One that only ticks counts once the tests beside it have stopped too. */
    if (index->resting && !awaits_work)
        return is_blocked_and_still(party) || !map_get(&index->testing, test->pid);
    return map_get(&index->hanging, test->pid) && party->wait &&
           (*tests == 1 || (!party->wait->timed && !awaits_work));
}

/* A child that a test has forked still has the test's frames, but is only its helper. */
static void drop_forked_copies(struct test_index *index, struct test_list *tests)
{
    struct map names = { 0 };
    size_t kept = 0;

    list_each(test, tests)
        map_put(index->arena, &names, hash_string(test->pid, test->name), test);
    list_each(test, tests) {
        const struct report_process *process = map_get(&index->processes, test->pid);
        if (!process || !map_get(&names, hash_string(process->parent, test->name)))
            tests->items[kept++] = *test;
    }
    tests->count = kept;
}

/* A test that awaits is both a task and the thread of its event loop. The task has its line. */
static void merge_twins(struct test_index *index, struct test_list *tests)
{
    struct map first = { 0 };
    size_t kept = 0;

    list_each(test, tests) {
        uint64_t key = hash_string(test->pid, test->name);
        struct report_test *twin = map_get(&first, key);
        if (twin && twin->tid && test->task) {
            twin->file = test->file;
            twin->line = test->line;
            map_put(index->arena, &index->tests, test_key(test), twin);
            continue;
        }
        tests->items[kept] = *test;
        map_put(index->arena, &first, key, &tests->items[kept++]);
    }
    tests->count = kept;
}

void report_mark_hung_tests(struct report *report, const struct map *resting)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct test_index index = { .arena = &scratch, .report = report, .resting = resting };

    if (!report->tests.count)
        return;
    list_each(process, &report->processes)
        map_put(&scratch, &index.processes, process->pid, process);
    drop_forked_copies(&index, &report->tests);
    merge_twins(&index, &report->tests);
    index_report(&index);
    list_each(finding, &report->findings)
        mark_finding(&index, finding);
    /* A lead may be a healthy test's, so it counts only where the watchdog cannot say. */
    if (!report->findings.count && !resting)
        list_each(lead, &report->leads)
            mark_finding(&index, lead);
    list_each(test, &report->tests)
        if (is_stuck(&index, test))
            mark(&index, test);

    struct test_list sorted = index.hung;
    list_each(test, &report->tests)
        if (!test->hung)
            list_add(&scratch, &sorted, *test);
    memcpy(report->tests.items, sorted.items, sorted.count * sizeof *sorted.items);
}

const struct report_test *report_main_test(const struct report *report)
{
    const struct report_test *test = report->tests.count ? report->tests.items : NULL;

    if (!test || test->hung)
        return test;
    /* One on a thread of its own may have outlived the parallel test that left the hang behind. */
    return report->tests.count == 1 && (!verdict_is_hang(report->verdict) || test->tid == test->pid)
               ? test
               : NULL;
}

static const char *test_label(struct arena *arena, const struct report_test *test)
{
    const char *label = test->name;
    const char *file = test->file ? path_base_name(test->file) : NULL;
    const char *place = file && test->line ? arena_printf(arena, "%s:%d", file, test->line) : file;

    if (string_is(place, test->name))
        return arena_printf(arena, "the one at %s", place);
    if (test->part)
        label = arena_printf(arena, "%s (in %s)", label, test->part);
    return place ? arena_printf(arena, "%s at %s", label, place) : label;
}

const char *describe_tests(struct arena *arena, const struct report *report)
{
    enum { MOST_NAMED = 3 };
    const struct report_test *tests = report_main_test(report);
    size_t count = 1;

    if (!tests)
        return NULL;

    const char *names = test_label(arena, tests);
    if (!tests->hung)
        return arena_printf(arena, "the test under way is %s", names);
    for (; count < report->tests.count && tests[count].hung; count++)
        if (count < MOST_NAMED)
            names = arena_printf(arena, "%s, %s", names, test_label(arena, &tests[count]));
    if (count > MOST_NAMED)
        names = arena_printf(arena, "%s and %zu more", names, count - MOST_NAMED);
    if (verdict_is_hang(report->verdict))
        return arena_printf(
            arena, count > 1 ? "the tests that hung are %s" : "the test that hung is %s", names);
    return arena_printf(
        arena, count > 1 ? "the tests that look stuck are %s" : "the test that looks stuck is %s",
        names);
}
