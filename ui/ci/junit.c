#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/output_file.h"
#include "base/strings.h"
#include "base/text.h"
#include "ui/ci/ci.h"

/* libxml2, which many readers use, refuses a text node of 10 MB. */
enum { LONGEST_TEXT = 4 << 20 };

static char *read_journal(struct arena *arena, int journal)
{
    struct stat facts = { 0 };

    fstat(journal, &facts);
    size_t size = facts.st_size < LONGEST_TEXT ? facts.st_size : LONGEST_TEXT;
    char *text = arena_alloc(arena, size + 1, 1);
    if (size && pread(journal, text, size, 0) < facts.st_size)
        return arena_printf(arena, "%s\n(cut short)\n", text);
    return text;
}

static void write_attribute(FILE *out, const char *name, const char *value)
{
    fprintf(out, " %s=\"", name);
    text_put_markup(out, value);
    fputc('"', out);
}

static void write_failure(FILE *out, struct arena *arena, char *journal,
                          const struct run_outcome *outcome)
{
    const char *message = journal + strcspn(journal, " ") + (*journal != '\0');

    if (*journal)
        message = arena_strndup(arena, message, strcspn(message, "\n"));
    else if (outcome->hung)
        message = "the command was ended as hung; there is no report";
    else if (outcome->signal)
        message = arena_printf(arena, "the command died of signal %d (%s)", outcome->signal,
                               strsignal(outcome->signal));
    else
        message = arena_printf(arena, "the command exited with status %d", outcome->exit_status);

    fputs("      <failure", out);
    write_attribute(out, "type", *journal || outcome->hung ? "hang" : "status");
    write_attribute(out, "message", message);
    fputc('>', out);
    for (const char *line; (line = strsep(&journal, "\n")) && (journal || *line);) {
        text_put_markup(out, line);
        fputc('\n', out);
    }
    fputs("</failure>\n", out);
}

void junit_note_test(const struct ci *ci, const struct report_test *test)
{
    struct named_test *named = ci->named_test;

    if (!test || !named || *named->name)
        return;
    snprintf(named->file, sizeof named->file, "%s", test->file ? test->file : "");
    named->line = test->line;
    snprintf(named->name, sizeof named->name, "%s", test->name);
}

static void write_name(FILE *out, struct arena *arena, const struct ci *ci)
{
    const struct named_test *test = ci->named_test;

    write_attribute(out, "name",
                    *test->name ? test->name : command_line(arena, ci->watchdog->command));
    if (*test->file)
        write_attribute(out, "file", test->file);
    if (test->line)
        fprintf(out, " line=\"%d\"", test->line);
}

struct error *junit_save(const struct ci *ci, const struct run_outcome *outcome)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    const char *path = ci->junit_path;
    char *journal = read_journal(&arena, ci->journal);
    bool failed = *journal || outcome->hung || outcome->exit_status;
    double seconds = (double)outcome->elapsed / (double)SECOND;
    struct output_file file;

    /* If this fails, so does the open, which names the file. */
    error_destroy(make_folders(arena_strndup(&arena, path, path_base_name(path) - path)));
    struct error *error = output_file_open(&file, path);
    if (error)
        return error;

    const char *totals = arena_printf(
        &arena, "name=\"hangtrace\" tests=\"1\" failures=\"%d\" errors=\"0\" time=\"%.3f\"", failed,
        seconds);
    fprintf(file.stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n  <testsuite %s>\n"
            "    <testcase classname=\"hangtrace\" time=\"%.3f\"",
            totals, totals, seconds);
    write_name(file.stream, &arena, ci);
    fputs(">\n", file.stream);
    if (failed)
        write_failure(file.stream, &arena, journal, outcome);
    fputs("    </testcase>\n  </testsuite>\n</testsuites>\n", file.stream);
    return output_file_commit(&file);
}
