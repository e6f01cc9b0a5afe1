#include "ui/formats/layout/cause_text.h"

#include <ctype.h>
#include <string.h>

#include "base/strings.h"
#include "inspector/report/hung_tests.h"
#include "inspector/report/labels.h"
#include "ui/formats/layout/crowd_text.h"
#include "ui/formats/layout/grouping.h"
#include "ui/formats/layout/wait_text.h"

enum {
    INDENT = 2,
    WIDEST_LABEL = 32,
    MOST_CULPRITS = 20,
    MOST_TITLES = 4,
    MOST_WAITS = 8,
    MOST_PLACES = 40,
    MOST_PLACED_VICTIMS = 3, /* waits; with more, their places would push the hint off the screen */
};

static void add_verdict(struct page *page, enum verdict verdict)
{
    char *word = arena_strdup(&page->arena, verdict_names[verdict]);

    for (char *letter = word; *letter; letter++)
        *letter = (char)toupper(*letter);
    page_add(page, verdict_style(verdict), "%s", word);
}

/* Takes the verdict's place above a lead. */
static const char no_hang_proven[] = "NO HANG PROVEN";

static void add_scope(struct page *page, const struct overview *overview)
{
    if (overview->process_count == 1 && overview->nodes.count)
        page_put(page, STYLE_PLAIN, process_label(&page->arena, overview->nodes.items->process));
    else
        page_add(page, STYLE_PLAIN, "%zu process%s", overview->process_count,
                 overview->process_count == 1 ? "" : "es");
    if (overview->host_count > 1 && !overview->host_unknown)
        page_add(page, STYLE_PLAIN, " on %zu hosts", overview->host_count);
}

/* Its workers are in one place, so only their titles tell them apart. */
static bool is_crowd_of_processes(const struct cause *cause)
{
    return cause->finding->lead == LEAD_CROWD && cause->culprits.count &&
           cause->culprits.items[cause->culprits.count - 1]->process != cause->process;
}

static void add_finding_line(struct page *page, const struct overview *overview,
                             const struct cause *cause, bool is_headline)
{
    const char *summary = cause->finding->summary;
    bool is_lead = cause->finding->lead;

    if (is_lead)
        page_put(page, STYLE_WARNING, is_headline ? no_hang_proven : "LEAD");
    else
        add_verdict(page, cause->finding->kind);
    page_add(page, STYLE_PLAIN, " in ");
    if (cause->repeats.count > (overview->report_count == 1))
        page_put(page, STYLE_PLAIN, name_processes(&page->arena, overview, &cause->repeats));
    else if (cause->process && (is_lead || verdict_is_hang(cause->finding->kind)) &&
             (overview->report_count > 1 || !is_crowd_of_processes(cause)))
        page_put(page, STYLE_PLAIN, process_label(&page->arena, cause->process));
    else
        add_scope(page, overview);
    page_add(page, STYLE_PLAIN, !summary ? "." : is_lead && is_headline ? ", but " : ": ");
    if (summary)
        page_add(page, STYLE_STRONG, "%s%s", summary, string_ends_with(summary, ".") ? "" : ".");
    page_end_line(page);
}

/* A call into a library such as MPI says more than its caller; one into libc says less. */
static const char *place_words(struct arena *arena, const struct report_stack *stack)
{
    const struct report_frame *frame = stack_telling_frame(stack);

    if (!frame)
        return "with no stack";

    const char *place = frame_place(arena, frame);
    const struct report_frame *callee = frame > stack->frames.items ? frame - 1 : frame;
    if (callee == frame || !callee->function || !callee->module || callee->inlined ||
        frame_in_libc(callee))
        return arena_printf(arena, "in %s", place);

    const char *name = frame_name(arena, callee);
    return arena_printf(arena, "in %s, called from %s", name + string_starts_with(name, "PMPI_"),
                        place);
}

static bool has_places(const struct overview *overview)
{
    return overview->places.count && (overview->report_count > 1 || overview->rank_count > 1);
}

/* Otherwise the headline is about the ranks or reports as a whole. */
static bool leads_with_finding(const struct overview *overview)
{
    return overview->causes.count &&
           (!has_places(overview) ||
            (overview->report_count == 1 && overview->verdict > VERDICT_SPINNING));
}

