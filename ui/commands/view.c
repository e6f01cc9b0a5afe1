/* `hangtrace view` */
#include <errno.h>
#include <sys/stat.h>

#include "ui/cli/command.h"
#include "ui/commands/inspect_settings.h"
#include "ui/commands/output.h"
#include "ui/commands/report_files.h"
#include "ui/tui/tui.h"

struct view {
    struct report_files files;
    struct output output;
};

static void view_deinit(struct view *view)
{
    report_set_deinit(&view->files.set);
    output_deinit(&view->output);
}

static struct error *load(struct report_files *files, struct operands operands)
{
    if (!operands.count)
        return error_create(EINVAL, "no file; give saved reports, a folder of them, a core file, "
                                    "or - for standard input");
    for (size_t i = 0; i < operands.count; i++) {
        struct error *error = report_files_load(files, operands.items[i]);
        if (error)
            return error;
    }

    /* The missing rank may be the one to blame, so the result says so wherever it goes. */
    struct report *first = files->set.reports.items;
    list_each(reason, &files->left_out) {
        complain("left out: %s", *reason);
        list_add(&first->arena, &first->notes,
                 arena_printf(&first->arena, "left out: %s", *reason));
    }
    return NULL;
}

/* Only JSON that becomes JSON loses nothing, and the hang may never come again. */
static struct error *protect_inputs(const struct output *output, struct operands operands)
{
    struct stat written, input;

    if (!output->path || stat(output->path, &written) != 0 || !S_ISREG(written.st_mode) ||
        (output->format == &json_format && !is_elf_file(output->path)))
        return NULL;
    for (size_t i = 0; i < operands.count; i++)
        if (stat(operands.items[i], &input) == 0 && input.st_dev == written.st_dev &&
            input.st_ino == written.st_ino)
            return error_create(EINVAL, "%s is also an input; give --output another name",
                                output->path);
    return NULL;
}

static struct error *show(struct output *output, bool interactive, const struct report *reports,
                          size_t count)
{
    enum verdict shown;

    if (interactive)
        return tui_run(&(struct tui_source){ .reports = reports, .count = count }, &output->render,
                       &shown);

    struct error *error = output_write(output, reports, count);
    return error ? error : output_finish(output);
}

static int run_view(int argc, char **argv)
{
    CLEANUP(view_deinit) struct view view = { .files.inspect = default_inspect_options() };
    const struct report_set *set = &view.files.set;
    struct operands operands = command_parse(&view_command, argc, argv, &view);
    bool interactive = output_is_interactive(&view.output);

    output_settle(&view.output);

    struct error *error = protect_inputs(&view.output, operands) ?: load(&view.files, operands);
    if (!error)
        error = show(&view.output, interactive, set->reports.items, set->reports.count);
    if (error)
        return fail(error);
    list_each(report, &set->reports)
        if (verdict_is_hang(report->verdict))
            return STATUS_HANG;
    return STATUS_NO_HANG;
}

static const struct option_row core_rows[] = {
    { "exe", 0, "FILE", "the program that dumped the core, if it has moved", option_text,
      offsetof(struct core_options, program) },
    { "sysroot", 0, "DIR", "a copy of the root file system that it ran under", option_text,
      offsetof(struct core_options, sysroot) },
    { 0 },
};

const struct command view_command = {
    .name = "view",
    .summary = "open saved reports and core files, or convert them",
    .usage = "[OPTION]... FILE...",
    .description =
        "A FILE is a saved JSON report, a folder of them, a core file, or - for standard\n"
        "input. Several are merged, odd ones first. On a terminal it opens the\n"
        "interactive view, unless --format or --output is given.\n"
        "Exit status: 0 no hang found, 1 hang found, 2 could not read.\n",
    .examples = "  hangtrace view hang.json\n"
                "  hangtrace view -o hang.html hang.json\n"
                "  hangtrace view reports/\n"
                "  hangtrace view core.4821 --exe ./server\n",
    .options =
        (const struct option_group[]){
            { "Output", output_option_rows, offsetof(struct view, output) },
            { "Core files", core_rows, offsetof(struct view, files.core) },
            { NULL, symbol_option_rows, offsetof(struct view, files.inspect) },
            { 0 },
        },
    .run = run_view,
};
