#include "ui/formats/layout/stack_text.h"

#include <string.h>

#include "base/strings.h"
#include "inspector/report/labels.h"
#include "ui/formats/layout/wait_text.h"

enum {
    INDENT = 6,
    WIDEST_NAME = 48,
    WIDEST_SOURCE = 38,
    USUAL_ADDRESS = 26,
    LONGEST_BRIEF_REASON = 40,
    LONGEST_PERIOD = 32, /* frames in one turn of a recursion */
    FEWEST_TURNS = 4,
};

size_t brief_reason_length(const char *reason)
{
    size_t length = strlen(reason);

    if (length > LONGEST_BRIEF_REASON)
        length = strcspn(reason, ":;,(");
    while (reason[length] && length && reason[length - 1] == ' ')
        length--;
    return length;
}

void add_group_title(struct page *page, const struct overview *overview, const struct group *group,
                     size_t most_named)
{
    const struct node_list *members = &group->members;
    const struct node *first = members->items[0];
    enum style style = node_is_blamed(first) ? STYLE_ALARM : STYLE_THREAD;

    if (members->count == 1)
        page_put(page, style, thread_label(&page->arena, first->thread));
    else if (group->folded)
        page_add(page, STYLE_FAINT, "%s for housekeeping", count_nodes(&page->arena, members));
    else
        page_put(page, style, count_nodes(&page->arena, members));
    if (members->count == 1 && first->thread->task && first->thread->tid)
        page_add(page, STYLE_PLAIN, " on thread %d", first->thread->tid);
    if (group->process_count > 1) {
        page_add(page, STYLE_PLAIN, " in %s", group->processes);
        if (process_title(first->process) && !group->folded)
            page_add(page, STYLE_PLAIN, " (%s)", title_words(&page->arena, members));
    } else if (overview->process_count > 1) {
        page_add(page, STYLE_PLAIN, " in %s", process_label(&page->arena, first->process));
        if (first->process->rank >= 0)
            page_add(page, STYLE_PLAIN, ", rank %d", first->process->rank);
        if (overview->host_count > 1 && first->report->host)
            page_add(page, STYLE_PLAIN, " on %s", first->report->host);
    }
    for (size_t i = 0; members->count > 1 && i < members->count && i <= most_named; i++)
        page_add(page, STYLE_PLAIN, "%s %s", i ? "," : ":",
                 i < most_named ? thread_label(&page->arena, members->items[i]->thread) : "...");
    page_end_line(page);
}

static void add_progress(struct page *page, const struct group *group)
{
    const char *idle = idle_words(&page->arena, group->idle_seconds);

    if (group->moved_count == group->members.count)
        page_add(page, STYLE_PLAIN, "; moved");
    else if (group->moved_count)
        page_add(page, STYLE_PLAIN, "; %zu moved", group->moved_count);
    else if (idle)
        page_add(page, STYLE_PLAIN, "; %s", idle);
    if (group->members.items[0]->thread->helper)
        page_add(page, STYLE_PLAIN, "; a runtime's helper");
}

void add_group_state(struct page *page, const struct overview *overview, const struct group *group)
{
    const struct node *first = group->members.items[0];
    const struct report_thread *thread = first->thread;
    /* Another report's holders are other threads. */
    bool alike = group->same_wait &&
                 (!thread->wait || !thread->wait->holders.count ||
                  first->report == group->members.items[group->members.count - 1]->report);

    page_pad(page, INDENT);
    if (!alike)
        page_add(page, STYLE_PLAIN, "the first ");
    add_activity(page, overview, first, alike ? group->members.count : 1);
    if (!group->same_wait)
        page_add(page, STYLE_PLAIN, "; others wait for other things");
    add_progress(page, group);
    page_end_line(page);

    add_evidence(page, overview, first, INDENT);
    add_holds(page, first, INDENT);
    page_add_line(page, INDENT, STYLE_WARNING, "", thread->situation);
    page_add_line(page, INDENT, STYLE_FAINT, "", thread->capture_note);
    if (group->members.count > 1 && thread->args.count)
        page_add_line(page, INDENT, STYLE_FAINT, "arguments are those of ",
                      thread_label(&page->arena, thread));
    if (thread->system_call) {
        page_pad(page, INDENT);
        page_put(page, STYLE_PLAIN, thread->system_call);
        if (!group->same_call)
            page_add(page, STYLE_FAINT, " in the first");
        page_end_line(page);
    }
}