void add_headline(struct page *page, const struct overview *overview)
{
    if (leads_with_finding(overview)) {
        add_finding_line(page, overview, overview->causes.items[0], true);
        return;
    }
    bool hangs = verdict_is_hang(overview->verdict);
    if (overview->has_leads && !hangs)
        page_put(page, STYLE_WARNING, no_hang_proven);
    else
        add_verdict(page, overview->verdict);
    page_put(page, STYLE_PLAIN, hangs || overview->has_leads ? " among " : ": no hang found in ");
    add_scope(page, overview);

    const struct code_place *const *places =
        (const struct code_place *const *)overview->places.items;
    size_t count = overview->places.count;
    if (has_places(overview) && places[0]->speakers.count < places[count - 1]->speakers.count) {
        bool tied = places[0]->speakers.count == places[1]->speakers.count;
        page_put(page, STYLE_PLAIN,
                 tied ? ". Odd ones out, the first of them: " : ". Odd one out: ");
        page_add(page, STYLE_STRONG, "%s %s",
                 name_processes(&page->arena, overview, &places[0]->speakers),
                 place_words(&page->arena, places[0]->speakers.items[0]->stack));
    }
    page_add(page, STYLE_PLAIN, ".");
    page_end_line(page);
}

static void add_more(struct page *page, size_t count, size_t most, const char *noun)
{
    if (count > most)
        page_add_line(page, INDENT, STYLE_FAINT, "",
                      arena_printf(&page->arena, "and %zu more %s%s", count - most, noun,
                                   plural(count - most)));
}

static size_t widen(struct page *page, size_t width, const char *label)
{
    size_t needed = page_measure(page, label);

    return needed > width && needed <= WIDEST_LABEL ? needed : width;
}

void add_places(struct page *page, const struct overview *overview)
{
    const char *labels[MOST_PLACES];
    size_t shown = 0;
    size_t width = 0;

    if (!has_places(overview))
        return;
    for (; shown < overview->places.count && shown < MOST_PLACES; shown++) {
        labels[shown] =
            name_processes(&page->arena, overview, &overview->places.items[shown]->speakers);
        width = widen(page, width, labels[shown]);
    }
    for (size_t i = 0; i < shown; i++) {
        const struct node_list *speakers = &overview->places.items[i]->speakers;
        const struct node *node = speakers->items[0];
        page_pad(page, INDENT);
        page_put(page, STYLE_THREAD, labels[i]);
        page_pad(page, INDENT + width);
        page_add(page, STYLE_PLAIN, "  %s", place_words(&page->arena, node->stack));
        if (speakers->count == 1)
            page_add(page, STYLE_FAINT, "; %s%s%s %s", thread_label(&page->arena, node->thread),
                     node->report->host ? " on " : "", node->report->host ? node->report->host : "",
                     activity_words(&page->arena, node, 1));
        page_end_line(page);
    }
    add_more(page, overview->places.count, MOST_PLACES, "place");
}

static uint64_t culprit_key(const struct node *node)
{
    return hash_word((uintptr_t)node->group, node_wait_key(node));
}

static uint64_t title_key(const struct node *node)
{
    return hash_title(1, process_title(node->process));
}

static void add_culprits(struct page *page, const struct overview *overview,
                         const struct cause *cause, struct map *explained)
{
    bool by_title = is_crowd_of_processes(cause);
    struct crowd_list crowds =
        split_into_crowds(&page->arena, &cause->culprits, by_title ? title_key : culprit_key);
    size_t most = by_title ? MOST_TITLES : MOST_CULPRITS;
    size_t shown = crowds.count < most ? crowds.count : most;
    size_t width = 0, told = 0;

    for (size_t i = 0; i < shown; i++)
        width = widen(page, width, crowd_label(&page->arena, crowds.items[i]));
    for (size_t i = 0; i < shown; i++) {
        const struct node_list *crowd = crowds.items[i];
        const struct node *node = crowd->items[0];
        size_t column = INDENT + width + 2;
        page_pad(page, INDENT);
        page_put(page, STYLE_THREAD, crowd_label(&page->arena, crowd));
        page_pad(page, page->column < column ? column : page->column + 1);
        add_crowd_activity(page, overview, crowd);
        page_end_line(page);
        add_whereabouts(page, crowd, column);
        if (by_title || node->process != cause->process ||
            crowd->items[crowd->count - 1]->process != node->process)
            add_crowd_processes(page, overview, crowd, column);
        if (node->thread->situation &&
            !string_contains(cause->finding->situation, node->thread->situation))
            page_add_line(page, column, STYLE_WARNING, "", node->thread->situation);
        add_evidence(page, overview, node, column);
        add_holds(page, node, column);
        map_put(&page->arena, explained, node_wait_key(node), node);
        told += crowd->count;
    }
    add_more(page, cause->culprits.count, told, "thread");
}

