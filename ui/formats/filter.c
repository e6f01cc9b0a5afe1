#include "ui/formats/filter.h"

#include <errno.h>
#include <fnmatch.h>
#include <regex.h>

#include "base/strings.h"
#include "inspector/report/labels.h"
#include "ui/formats/layout/grouping.h"

static bool any_fits(const char *const *texts, size_t count, text_test *test, const void *wanted)
{
    for (size_t i = 0; i < count; i++)
        if (texts[i] && test(wanted, texts[i]))
            return true;
    return false;
}

bool thread_mentions(const struct report_thread *thread, text_test *test, const void *wanted)
{
    const char *texts[] = { thread->name, thread->runtime_name, thread->system_call,
                            thread->wait ? wait_object(thread->wait) : NULL };

    return any_fits(texts, COUNT_OF(texts), test, wanted);
}

bool title_mentions(const struct report_process *process, text_test *test, const void *wanted)
{
    const char *title = process_title(process);

    return title && test(wanted, title);
}

bool stack_mentions(const struct report_stack *stack, text_test *test, const void *wanted)
{
    list_each(frame, &stack->frames) {
        char place[256] = "";
        if (frame->file)
            snprintf(place, sizeof place, "%s:%d", path_base_name(frame->file), frame->line);

        const char *texts[] = { frame->function, frame->file, frame->module,
                                frame->file ? place : NULL };
        if (any_fits(texts, COUNT_OF(texts), test, wanted))
            return true;
    }
    return false;
}

struct error *thread_filter_check(const struct thread_filter *filter)
{
    regex_t expression;
    char why[128];

    if (!filter->grep)
        return NULL;

    int failure = regcomp(&expression, filter->grep, REG_EXTENDED | REG_NOSUB);
    if (!failure) {
        regfree(&expression);
        return NULL;
    }
    regerror(failure, &expression, why, sizeof why);
    return error_create(EINVAL,
                        "'%s' is not a regular expression: %s; put \\ before a plain ( or [",
                        filter->grep, why);
}

static bool fits_expression(const void *expression, const char *text)
{
    return regexec(expression, text, 0, NULL, 0) == 0;
}

static bool has_name(const char *name, const char *pattern)
{
    return name && (string_is(name, pattern) || fnmatch(pattern, name, 0) == 0);
}

static bool is_named(const struct node *node, const struct string_list *names)
{
    const struct report_thread *thread = node->thread;
    char id[24];

    if (!names->count)
        return true;
    snprintf(id, sizeof id, "%lld", node_id(node));
    list_each(name, names)
        if (string_is(*name, id) || has_name(thread->name, *name) ||
            has_name(thread->runtime_name, *name))
            return true;
    return false;
}

static struct node_list filter_members(struct arena *arena, const struct group *group,
                                       const struct string_list *names, const regex_t *expression)
{
    struct node_list kept = { 0 };
    bool all = !expression || (!group->folded && stack_mentions(group->members.items[0]->stack,
                                                                fits_expression, expression));

    list_each(node, &group->members)
        if (is_named(*node, names) &&
            (all || thread_mentions((*node)->thread, fits_expression, expression) ||
             title_mentions((*node)->process, fits_expression, expression) ||
             (group->folded && stack_mentions((*node)->stack, fits_expression, expression))))
            list_add(arena, &kept, *node);
    return kept;
}

struct shown select_groups(struct overview *overview, const struct render_options *options)
{
    struct arena *arena = &overview->arena;
    struct shown shown = { 0 };
    const struct thread_filter *filter = &options->filter;
    regex_t expression;
    bool greps = filter->grep && regcomp(&expression, filter->grep, REG_EXTENDED | REG_NOSUB) == 0;

    list_each(group, &overview->groups) {
        struct node_list kept =
            filter_members(arena, *group, &filter->threads, greps ? &expression : NULL);
        shown.hidden_count += (*group)->members.count - kept.count;
        /* Whoever asks for a housekeeping thread wants its stack. */
        if (options->ungrouped || ((*group)->folded && (greps || filter->threads.count)))
            list_each(node, &kept)
                list_add(arena, &shown.groups, group_of_one(node));
        else if (kept.count == (*group)->members.count)
            list_add(arena, &shown.groups, **group);
        else if (kept.count)
            list_add(arena, &shown.groups, group_of(arena, overview, &kept));
    }
    if (greps)
        regfree(&expression);
    return shown;
}
