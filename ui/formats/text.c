/* The report as it is read in a terminal or a log: the cause, the stacks, the notes. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/strings.h"
#include "inspector/report/labels.h"
#include "ui/formats/filter.h"
#include "ui/formats/format.h"
#include "ui/formats/layout/cause_text.h"
#include "ui/formats/layout/notes_text.h"
#include "ui/formats/layout/stack_text.h"

enum { MOST_NAMED = 4 };

/* With --no-group, thousands of threads in a row print the same frames. They are laid out once. */
struct last_stack {
    const struct node *node;
    char *text;
    size_t size;
};

static uint64_t hash_kernel_frames(const struct report_thread *thread)
{
    uint64_t key = 0;

    list_each(name, &thread->kernel_frames)
        key = hash_string(key, *name);
    return key;
}

static bool same_text(const char *a, const char *b)
{
    return a == b || string_is(a, b);
}

/* Each process has a module at its own address, but only the offset is printed. */
static bool same_frame(const struct report_frame *a, const struct report_frame *b)
{
    return (a->module ? a->offset == b->offset : a->pc == b->pc) && a->line == b->line &&
           a->inlined == b->inlined && a->library == b->library && a->guessed == b->guessed &&
           a->signal_return == b->signal_return && same_text(a->function, b->function) &&
           same_text(a->file, b->file) && same_text(a->module, b->module) &&
           same_text(a->unnamed_reason, b->unnamed_reason) && same_text(a->language, b->language);
}

static bool same_stack(const struct report_stack *a, const struct report_stack *b)
{
    bool same = a->frames.count == b->frames.count && same_text(a->end, b->end);

    for (size_t i = 0; same && a != b && i < a->frames.count; i++)
        same = same_frame(&a->frames.items[i], &b->frames.items[i]);
    return same;
}

static bool prints_alike(const struct node *a, const struct node *b)
{
    return !a->thread->args.count && !b->thread->args.count && same_stack(a->stack, b->stack) &&
           hash_kernel_frames(a->thread) == hash_kernel_frames(b->thread);
}

static void write_stack(FILE *out, const struct node *node, const struct render_options *options,
                        struct last_stack *last)
{
    if (!last->node || !prints_alike(last->node, node)) {
        CLEANUP(page_deinit) struct page page = { 0 };
        add_stack(&page, node,
                  &(struct stack_options){ .fold_recursion = !options->ungrouped,
                                           .whole_names = options->ungrouped });

        free(last->text);
        FILE *memory = allocated(open_memstream(&last->text, &last->size));
        page_write(&page, memory, options->color);
        fclose(memory);
        last->node = node;
    }
    fwrite(last->text, 1, last->size, out);
}

static void write_stacks(FILE *out, struct overview *overview, const struct render_options *options)
{
    struct shown shown = select_groups(overview, options);
    struct last_stack last = { 0 };

    list_each(group, &shown.groups) {
        CLEANUP(page_deinit) struct page page = { 0 };
        page_end_line(&page);
        add_group_title(&page, overview, group, MOST_NAMED);
        if (!group->folded)
            add_group_state(&page, overview, group);
        page_write(&page, out, options->color);
        if (!group->folded)
            write_stack(out, group->members.items[0], options, &last);
    }
    free(last.text);
    if (shown.hidden_count)
        fprintf(out, "\nThe filter leaves out %zu of %s.\n", shown.hidden_count,
                count_parties(&overview->arena, overview->thread_count, overview->task_count));
}

static void write_text(FILE *out, const struct report *reports, size_t count,
                       const struct render_options *options)
{
    CLEANUP(overview_deinit) struct overview overview;
    CLEANUP(page_deinit) struct page causes = { 0 };
    CLEANUP(page_deinit) struct page notes = { 0 };

    overview_init(&overview, reports, count);
    if (options->look) {
        page_add(&causes, STYLE_FAINT, "Look %d: ", options->look);
        add_headline(&causes, &overview);
    } else {
        add_causes(&causes, &overview);
    }
    page_write(&causes, out, options->color);
    if (options->cause_only || options->look)
        return;
    write_stacks(out, &overview, options);
    page_end_line(&notes);
    add_notes(&notes, &overview);
    page_write(&notes, out, options->color);
}

const struct format text_format = { "text", "*.txt *.text *.log", write_text };
