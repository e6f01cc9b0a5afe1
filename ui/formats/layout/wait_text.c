#include "ui/formats/layout/wait_text.h"

#include <inttypes.h>

#include "base/strings.h"
#include "inspector/report/labels.h"

enum { MOST_HOLDERS = 4, MOST_HOLDS = 8, FIELD_COLUMNS = 54 };

const char *holder_label(struct arena *arena, const struct overview *overview,
                         const struct node *waiter, const struct report_holder *holder)
{
    const struct node *node = overview_holder(overview, waiter, holder);
    const char *noun = holder->tid || !holder->pid ? "thread" : "process";
    pid_t id = holder->tid ? holder->tid : holder->pid;

    if (holder->task)
        return arena_printf(arena, "%s%s",
                            party_label(arena, node ? node->thread->name : NULL, 0, holder->task),
                            holder->alive ? "" : ", which is gone");
    if (!holder->alive)
        return id ? arena_printf(arena, "%s %d, which is gone", noun, id) : "a thread that is gone";
    if (!holder->tid && holder->pid == waiter->process->pid)
        return "its own process";
    if (node && !holder->tid && node->process->threads.count > 1)
        return arena_printf(arena, "process %s", process_label(arena, node->process));

    const char *label =
        node ? thread_label(arena, node->thread) : arena_printf(arena, "%s %d", noun, id);
    if (holder->pid && holder->pid != waiter->process->pid && holder->pid != id)
        return arena_printf(arena, "%s of process %d", label, holder->pid);
    return label;
}

const char *count_nodes(struct arena *arena, const struct node_list *nodes)
{
    size_t tasks = 0;

    list_each(node, nodes)
        tasks += (*node)->thread->task != 0;
    return count_parties(arena, nodes->count - tasks, tasks);
}

static const char *member_label(struct arena *arena, const struct node *node)
{
    const char *name = thread_name(node->thread);

    if (!name || !*name)
        return arena_printf(arena, "%lld", node_id(node));
    return node->has_namesake ? arena_printf(arena, "%s %lld", name, node_id(node)) : name;
}

const char *crowd_label(struct arena *arena, const struct node_list *nodes)
{
    const struct report_thread *first = nodes->items[0]->thread;

    if (nodes->count == 1)
        return thread_label(arena, first);

    bool one_name = string_is(thread_name(first), thread_name(nodes->items[1]->thread) ?: "");
    return arena_printf(arena, "%s (%s, %s%s)", count_nodes(arena, nodes),
                        member_label(arena, nodes->items[0]),
                        one_name ? arena_printf(arena, "%lld", node_id(nodes->items[1]))
                                 : member_label(arena, nodes->items[1]),
                        nodes->count > 2 ? ", ..." : "");
}

const char *title_words(struct arena *arena, const struct node_list *nodes)
{
    const char *title = process_title(nodes->items[0]->process);

    if (!title)
        return NULL;
    list_each(node, nodes)
        if (!string_is(process_title((*node)->process), title))
            return arena_printf(arena, "%s, and the like", title_brief(arena, title));
    return title_brief(arena, title);
}

const char *state_words(char state)
{
    switch (state) {
    case 'R':
        return "running";
    case 'D':
        return "in an uninterruptible wait";
    case 'T':
    case 't':
        return "stopped";
    case 'Z':
    case 'X':
        return "dead";
    default:
        return "in no known wait";
    }
}

const char *activity_words(struct arena *arena, const struct node *node, size_t count)
{
    const struct report_thread *thread = node->thread;
    const struct report_wait *wait = thread->wait;
    const char *ending = count == 1 ? "s" : "";

    if (!wait && thread->spinning)
        return arena_printf(arena, "spin%s", ending);
    if (!wait)
        return arena_printf(arena, "%s %s", count == 1 ? "is" : "are", state_words(thread->state));
    if (wait->kind == WAIT_SLEEP)
        return arena_printf(arena, "sleep%s", ending);
    return arena_printf(arena, "%s%s for %s", thread->spinning ? "busy-wait" : "wait", ending,
                        wait_object(wait));
}

static void add_holders(struct page *page, const struct overview *overview,
                        const struct node *waiter, const struct report_holder_list *holders,
                        const char *conjunction)
{
    for (size_t i = 0; i < holders->count; i++) {
        if (i)
            page_add(page, STYLE_PLAIN, " %s ", conjunction);
        if (i == MOST_HOLDERS) {
            page_add(page, STYLE_PLAIN, "%zu more", holders->count - i);
            return;
        }
        page_add(page, STYLE_THREAD, "%s",
                 holder_label(&page->arena, overview, waiter, &holders->items[i]));
    }
}

void add_activity(struct page *page, const struct overview *overview, const struct node *node,
                  size_t count)
{
    const struct report_wait *wait = node->thread->wait;

    if (wait && wait->holders.count == 1 && wait->holders.items->alive && !wait->timed &&
        wait->kind == WAIT_JOIN && !wait->detail) {
        page_add(page, STYLE_PLAIN, "wait%s for ", count == 1 ? "s" : "");
        add_holders(page, overview, node, &wait->holders, "and");
        page_add(page, STYLE_PLAIN, " to exit");
        return;
    }
    page_put(page, STYLE_PLAIN, activity_words(&page->arena, node, count));
    if (!wait)
        return;
    if (wait->detail)
        page_add(page, STYLE_PLAIN, " (%s)", wait->detail);
    if (wait->timed && wait->kind != WAIT_SLEEP)
        page_add(page, STYLE_PLAIN, " with a timeout");
    if (!wait->holders.count)
        return;
    page_add(page, STYLE_PLAIN,
             wait_kind_is_lock(wait->kind) ? ", held by " : ", which depends on ");
    add_holders(page, overview, node, &wait->holders, wait->needs_all ? "and" : "or");
}

