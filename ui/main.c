/* Picks the command. */
#include <ctype.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/strings.h"
#include "ui/cli/command.h"
#include "ui/cli/suggest.h"
#include "ui/commands/dump.h"

static const struct command *const commands[] = {
    &dump_command, &run_command, &view_command, &sample_command, NULL,
};

static void print_help(FILE *out)
{
    fputs("Usage: hangtrace [OPTION]... TARGET...\n"
          "       hangtrace COMMAND [OPTION]... [ARGUMENT]...\n"
          "\n"
          "Says why a process is stuck, and which thread is to blame. A TARGET is a process\n"
          "id, or the id of any of its threads. With no command it takes the options of\n"
          "dump, and opens an interactive view when it is on a terminal.\n"
          "\n"
          "Commands:\n",
          out);
    for (size_t i = 0; commands[i]; i++)
        fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n"
          "Options:\n"
          "  -h, --help     show this help; after a command, show that command's\n"
          "  -V, --version  show the version\n"
          "\n"
          "Examples:\n"
          "  hangtrace 4821                     explore a stuck process\n"
          "  hangtrace dump -o hang.html 4821   save a report for a ticket\n"
          "  hangtrace dump --name postgres     all stacks of several processes\n"
          "  hangtrace run 10m make test        fail a CI job at its first deadlock\n",
          out);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; commands[i]; i++)
        if (string_is(name, commands[i]->name))
            return commands[i];
    return NULL;
}

static int unknown_command(const char *word)
{
    struct suggestion suggestion = { .typed = word };

    for (size_t i = 0; commands[i]; i++)
        suggestion_offer(&suggestion, commands[i]->name);
    suggestion_offer(&suggestion, "help");
    if (suggestion.best)
        complain("unknown command '%s'; did you mean '%s'?", word, suggestion.best);
    else if (string_contains(word, "/") || string_contains(word, "."))
        complain("'%s' is no command or process id; to open a file: hangtrace view %s", word, word);
    else
        complain("'%s' is no command or process id; to select by name: hangtrace --name %s", word,
                 word);
    return STATUS_ERROR;
}

/* `hangtrace help [COMMAND]` */
static int help(char *topic)
{
    if (!topic || topic[0] == '-' || string_matches(topic, "help version")) {
        print_help(stdout);
        return finish_printing() ? EXIT_SUCCESS : STATUS_ERROR;
    }
    const struct command *command = find_command(topic);
    return command ? command->run(2, (char *[]){ topic, "--help", NULL }) : unknown_command(topic);
}

int main(int argc, char **argv)
{
    static char output_buffer[64 * 1024]; /* a large dump is tens of megabytes */

    setvbuf(stdout, output_buffer, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof output_buffer);
    setlocale(LC_CTYPE, ""); /* only the character set: numbers read and print alike everywhere */
    if (argc < 2) {
        print_help(stderr);
        return STATUS_ERROR;
    }

    const char *word = argv[1];
    const struct command *command = find_command(word);
    /* A write past `ulimit -f` then fails like any other. The command of `run` would inherit this.
     */
    if (command != &run_command)
        signal(SIGXFSZ, SIG_IGN);
    if (string_matches(word, "version --version -V") ||
        (command && string_is(argv[2], "--version"))) {
        puts("hangtrace " HANGTRACE_VERSION);
        return finish_printing() ? EXIT_SUCCESS : STATUS_ERROR;
    }
    if (command)
        return command->run(argc - 1, argv + 1);
    if (string_matches(word, "help --help -h"))
        return help(argv[2]);
    if (word[0] == '-' || isdigit((unsigned char)word[0]) || isspace((unsigned char)word[0]))
        return dump_or_explore(argc, argv);
    return unknown_command(word);
}