/* A line for each thing that `nodes` wait for. Holders that are `explained` are not so again. */
static void add_waits(struct page *page, const struct overview *overview, const char *label,
                      const struct node_list *nodes, const struct map *explained)
{
    struct crowd_list crowds = split_into_crowds(&page->arena, nodes, node_wait_key);

    for (size_t i = 0; i < crowds.count && i < MOST_WAITS; i++) {
        const struct node_list *crowd = crowds.items[i];
        const struct node *first = crowd->items[0];
        size_t column = INDENT + strlen(label);
        page_add(page, STYLE_PLAIN, "%*s", (int)column, i ? "" : label);
        page_put(page, STYLE_THREAD, crowd_label(&page->arena, crowd));
        page_add(page, STYLE_PLAIN, " ");
        add_activity(page, overview, first, crowd->count);
        page_end_line(page);
        if (!*label || crowds.count <= MOST_PLACED_VICTIMS)
            add_whereabouts(page, crowd, column + INDENT);
        if (!map_get(explained, node_wait_key(first)))
            add_evidence(page, overview, first, column + INDENT);
    }
    add_more(page, crowds.count, MOST_WAITS, "wait");
}

static void add_finding_body(struct page *page, const struct overview *overview,
                             const struct cause *cause)
{
    const struct report_finding *finding = cause->finding;
    size_t culprits = cause->culprits.count;
    struct map explained = { 0 };

    if (culprits)
        page_end_line(page);
    if (culprits && cause->repeats.count > 1) {
        struct node_list one = { .items = cause->repeats.items, .count = 1 };
        page_add_line(
            page, INDENT, STYLE_FAINT, "For example, in ",
            arena_printf(&page->arena, "%s:", name_processes(&page->arena, overview, &one)));
    }
    add_culprits(page, overview, cause, &explained);
    if (cause->victims.count || finding->situation || finding->way_out || finding->hint)
        page_end_line(page);

    const char *behind = culprits == 1 ? "Behind it: " : "Behind them: ";
    add_waits(page, overview, culprits ? behind : "", &cause->victims, &explained);
    page_add_line(page, INDENT, STYLE_PLAIN, "Situation: ", finding->situation);
    page_add_line(page, INDENT, STYLE_PLAIN, "Possible way out: ", finding->way_out);
    page_add_line(page, INDENT, STYLE_PLAIN, "Hint: ", finding->hint);
}

static void add_other_waits(struct page *page, const struct overview *overview)
{
    struct node_list waiters = { 0 };

    list_each(node, &overview->nodes)
        if (node->role == ROLE_OTHER && !node->thread->helper && !node->carries_task &&
            node_awaits_lock(node))
            list_add(&page->arena, &waiters, node);
    if (!waiters.count || overview->report_count > 1)
        return;
    page_end_line(page);
    page_add_line(page, 0, STYLE_STRONG, "", "Waiting for locks, but not found to be stuck:");
    add_waits(page, overview, "", &waiters, &(struct map){ 0 });
}

/* The ranks of one job are often all in the same test, which is then named once. */
static void add_tests(struct page *page, const struct overview *overview)
{
    struct map said = { 0 };

    for (size_t i = 0; i < overview->report_count && said.count < MOST_WAITS; i++) {
        const char *words = describe_tests(&page->arena, &overview->reports[i]);
        if (!words || map_get(&said, hash_string(0, words)))
            continue;
        map_put(&page->arena, &said, hash_string(0, words), words);
        page_add(page, STYLE_STRONG, "%c%s.", toupper(*words), words + 1);
        page_end_line(page);
    }
}

static void add_series(struct page *page, const struct overview *overview)
{
    const struct string_list *lines = &overview->reports->series;

    for (size_t i = 0; overview->report_count == 1 && i < lines->count; i++)
        page_add_line(page, i ? INDENT : 0, i ? STYLE_PLAIN : STYLE_STRONG, "", lines->items[i]);
}

/* Then the thread that should have ended the wait is one of those that no finding names. */
static bool awaits_unknown_waker(const struct overview *overview)
{
    const struct cause *cause = overview->causes.count ? overview->causes.items[0] : NULL;

    if (!cause || !cause->culprits.count)
        return false;

    const struct node *culprit = cause->culprits.items[0];
    const struct report_wait *wait = culprit->thread->wait;
    return wait && !node_awaits_lock(culprit) && !wait->wakers.count &&
           (cause->finding->kind == VERDICT_ABANDONED || cause->finding->lead == LEAD_PARKED ||
            cause->finding->lead == LEAD_RESULT);
}

void add_causes(struct page *page, const struct overview *overview)
{
    add_headline(page, overview);
    add_tests(page, overview);
    add_series(page, overview);
    if (has_places(overview))
        page_end_line(page);
    add_places(page, overview);
    list_each(cause, &overview->causes) {
        if (!leads_with_finding(overview) || cause > overview->causes.items) {
            page_end_line(page);
            add_finding_line(page, overview, *cause, false);
        }
        add_finding_body(page, overview, *cause);
    }
    if (!verdict_is_hang(overview->verdict) && !overview->has_leads && !has_places(overview))
        add_occupations(page, overview, NULL);
    else if (!has_places(overview) && awaits_unknown_waker(overview))
        add_occupations(page, overview, "The other threads:");
    add_other_waits(page, overview);
}