void add_holds(struct page *page, const struct node *node, size_t indent)
{
    size_t count = node->thread->holds.count;

    for (size_t i = 0; i < count && i < MOST_HOLDS; i++) {
        const struct report_hold *hold = &node->thread->holds.items[i];
        const struct report_frame *site = hold->taken_at;
        page_pad(page, indent);
        if (hold->name)
            page_add(page, STYLE_PLAIN, "holds %s", hold->name);
        else
            page_add(page, STYLE_PLAIN, "holds the lock at 0x%" PRIx64, hold->address);
        if (site && (site->file || site->function)) {
            page_put(page, STYLE_PLAIN, site->file ? ", taken at " : ", taken in ");
            page_put(page, STYLE_SOURCE,
                     (site->file ? frame_source : frame_brief_name)(&page->arena, site));
        }
        if (hold->leaked)
            page_put(page, STYLE_WARNING, ", and has leaked it: none of its frames releases it");
        page_end_line(page)->frame = site;
    }
    if (count > MOST_HOLDS)
        page_add_line(page, indent, STYLE_FAINT, "",
                      arena_printf(&page->arena, "and %zu more", count - MOST_HOLDS));
}

/*  A waker's evidence goes on from its name: "would signal it at pool.cc:88, after its join". */
static void add_wakers(struct page *page, const struct overview *overview, const struct node *node,
                       size_t indent)
{
    const struct report_holder_list *wakers = &node->thread->wait->wakers;

    for (size_t i = 0; i < wakers->count && i < MOST_HOLDERS; i++) {
        const struct report_holder *waker = &wakers->items[i];
        page_pad(page, indent);
        page_put(page, STYLE_THREAD, holder_label(&page->arena, overview, node, waker));
        page_add(page, STYLE_PLAIN, " %s", waker->evidence ? waker->evidence : "would wake it");
        page_end_line(page);
    }
    if (wakers->count > MOST_HOLDERS)
        page_add_line(
            page, indent, STYLE_FAINT, "",
            arena_printf(&page->arena, "and so would %zu more", wakers->count - MOST_HOLDERS));
}

static void add_fields(struct page *page, const struct report_wait *wait, size_t indent)
{
    if (!wait->fields.count)
        return;
    page_pad(page, indent);
    page_put(page, STYLE_PLAIN, "fields beside it:");

    size_t margin = page->column;
    list_each(field, &wait->fields) {
        bool last = field == wait->fields.items + wait->fields.count - 1;
        const char *text =
            arena_printf(&page->arena, " %s = %s%s", field->name, field->value, last ? "" : ",");
        if (page->column > margin &&
            page->column + page_measure(page, text) > margin + FIELD_COLUMNS) {
            page_end_line(page);
            page_pad(page, margin);
        }
        page_put(page, STYLE_PLAIN, text);
    }
    if (wait->fields_left_out)
        page_add(page, STYLE_FAINT, " and %zu more", wait->fields_left_out);
    page_end_line(page);
}

void add_evidence(struct page *page, const struct overview *overview, const struct node *node,
                  size_t indent)
{
    const struct report_wait *wait = node->thread->wait;

    if (!wait)
        return;
    add_fields(page, wait, indent);
    for (size_t i = 0; i < wait->holders.count && i < MOST_HOLDERS; i++) {
        const struct report_holder *holder = &wait->holders.items[i];
        bool inferred = holder->confidence == CONFIDENCE_INFERRED;
        if (!inferred && (holder->alive || !holder->evidence))
            continue;
        page_pad(page, indent);
        page_add(page, STYLE_WARNING, "holder");
        if (wait->holders.count > 1)
            page_add(page, STYLE_WARNING, " %s",
                     holder_label(&page->arena, overview, node, holder));
        page_add(page, STYLE_WARNING, " %s", confidence_names[holder->confidence]);
        if (holder->evidence)
            page_add(page, STYLE_PLAIN, ": %s", holder->evidence);
        page_end_line(page);
    }
    if (wait->candidates.count) {
        page_pad(page, indent);
        page_add(page, STYLE_WARNING, "holder not settled");
        page_add(page, STYLE_PLAIN, ": it may be ");
        add_holders(page, overview, node, &wait->candidates, "or");
        page_end_line(page);
    }
    add_wakers(page, overview, node, indent);
    page_add_line(page, indent, STYLE_FAINT, "", wait->holder_note);
}

const char *idle_words(struct arena *arena, double seconds)
{
    return seconds < 1 ? NULL
                       : arena_printf(arena, "idle for %s or more", seconds_brief(arena, seconds));
}

enum style verdict_style(enum verdict verdict)
{
    if (verdict_is_hang(verdict))
        return STYLE_ALARM;
    return verdict == VERDICT_HEALTHY ? STYLE_GOOD : STYLE_STRONG;
}
