#include "ui/cli/command.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/output_file.h"
#include "base/text.h"

static void print_help(const struct command *command)
{
    printf("Usage: hangtrace %s %s\n\n%s", command->name, command->usage, command->description);
    options_print(command->options, stdout);
    printf("\nExamples:\n%s", command->examples);
}

struct operands command_parse(const struct command *command, int argc, char **argv, void *settings)
{
    int error_status = command->error_status ? command->error_status : STATUS_ERROR;
    struct operands operands;
    struct error *error =
        options_parse(command->options, command->options_first, argc, argv, settings, &operands);

    if (error) {
        fail(error);
        exit(error_status);
    }
    if (operands.help) {
        print_help(command);
        exit(finish_printing() ? EXIT_SUCCESS : error_status);
    }
    return operands;
}

bool finish_printing(void)
{
    struct error *error = output_flush(stdout, "to standard output");

    if (!error)
        return true;
    fail(error);
    return false;
}

void complain(const char *format, ...)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    va_list values;

    va_start(values, format);
    const char *message = arena_vprintf(&arena, format, values);
    va_end(values);
    fprintf(stderr, "hangtrace: %s\n", text_printable(&arena, message));
}

int fail(struct error *error)
{
    complain("%s", error->message);
    error_destroy(error);
    return STATUS_ERROR;
}