struct frame_table {
    struct page *page;
    const struct report_frame *frames;
    size_t count;
    const char **sources; /* of each frame */
    size_t screen;        /* its width, or 0 */
    bool whole_names;
    size_t name_column, source_column;
    size_t address_column; /* 0 if there is no room for addresses beside the sources */
    struct LIST_OF(const struct report_argument *) * arguments; /* of each frame */
};

static size_t fit(size_t width, size_t needed, size_t most)
{
    return needed > width && needed <= most ? needed : width;
}

static const char *name_of(const struct frame_table *table, const struct report_frame *frame)
{
    struct arena *arena = &table->page->arena;
    const char *name = frame_name(arena, frame);
    bool fits = !table->screen && strlen(name) <= WIDEST_NAME && strchr(name, '<');

    return table->whole_names || fits ? name : frame_brief_name(arena, frame);
}

static void measure(struct frame_table *table)
{
    size_t screen = table->screen;
    struct page *page = table->page;
    size_t widest_name = screen && screen / 2 < WIDEST_NAME ? screen / 2 : WIDEST_NAME;
    size_t name = 0;
    size_t source = 0;

    for (size_t i = 0; i < table->count; i++) {
        const struct report_frame *frame = &table->frames[i];
        name = fit(name, page_measure(page, name_of(table, frame)), widest_name);
        table->sources[i] = frame_source(&page->arena, frame);
        source = fit(source, page_measure(page, table->sources[i]), WIDEST_SOURCE);
    }
    table->name_column = INDENT + (table->count > 100) + (table->count > 1000);
    table->source_column = table->name_column + name;
    table->address_column = table->source_column + (source ? source + 2 : 0);
    if (screen && table->address_column + USUAL_ADDRESS > screen)
        table->address_column = 0;
}

static void add_arguments(const struct frame_table *table, size_t index)
{
    struct page *page = table->page;

    if (!table->arguments[index].count)
        return;
    page_pad(page, table->name_column + 2);
    list_each(argument, &table->arguments[index]) {
        page_add(page, STYLE_FAINT, "%s%s=", argument > table->arguments[index].items ? ", " : "",
                 (*argument)->name ? (*argument)->name : "?");
        page_put(page, STYLE_PLAIN, (*argument)->value ? (*argument)->value : "?");
    }
    page_end_line(page);
}

static void add_column(struct page *page, enum style style, const char *text)
{
    page_pad(page, page->column + 2);
    page_put(page, style, text);
}

static void add_frame(const struct frame_table *table, size_t index)
{
    struct page *page = table->page;
    const struct report_frame *frame = &table->frames[index];
    const char *reason = frame->unnamed_reason ? frame->unnamed_reason : "no symbol";

    page_add(page, STYLE_FAINT, "  #%zu ", index);
    page_pad(page, table->name_column);
    page_put(page, frame->library ? STYLE_PLAIN : STYLE_STRONG, name_of(table, frame));
    page_pad(page, table->source_column);
    if (frame->file)
        add_column(page, frame->library ? STYLE_FAINT : STYLE_SOURCE, table->sources[index]);
    if (!frame->function) {
        page_add(page, STYLE_FAINT, "  (%.*s)", (int)brief_reason_length(reason), reason);
    } else if (frame->inlined || !frame->file || table->address_column) {
        page_pad(page, frame->file || !table->screen ? table->address_column : 0);
        add_column(page, STYLE_FAINT,
                   frame->inlined ? "(inlined)" : frame_address(&page->arena, frame));
    }
    if (frame->signal_return)
        page_add(page, STYLE_WARNING, "  <signal handler called>");
    if (frame->guessed)
        page_add(page, STYLE_WARNING, "  (guessed)");
    page_end_line(page)->frame = frame;
    add_arguments(table, index);
}

