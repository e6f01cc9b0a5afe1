#include "ui/formats/layout/crowd_text.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/strings.h"
#include "inspector/report/labels.h"
#include "ui/formats/layout/grouping.h"
#include "ui/formats/layout/wait_text.h"

enum { INDENT = 2, MOST_CALLERS = 5, MOST_OCCUPATIONS = 6 };

struct crowd_list split_into_crowds(struct arena *arena, const struct node_list *nodes,
                                    uint64_t (*key_of)(const struct node *))
{
    struct crowd_list crowds = { 0 };
    struct map by_key = { 0 };

    list_each(node, nodes) {
        uint64_t key = key_of(*node);
        struct node_list *crowd = map_get(&by_key, key);
        if (!crowd) {
            crowd = *list_add(arena, &crowds, arena_new(arena, struct node_list));
            map_put(arena, &by_key, key, crowd);
        }
        list_add(arena, crowd, *node);
    }
    return crowds;
}

void add_crowd_activity(struct page *page, const struct overview *overview,
                        const struct node_list *crowd)
{
    const struct node *first = crowd->items[0];
    uint64_t key = node_wait_key(first);
    bool alike = true;

    list_each(node, crowd)
        alike = alike && node_wait_key(*node) == key;
    if (!alike)
        page_put(page, STYLE_PLAIN, "wait for different things; the first ");
    add_activity(page, overview, first, alike ? crowd->count : 1);
}

/* The innermost function of a third party's library that `frame` has called into; or null. */
static const struct report_frame *passed_over(const struct report_stack *stack,
                                              const struct report_frame *frame)
{
    const struct report_frame *mpi = stack_mpi_call(stack);

    if (mpi && mpi < frame)
        return mpi;
    for (const struct report_frame *inner = stack->frames.items; inner < frame; inner++)
        if (inner->function && !inner->signal_return &&
            (!inner->library || string_matches(inner->file, "*/site-packages/* */dist-packages/*")))
            return inner;
    return NULL;
}

static uint64_t hash_frame(uint64_t key, const struct report_frame *frame)
{
    if (!frame)
        return key;
    key = hash_string(hash_string(key, frame->function), frame->file ?: frame->module);
    return hash_word(key, frame->line ? (uint64_t)frame->line : frame->offset);
}

/* Equal for threads at one spot in the code, whoever called that. */
static uint64_t spot_key(const struct node *node)
{
    return hash_frame(0, stack_telling_frame(node->stack));
}

static uint64_t callee_key(const struct node *node)
{
    const struct report_frame *frame = stack_telling_frame(node->stack);

    return frame ? hash_frame(0, passed_over(node->stack, frame)) : 0;
}

static bool all_share(const struct node_list *crowd, uint64_t (*key_of)(const struct node *))
{
    const struct node *first = crowd->items[0];
    uint64_t key = key_of(first);

    list_each(node, crowd)
        if ((*node)->stack != first->stack && key_of(*node) != key)
            return false;
    return true;
}

static bool all_have_function(const struct node_list *crowd, size_t depth, const char *function)
{
    list_each(node, crowd) {
        const struct report_stack *stack = (*node)->stack;
        if (depth >= stack->frames.count ||
            !string_is(stack->frames.items[depth].function, function))
            return false;
    }
    return true;
}

/* With no source line to look up, the callers' names must say what the wait is part of. */
static void add_callers(struct page *page, const struct node_list *crowd,
                        const struct report_frame *frame)
{
    const struct report_stack *stack = crowd->items[0]->stack;
    const struct report_frame *end = stack->frames.items + stack->frames.count;

    for (int named = 0; ++frame < end && !frame->guessed && named < MOST_CALLERS;) {
        if (!frame->function || frame->library)
            continue;
        if (!all_have_function(crowd, frame - stack->frames.items, frame->function))
            return;
        page_add(page, STYLE_PLAIN, " < %s", frame_brief_name(&page->arena, frame));
        named++;
    }
}

static void add_place(struct page *page, const struct node_list *crowd,
                      const struct report_frame *frame)
{
    const struct report_frame *inner = passed_over(crowd->items[0]->stack, frame);

    page_put(page, STYLE_PLAIN, "in ");
    page_put(page, STYLE_SOURCE, frame_place(&page->arena, frame));
    if (!frame->file && !frame->guessed)
        add_callers(page, crowd, frame);
    if (inner && all_share(crowd, callee_key))
        page_add(page, STYLE_PLAIN, ", inside %s", frame_place(&page->arena, inner));
}

void add_whereabouts(struct page *page, const struct node_list *crowd, size_t indent)
{
    const struct node *first = crowd->items[0];
    const struct report_frame *frame =
        all_share(crowd, spot_key) ? stack_telling_frame(first->stack) : NULL;
    double idle_seconds = first->thread->idle_seconds;

    list_each(node, crowd)
        idle_seconds = MIN(idle_seconds, (*node)->thread->idle_seconds);

    const char *idle = idle_words(&page->arena, idle_seconds);
    if (!frame && !idle)
        return;
    page_pad(page, indent);
    if (frame)
        add_place(page, crowd, frame);
    if (idle)
        page_add(page, STYLE_PLAIN, "%s%s", frame ? ", " : "", idle);
    page_end_line(page);
}

