#include "ui/commands/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/strings.h"
#include "ui/tui/tui.h"

static struct error *parse_format(const char *text, void *field)
{
    const struct format **format = field;

    *format = format_named(text);
    return *format ? NULL : error_create(EINVAL, "'%s' is not one of " FORMAT_NAMES, text);
}

static struct error *parse_color(const char *text, void *field)
{
    static const char *const words[] = {
        [COLOR_AUTO] = "auto tty",
        [COLOR_ALWAYS] = "always yes force",
        [COLOR_NEVER] = "never no none",
    };

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (string_matches(text, words[i])) {
            *(enum color_choice *)field = i;
            return NULL;
        }
    return error_create(EINVAL, "'%s' is not one of auto, always or never", text);
}

static struct error *parse_threads(const char *text, void *field)
{
    struct output *output = field;
    size_t before = output->render.filter.threads.count;

    for (char *rest = arena_strdup(&output->arena, text), *one; (one = strsep(&rest, ","));)
        if (*(one += strspn(one, " ")))
            list_add(&output->arena, &output->render.filter.threads, one);
    if (output->render.filter.threads.count == before)
        return error_create(EINVAL, "its value is empty");
    return NULL;
}

static struct error *parse_grep(const char *text, void *field)
{
    struct thread_filter *filter = field;
    struct error *error = option_pattern(text, &filter->grep);

    return error ? error : thread_filter_check(filter);
}

#define FIELD(name) offsetof(struct output, name)

const struct option_row output_option_rows[] = {
    { "format", 'f', "FORMAT", FORMAT_NAMES "; by default, what FILE's extension says, or text",
      parse_format, FIELD(format) },
    { "output", 'o', "FILE", "write to FILE, which is replaced only by a whole report", option_text,
      FIELD(path) },
    { "color", 0, "WHEN", "auto, always or never; auto honours NO_COLOR", parse_color,
      FIELD(color) },
    { "no-group", 0, NULL, "print each thread on its own, and recursion and names in full",
      option_flag, FIELD(render.ungrouped) },
    { "thread", 0, "THREADS",
      "print only the stacks of these threads: ids or names, comma-separated; * is a wildcard",
      parse_threads, 0 },
    { "grep", 0, "REGEX", "print only the stacks whose thread, wait or frames match", parse_grep,
      FIELD(render.filter) },
    { 0 },
};

void output_deinit(struct output *output)
{
    if (output->file.stream)
        output_file_abandon(&output->file);
    arena_deinit(&output->arena);
}

bool output_is_interactive(const struct output *output)
{
    return !output->format && !output->path && tui_available();
}

static bool terminal_wants_color(void)
{
    const char *no_color = getenv("NO_COLOR");

    return isatty(STDOUT_FILENO) && !(no_color && no_color[0]) &&
           !string_is(getenv("TERM"), "dumb");
}

void output_settle(struct output *output)
{
    if (string_is(output->path, "-"))
        output->path = NULL;
    if (!output->format && output->path)
        output->format = format_for_path(output->path);
    if (!output->format)
        output->format = &text_format;
    output->render.color = output->color == COLOR_ALWAYS ||
                           (output->color == COLOR_AUTO && !output->path && terminal_wants_color());
}

struct error *output_open(struct output *output)
{
    struct output_file file;

    if (!output->path || output->file.stream)
        return NULL;

    struct error *error = output_file_open(&file, output->path);
    if (!error)
        output->file = file;
    return error;
}

struct error *output_write(struct output *output, const struct report *reports, size_t count)
{
    if (!output->path)
        return format_write(output->format, stdout, reports, count, &output->render);

    struct error *error = output_open(output);
    if (!error)
        output->format->write(output->file.stream, reports, count, &output->render);
    return error;
}

struct error *output_finish(struct output *output)
{
    struct error *error = output->file.stream ? output_file_commit(&output->file) : NULL;

    output->file.stream = NULL;
    return error;
}
