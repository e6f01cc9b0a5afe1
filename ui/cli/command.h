/* What the commands share. Each is a file here, a line below and a row in main.c. */
#pragma once

#include "ui/cli/options.h"

enum { STATUS_NO_HANG = 0, STATUS_HANG = 1, STATUS_ERROR = 2 };

struct command {
    const char *name;
    const char *summary;                /* one line, for the list of commands */
    const char *usage;                  /* what follows the name: "[OPTION]... TARGET..." */
    const char *description;            /* lines of up to 80 columns, each with its newline */
    const char *examples;               /* likewise, indented by two */
    const struct option_group *options; /* up to a zeroed one */
    bool options_first;                 /* the first operand ends the options */
    int error_status;                   /* for a bad command line; 0 means STATUS_ERROR */
    int (*run)(int argc, char **argv);  /* argv[0] is not read. Returns the exit status */
};

extern const struct command dump_command, view_command, run_command, sample_command;

/*
 * Reads the options into `settings`, which holds the defaults, and returns the operands. It ends
 * the program after --help, and after complaining of a bad option.
 */
struct operands command_parse(const struct command *command, int argc, char **argv, void *settings);

/* Flushes stdout. Complains, and returns false, if any of it could not be written. */
bool finish_printing(void);

/* Prints "hangtrace: MESSAGE" as one line on stderr, with control characters made harmless. */
void complain(const char *format, ...) PRINTF(1, 2);
/* Complains of `error`, destroys it and returns STATUS_ERROR. */
int fail(struct error *error);
