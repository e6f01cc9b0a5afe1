#include "ui/formats/layout/notes_text.h"

#include "inspector/report/labels.h"
#include "ui/formats/layout/stack_text.h"

enum { MOST_PIDS = 8, MOST_MERGED_REMARKS = 30 };

/* Each distinct remark is made once, with the processes that it is about. */
struct remark {
    const char *label, *text;
    struct pid_list pids;
};

struct remarks {
    struct arena *arena;
    struct map known;
    struct LIST_OF(struct remark *) all;
};

static void remark_on(struct remarks *remarks, pid_t pid, const char *label, const char *text)
{
    uint64_t key = hash_string(hash_string(0, label), text);
    struct remark *remark = map_get(&remarks->known, key);

    if (!remark) {
        remark = arena_new(remarks->arena, struct remark);
        *remark = (struct remark){ .label = label, .text = text ? text : "no reason is recorded" };
        map_put(remarks->arena, &remarks->known, key, remark);
        list_add(remarks->arena, &remarks->all, remark);
    }
    if (pid)
        list_add(remarks->arena, &remark->pids, pid);
}

static void remark_on_names(struct remarks *remarks, const struct report_stack *stack)
{
    list_each(frame, &stack->frames) {
        if (frame->function || !frame->unnamed_reason ||
            !frame->unnamed_reason[brief_reason_length(frame->unnamed_reason)])
            continue;
        remark_on(remarks, 0,
                  arena_printf(remarks->arena, "Names are missing in %s",
                               frame->module ? frame->module : "code that is in no file"),
                  frame->unnamed_reason);
    }
}

static void add_remark(struct page *page, const struct remark *remark)
{
    page_put(page, STYLE_WARNING, remark->label);
    for (size_t i = 0; i < remark->pids.count && i < MOST_PIDS; i++)
        page_add(page, STYLE_WARNING, "%s %d", i ? "," : "", remark->pids.items[i]);
    if (remark->pids.count > MOST_PIDS)
        page_add(page, STYLE_WARNING, " and %zu more", remark->pids.count - MOST_PIDS);
    page_add(page, STYLE_PLAIN, ": %s", remark->text);
    page_end_line(page);
}

static void add_method(struct page *page, const struct overview *overview)
{
    const struct report *report = overview->reports;
    const char *threads = count_parties(&page->arena, overview->thread_count, overview->task_count);

    if (overview->report_count > 1) {
        page_add(page, STYLE_FAINT, "Merged %zu reports of %s", overview->report_count, threads);
        if (!overview->host_unknown)
            page_add(page, STYLE_FAINT, " from %zu host%s", overview->host_count,
                     plural(overview->host_count));
        page_add(page, STYLE_FAINT, ".");
        page_end_line(page);
        return;
    }
    if (report->core_file)
        page_add(page, STYLE_FAINT, "Read %s from the core file %s.", threads, report->core_file);
    else if (report->watched_seconds >= 0.05)
        page_add(page, STYLE_FAINT, "Watched %s for %.1f s.", threads, report->watched_seconds);
    else
        page_add(page, STYLE_FAINT, "Looked at %s.", threads);
    if (!report->core_file && report->paused_seconds > 0)
        page_add(page, STYLE_FAINT, " Running threads were paused for %.*f ms.",
                 report->paused_seconds < 1e-4 ? 2 : 1, report->paused_seconds * 1000);
    if (report->host && report->time)
        page_add(page, STYLE_FAINT, " Taken on %s at %s.", report->host, report->time);
    page_end_line(page);
}

void add_notes(struct page *page, const struct overview *overview)
{
    struct remarks remarks = { .arena = &page->arena };
    bool several = overview->process_count > 1;

    for (size_t i = 0; i < overview->report_count; i++) {
        const struct report *report = &overview->reports[i];
        list_each(skipped, &report->skipped)
            remark_on(&remarks, skipped->pid, "Skipped", skipped->reason);
        list_each(note, &report->notes)
            remark_on(&remarks, 0, "Note", *note);
        list_each(process, &report->processes)
            list_each(note, &process->notes)
                remark_on(&remarks, several ? process->pid : 0, several ? "Note on" : "Note",
                          *note);
    }
    list_each(group, &overview->groups)
        remark_on_names(&remarks, (*group)->members.items[0]->stack);
    for (size_t i = 0; i < remarks.all.count; i++) {
        if (overview->report_count > 1 && i == MOST_MERGED_REMARKS) {
            page_add(page, STYLE_FAINT, "The single reports have %zu more.", remarks.all.count - i);
            page_end_line(page);
            break;
        }
        add_remark(page, remarks.all.items[i]);
    }
    add_method(page, overview);
}
