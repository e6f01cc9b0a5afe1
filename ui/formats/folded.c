#include "ui/formats/folded.h"

#include "base/strings.h"
#include "base/text.h"
#include "inspector/report/labels.h"
#include "ui/formats/filter.h"

/* The format has no way to quote its separator. */
static void put_name(struct arena *arena, FILE *out, const char *name)
{
    for (const char *at = text_printable(arena, name); *at; at++)
        fputc(*at == ';' ? ':' : *at, out);
}

void folded_write_line(FILE *out, const char *root, const struct report_stack *stack, size_t count)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    put_name(&arena, out, root);
    for (size_t i = stack->frames.count; i-- > 0;) {
        fputc(';', out);
        put_name(&arena, out, frame_name(&arena, &stack->frames.items[i]));
    }
    fprintf(out, " %zu\n", count);
}

struct folded_line {
    const char *root;
    const struct report_stack *stack;
    size_t count;
};

static const char *root_of(struct arena *arena, const struct node *node, bool ungrouped)
{
    const struct string_list *command = &node->process->command;

    if (ungrouped)
        return thread_label(arena, node->thread);
    return command->count ? path_base_name(command->items[0]) : "[unknown]";
}

static uint64_t hash_names(struct arena *arena, const struct report_stack *stack)
{
    uint64_t key = 0;

    list_each(frame, &stack->frames)
        key = hash_string(key, frame_name(arena, frame));
    return key;
}

static void write_folded(FILE *out, const struct report *reports, size_t count,
                         const struct render_options *options)
{
    CLEANUP(overview_deinit) struct overview overview;
    struct arena *arena = &overview.arena;
    struct LIST_OF(struct folded_line *) lines = { 0 };
    struct map known = { 0 };

    overview_init(&overview, reports, count);

    struct shown shown = select_groups(&overview, options);
    list_each(group, &shown.groups) {
        CLEANUP(arena_deinit) struct arena scratch = { 0 };
        uint64_t names = hash_names(&scratch, group->members.items[0]->stack);
        list_each(node, &group->members) {
            const char *root = root_of(arena, *node, options->ungrouped);
            if (group->folded)
                names = hash_names(&scratch, (*node)->stack);
            struct folded_line *line = map_get(&known, hash_string(names, root));
            if (!line) {
                line = *list_add(arena, &lines, arena_new(arena, struct folded_line));
                *line = (struct folded_line){ .root = root, .stack = (*node)->stack };
                map_put(arena, &known, hash_string(names, root), line);
            }
            line->count++;
        }
    }
    list_each(line, &lines)
        folded_write_line(out, (*line)->root, (*line)->stack, (*line)->count);
}

const struct format folded_format = { "folded", "*.folded *.collapsed", write_folded };
