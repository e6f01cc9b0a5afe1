/* Valgrind's callgrind format. A thread's name stands as the outermost function. */
#include <inttypes.h>

#include "base/text.h"
#include "ui/samples/samples.h"

/* Objects, files and functions are numbered apart. A name is given with its number's first use. */
enum name_kind { OBJECT, SOURCE, FUNCTION, NAME_KINDS };

struct writer {
    FILE *out;
    struct arena arena;
    struct map numbers[NAME_KINDS];
};

static void write_name(struct writer *writer, const char *label, enum name_kind kind,
                       const char *name)
{
    struct map *numbers = &writer->numbers[kind];
    uint64_t key = hash_string(0, name = name && *name ? name : "???");
    size_t *number = map_get(numbers, key);

    if (number) {
        fprintf(writer->out, "%s=(%zu)\n", label, *number);
        return;
    }
    number = arena_new(&writer->arena, size_t);
    *number = numbers->count + 1;
    map_put(&writer->arena, numbers, key, number);
    fprintf(writer->out, "%s=(%zu) ", label, *number);
    text_put(writer->out, name);
    fputc('\n', writer->out);
}

static void write_function(struct writer *writer, const struct profile_node *node, bool called)
{
    const char *name = node->frame.function;

    write_name(writer, called ? "cob" : "ob", OBJECT, node->frame.module);
    write_name(writer, called ? "cfi" : "fl", SOURCE, node->frame.file);
    write_name(writer, called ? "cfn" : "fn", FUNCTION,
               node->caller ? name : arena_printf(&writer->arena, "thread %s", name));
}

static void write_cost(FILE *out, int line, struct sample_count cost)
{
    fprintf(out, "%d %" PRIu64 " %" PRIu64 "\n", line, cost.all, cost.running);
}

void samples_write_callgrind(FILE *out, const struct profile *profile)
{
    struct writer writer = { .out = out };

    fprintf(out, "# callgrind format\nversion: 1\ncreator: hangtrace\npid: %d\ncmd:", profile->pid);
    list_each(word, &profile->command) {
        fputc(' ', out);
        text_put(out, *word);
    }
    fprintf(out,
            "\npositions: line\n"
            "event: Wall : Samples, running or waiting\nevent: Running : Samples while running\n"
            "events: Wall Running\nsummary: %" PRIu64 " %" PRIu64 "\n",
            profile->samples.all, profile->samples.running);
    list_each(item, &profile->nodes) {
        const struct profile_node *node = *item;
        if (node->caller) {
            fputc('\n', out);
            write_function(&writer, node->caller, false);
            write_function(&writer, node, true);
            fprintf(out, "calls=%" PRIu64 " %d\n", node->total.all, node->frame.line);
            /* Readers add up the calls to a function, and its outermost call has these samples. */
            write_cost(out, node->caller->frame.line,
                       node->recursive ? (struct sample_count){ 0 } : node->total);
        }
        if (node->self.all) {
            fputc('\n', out);
            write_function(&writer, node, false);
            write_cost(out, node->frame.line, node->self);
        }
    }
    arena_deinit(&writer.arena);
}
