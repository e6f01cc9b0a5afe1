/* Puts an incident into words. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "inspector/report/hung_tests.h"
#include "inspector/report/labels.h"
#include "ui/ci/ci.h"
#include "ui/formats/format.h"

enum { MOST_NAMED_VICTIMS = 8 };

static const char *in_words(struct arena *arena, int64_t duration)
{
    double seconds = (double)duration / (double)SECOND;

    /* With more digits than its precision, %g would print an exponent. */
    if (seconds < 99.5)
        return arena_printf(arena, "%.2g s", seconds);
    if (seconds < 2 * 3600)
        return arena_printf(arena, "%.3g min", seconds / 60);
    return arena_printf(arena, "%.3g h", seconds / 3600);
}

const char *command_line(struct arena *arena, char *const *command)
{
    enum { LONGEST = 200 };
    const char *line = command[0];

    for (size_t i = 1; command[i]; i++) {
        if (strlen(line) + strlen(command[i]) > LONGEST)
            return arena_printf(arena, "%s ...", line);
        line = arena_printf(arena, "%s %s", line, command[i]);
    }
    return line;
}

static const struct report_thread *find_thread(const struct report *report, pid_t tid,
                                               const struct report_process **process_ret)
{
    list_each(process, &report->processes) {
        *process_ret = process;
        list_each(thread, &process->threads)
            if (thread->tid == tid)
                return thread;
    }
    return NULL;
}

const struct report_frame *own_frame(const struct report *report, pid_t tid)
{
    const struct report_process *process;
    const struct report_thread *thread = find_thread(report, tid, &process);

    return thread ? stack_telling_frame(&process->stacks.items[thread->stack]) : NULL;
}

static const char *name_process(struct arena *arena, const struct report *report, pid_t pid)
{
    list_each(process, &report->processes)
        if (process->pid == pid)
            return process_label(arena, process);
    return arena_printf(arena, "%d", pid);
}

const struct report_finding *incident_lead(const struct incident *incident)
{
    const struct report *report = incident->report;

    if (!report || verdict_is_hang(report->verdict) || !report->leads.count)
        return NULL;
    return report->leads.items->lead == LEAD_QUIET ? NULL : report->leads.items;
}

static const char *finding_headline(struct arena *arena, const struct incident *incident)
{
    static const char *const kinds[VERDICT_COUNT] = {
        [VERDICT_DEADLOCK] = "a deadlock",
        [VERDICT_ABANDONED] = "a wait that nothing is left to end",
        [VERDICT_STALLED] = "a stall",
        [VERDICT_SPINNING] = "a spin",
    };
    const struct pid_list *victims = &incident->victims;
    const char *names = name_process(arena, incident->report, victims->items[0]);

    for (size_t i = 1; i < victims->count && i < MOST_NAMED_VICTIMS; i++)
        names = arena_printf(arena, "%s, %s", names,
                             name_process(arena, incident->report, victims->items[i]));
    if (victims->count > MOST_NAMED_VICTIMS)
        names = arena_printf(arena, "%s and %zu more", names, victims->count - MOST_NAMED_VICTIMS);
    return arena_printf(arena, "%s has stood for %s; ending %s %s",
                        kinds[incident->report->verdict], in_words(arena, incident->still_for),
                        victims->count > 1 ? "processes" : "process", names);
}

static const char *tree_headline(struct arena *arena, const struct watchdog_options *options,
                                 const struct incident *incident)
{
    const char *state = "is slow but still working";
    const char *rest =
        arena_printf(arena, "nothing has run for %s%s", in_words(arena, incident->still_for),
                     incident->timers_ran ? ", timers aside" : "");

    if (incident->cause == INCIDENT_IDLE)
        return arena_printf(arena, "%s; ending the command", rest);
    if (incident->report && verdict_is_hang(incident->report->verdict))
        state = "is stuck";
    else if (incident->activity == TREE_UNKNOWN)
        state = "may be slow or stuck: /proc here does not show whether its threads run";
    else if (incident->activity == TREE_STUCK)
        state = arena_printf(arena, "is stuck: %s", rest);
    if (incident->cause == INCIDENT_TIMEOUT && options->timeout &&
        incident->elapsed >= options->timeout)
        return arena_printf(arena, "the time limit of %s is reached; the command %s",
                            in_words(arena, options->timeout), state);
    return arena_printf(arena, "got %s after %s; the command %s",
                        incident->cause == INCIDENT_TIMEOUT ? "ALRM" : "TERM",
                        in_words(arena, incident->elapsed), state);
}

/* A finding names its own threads, and so does a lead. Without either, the thread that ran last
 * says the most. */
static const char *describe_place(struct arena *arena, const struct incident *incident)
{
    const struct report *report = incident->report;
    const struct report_process *process;

    if (!report)
        return arena_printf(arena, "there are no stacks: %s", incident->failure);

    const struct report_thread *thread = find_thread(report, incident->latest_thread, &process);
    if (!thread || verdict_is_hang(report->verdict))
        return NULL;

    const struct report_frame *frame = own_frame(report, thread->tid);
    const char *place = arena_printf(arena, "the %s is %s of process %s",
                                     incident->activity == TREE_WORKING ? "busiest thread"
                                     : incident->timers_ran             ? "thread that worked last"
                                                                        : "thread that ran last",
                                     thread_label(arena, thread), process_label(arena, process));
    if (frame)
        place = arena_printf(arena, "%s, in %s", place, frame_place(arena, frame));
    if (thread->wait && thread->wait->kind != WAIT_SLEEP)
        place = arena_printf(arena, "%s; it waits for %s", place, wait_object(thread->wait));
    return place;
}

void account_write(const struct incident_account *account, FILE *out, bool color)
{
    fprintf(out, "hangtrace: %s\n", account->headline);
    if (account->place)
        fprintf(out, "hangtrace: %s\n", account->place);
    if (account->incident->report) {
        fputc('\n', out);
        text_format.write(out, account->incident->report, 1,
                          &(struct render_options){ .color = color });
    }
}

static const char *render(struct arena *arena, const struct incident_account *account,
                          bool cause_only)
{
    CLEANUP(free_pointer) char *text = NULL;
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));

    if (!cause_only)
        account_write(account, out, false);
    else if (account->incident->report)
        text_format.write(out, account->incident->report, 1,
                          &(struct render_options){ .cause_only = true });
    fclose(out);
    return arena_strdup(arena, text);
}

void account_init(struct incident_account *account, struct arena *arena, const struct ci *ci,
                  const struct incident *incident)
{
    const char *headline = incident->cause == INCIDENT_FINDING
                               ? finding_headline(arena, incident)
                               : tree_headline(arena, ci->watchdog, incident);
    const struct report_finding *lead = incident_lead(incident);
    const char *tests = incident->report ? describe_tests(arena, incident->report) : NULL;

    if (tests)
        headline = arena_printf(arena, "%s; %s", headline, tests);
    if (lead)
        headline = arena_printf(arena, "%s; a lead: %s", headline, lead->summary);
    *account = (struct incident_account){
        .incident = incident,
        .test = tests ? report_main_test(incident->report) : NULL,
        .headline = text_printable(arena, headline),
        .place = lead ? NULL : text_printable(arena, describe_place(arena, incident)),
    };
    account->cause = render(arena, account, true);
    account->text = render(arena, account, false);
}