static bool spans_processes(const struct node_list *crowd)
{
    list_each(node, crowd)
        if ((*node)->process != crowd->items[0]->process)
            return true;
    return false;
}

void add_crowd_processes(struct page *page, const struct overview *overview,
                         const struct node_list *crowd, size_t indent)
{
    const char *title = title_words(&page->arena, crowd);

    page_pad(page, indent);
    if (!spans_processes(crowd))
        page_add(page, STYLE_PLAIN, "in process %s",
                 process_label(&page->arena, crowd->items[0]->process));
    else if (title)
        page_add(page, STYLE_PLAIN, "in processes titled \"%s\"", title);
    else
        page_add(page, STYLE_PLAIN, "in %s", name_processes(&page->arena, overview, crowd));
    page_end_line(page);
}

static uint64_t occupation_key(const struct node *node)
{
    const struct report_thread *thread = node->thread;
    struct group *group = node->group;

    if (!group->spot_key)
        group->spot_key = hash_word(spot_key(node), callee_key(node));

    uint64_t key = hash_title(group->spot_key, process_title(node->process));
    if (thread->wait)
        return hash_word(key, thread->wait->kind);
    return hash_word(hash_string(key, state_words(thread->state)), thread->spinning);
}

static uint64_t exact_occupation_key(const struct node *node)
{
    return hash_word(occupation_key(node), node_wait_key(node));
}

static bool is_at_work(const struct node *node)
{
    return !node->thread->wait && node->thread->state != 'Z';
}

static bool has_timeout(const struct node *node)
{
    return node->thread->wait && node->thread->wait->timed;
}

/* Those at work come first, then the user's own code, then larger crowds, then endless waits. */
static int compare_occupations(const void *left, const void *right)
{
    const struct node_list *a = *(const struct node_list *const *)left;
    const struct node_list *b = *(const struct node_list *const *)right;
    const struct node *x = a->items[0], *y = b->items[0];

    if (is_at_work(x) != is_at_work(y))
        return is_at_work(x) ? -1 : 1;
    if (x->place->own != y->place->own)
        return x->place->own ? -1 : 1;
    if (a->count != b->count)
        return COMPARE(b->count, a->count);
    return has_timeout(x) != has_timeout(y) ? COMPARE(has_timeout(x), has_timeout(y))
                                            : COMPARE(x, y);
}

static void add_occupation(struct page *page, const struct overview *overview,
                           const struct node_list *crowd)
{
    const struct node *first = crowd->items[0];

    page_pad(page, INDENT);
    page_put(page, STYLE_THREAD, crowd_label(&page->arena, crowd));
    if (overview->process_count > 1 && node_title(first))
        page_add(page, STYLE_PLAIN, ", titled \"%s\",", title_words(&page->arena, crowd));
    page_put(page, STYLE_PLAIN, " ");
    add_crowd_activity(page, overview, crowd);
    page_end_line(page);
    add_whereabouts(page, crowd, 2 * (size_t)INDENT);
    if (overview->verdict == VERDICT_ASLEEP)
        add_evidence(page, overview, first, 2 * (size_t)INDENT);
}

void add_occupations(struct page *page, const struct overview *overview, const char *heading)
{
    struct node_list told = { 0 }, untold = { 0 }, helpers = { 0 };

    list_each(node, &overview->nodes) {
        const struct report_thread *thread = node->thread;
        if (node->role == ROLE_OTHER && !node->carries_task && !node_awaits_lock(node))
            list_add(&page->arena, thread->helper || thread->housekeeping ? &helpers : &told, node);
    }
    if (!told.count)
        return;

    struct crowd_list crowds = split_into_crowds(&page->arena, &told, exact_occupation_key);
    if (crowds.count > MOST_OCCUPATIONS)
        crowds = split_into_crowds(&page->arena, &told, occupation_key);
    sort_pointers(&crowds, compare_occupations);
    page_end_line(page);
    page_add_line(page, 0, STYLE_STRONG, "", heading);
    for (size_t i = 0; i < crowds.count; i++) {
        if (i < MOST_OCCUPATIONS)
            add_occupation(page, overview, crowds.items[i]);
        else
            list_each(node, crowds.items[i])
                list_add(&page->arena, &untold, *node);
    }
    if (untold.count)
        page_add_line(page, INDENT, STYLE_FAINT, "",
                      arena_printf(&page->arena, "and %s in other places",
                                   count_nodes(&page->arena, &untold)));
    if (helpers.count)
        page_add_line(page, INDENT, STYLE_FAINT, "",
                      arena_printf(&page->arena, "and %s for a runtime's own work",
                                   count_nodes(&page->arena, &helpers)));
}