static bool same_frame(const struct report_frame *a, const struct report_frame *b)
{
    return a->pc == b->pc && a->line == b->line && a->inlined == b->inlined &&
           (a->function == b->function || string_is(a->function, b->function));
}

/* Shows one turn of a recursion that starts at `first`. Returns how many frames that stands for. */
static size_t add_recursion(const struct frame_table *table, size_t first)
{
    const struct report_frame *frames = table->frames + first;
    size_t left = table->count - first;

    for (size_t period = 1; period <= LONGEST_PERIOD && period * FEWEST_TURNS <= left; period++) {
        size_t end = period;
        while (end < left && same_frame(&frames[end], &frames[end - period]))
            end++;

        size_t turns = end / period;
        if (turns < FEWEST_TURNS)
            continue;
        for (size_t i = 0; i < period; i++)
            add_frame(table, first + i);
        page_pad(table->page, table->name_column);
        page_add(table->page, STYLE_WARNING, "... #%zu to #%zu: the %s above, %zu more times",
                 first + period, first + turns * period - 1,
                 period == 1 ? "frame" : arena_printf(&table->page->arena, "%zu frames", period),
                 turns - 1);
        page_end_line(table->page);
        return turns * period;
    }
    return 0;
}

/* The same for a run of library frames. The outermost is the one that the user's code called. */
static size_t add_library_run(const struct frame_table *table, size_t first)
{
    size_t end = first;

    while (end < table->count && table->frames[end].library && !table->frames[end].signal_return)
        end++;
    if (end - first < 2)
        return 0;
    page_pad(table->page, table->name_column);
    page_add(table->page, STYLE_FAINT, "... %zu library frames under %s", end - first,
             name_of(table, &table->frames[end - 1]));
    page_end_line(table->page);
    return end - first;
}

static void add_kernel_frames(struct page *page, const struct string_list *names)
{
    /* Every system call comes in through these. */
    static const char entry[] = "do_syscall_64 x64_sys_call entry_SYSCALL_* invoke_syscall*";

    if (!names->count)
        return;
    page_pad(page, INDENT);
    page_add(page, STYLE_FAINT, "kernel: %s", names->items[0]);
    for (size_t i = 1; i < names->count && !string_matches(names->items[i], entry); i++)
        page_add(page, STYLE_FAINT, " < %s", names->items[i]);
    page_end_line(page);
}

void add_stack(struct page *page, const struct node *node, const struct stack_options *options)
{
    const struct report_stack *stack = node->stack;
    struct frame_table table = { .page = page,
                                 .frames = stack->frames.items,
                                 .count = stack->frames.count,
                                 .screen = options->width,
                                 .whole_names = options->whole_names };

    table.sources = arena_array(&page->arena, table.count, const char *);
    table.arguments = arena_alloc(&page->arena, table.count, sizeof *table.arguments);
    list_each(argument, &node->thread->args)
        if (argument->frame < table.count)
            list_add(&page->arena, &table.arguments[argument->frame], argument);
    measure(&table);

    for (size_t at = 0; at < table.count;) {
        size_t folded = options->fold_library && node->place->own ? add_library_run(&table, at) : 0;
        if (!folded && options->fold_recursion)
            folded = add_recursion(&table, at);
        if (!folded)
            add_frame(&table, at);
        at += folded ? folded : 1;
    }
    if (!string_is(stack->end, "complete"))
        page_add_line(page, INDENT, STYLE_WARNING,
                      table.count ? "the stack stops short: " : "no stack: ", stack->end);
    add_kernel_frames(page, &node->thread->kernel_frames);
}
