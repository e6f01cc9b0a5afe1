/* GitHub Actions: workflow commands in the log, and Markdown in the step's summary. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/strings.h"
#include "base/text.h"
#include "ui/ci/ci.h"
#include "unwind/files/files.h"

/* A step shows 10 errors, and loses its whole summary if that is over 1 MiB. */
enum { MOST_ANNOTATIONS = 10, LARGEST_SUMMARY = 1000 * 1000, LONGEST_BLOCK = 60 * 1000 };

bool github_is_here(void)
{
    return string_is(getenv("GITHUB_ACTIONS"), "true");
}

static void put_escaped(FILE *out, const char *text, const char *special)
{
    for (; *text; text++)
        fprintf(out, strchr(special, *text) ? "%%%02X" : "%c", *text);
}

static void put_property(FILE *out, struct arena *arena, const char *text)
{
    put_escaped(out, text_printable(arena, text), "%:,");
}

/* Annotations name files from the top of the repository. */
static const char *in_repository(struct arena *arena, const char *file)
{
    const char *workspace = getenv("GITHUB_WORKSPACE");
    CLEANUP(free_pointer) char *top = workspace ? realpath(workspace, NULL) : NULL;
    /* realpath has no deadline, so it is tried only on a file that has just answered. */
    CLEANUP(close_descriptor) int opened = file_open_regular(file);
    CLEANUP(free_pointer) char *real = opened < 0 ? NULL : realpath(file, NULL);

    if (real && top && string_starts_with(real, arena_printf(arena, "%s/", top)))
        return arena_strdup(arena, real + strlen(top) + 1);
    return file;
}

static void annotate(FILE *out, const char *title, const struct report_frame *frame,
                     const char *message)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    fputs("::error title=", out);
    put_property(out, &arena, arena_printf(&arena, "hangtrace: %s", title));
    if (frame && frame->file && frame->line && !frame->library) {
        fputs(",file=", out);
        put_property(out, &arena, in_repository(&arena, frame->file));
        fprintf(out, ",line=%d", frame->line);
    }
    fputs("::", out);
    put_escaped(out, message, "%\r\n");
    fputc('\n', out);
}

/* The first thread of the finding that has a line of the program's own; culprits come first. */
static const struct report_frame *culprit_frame(const struct report *report,
                                                const struct report_finding *finding)
{
    const struct pid_list *lists[] = { &finding->threads, &finding->blocked };
    enum { MOST_TRIES = 16 };

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (size_t k = 0; k < lists[i]->count && k < MOST_TRIES; k++) {
            const struct report_frame *frame = own_frame(report, lists[i]->items[k]);
            if (frame && frame->line && !frame->library)
                return frame;
        }
    }
    return NULL;
}

/* Beside the culprit's, which is often in another file. */
static bool annotate_test(FILE *out, const struct incident_account *account)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    const struct report_test *test = account->test;

    if (test)
        annotate(out, arena_printf(&arena, "test %s", test->name),
                 &(struct report_frame){ .file = test->file, .line = test->line },
                 account->headline);
    return test;
}

void github_write_log(FILE *out, const struct incident_account *account)
{
    static const char *const activities[] = {
        [TREE_STUCK] = "stuck", [TREE_WORKING] = "slow", [TREE_UNKNOWN] = "slow or stuck"
    };
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    const struct report *report = account->incident->report;
    const char *token = random_token(&arena, 32);
    size_t annotations = 0;

    fprintf(out, "::stop-commands::%s\n%s\n::%s::\n", token, account->text, token);
    size_t most = MOST_ANNOTATIONS - annotate_test(out, account);
    for (size_t i = 0; report && i < report->findings.count && i < most; i++) {
        const struct report_finding *finding = &report->findings.items[i];
        if (!verdict_is_hang(finding->kind))
            continue;
        annotate(out, verdict_names[finding->kind], culprit_frame(report, finding),
                 arena_printf(&arena, "%s\n%s", text_printable(&arena, finding->summary),
                              account->headline));
        annotations++;
    }
    size_t leads = report && incident_lead(account->incident) ? report->leads.count : 0;
    for (size_t i = 0; i < leads && annotations < most; i++, annotations++) {
        const struct report_finding *lead = &report->leads.items[i];
        annotate(out, activities[account->incident->activity], culprit_frame(report, lead),
                 i ? text_printable(&arena, lead->summary) : account->headline);
    }
    if (!annotations)
        annotate(out, activities[account->incident->activity],
                 report ? own_frame(report, account->incident->latest_thread) : NULL,
                 arena_printf(&arena, "%s\n%s", account->headline,
                              account->place ? account->place : ""));
}

/* A code block, whose fence is longer than any run of backticks inside. Long text is cut. */
static const char *fenced(struct arena *arena, const char *text)
{
    size_t length = strnlen(text, LONGEST_BLOCK), longest = 2;

    while (text[length] && length && text[length - 1] != '\n')
        length--;
    for (size_t at = 0, run = 0; at < length; at++) {
        run = text[at] == '`' ? run + 1 : 0;
        longest = MAX(longest, run);
    }

    char *fence = memset(arena_alloc(arena, longest + 2, 1), '`', longest + 1);
    return arena_printf(arena, "%stext\n%.*s%s%s\n", fence, (int)length, text,
                        text[length] ? "(cut short; the log has the rest)\n" : "", fence);
}

struct error *github_add_summary(const struct ci *ci, const struct incident_account *account)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    const char *path = getenv("GITHUB_STEP_SUMMARY");
    struct stat facts = { 0 };

    if (!path || !*path)
        return NULL;

    const char *command = text_printable(&arena, command_line(&arena, ci->watchdog->command));
    const char *lead = arena_printf(&arena, "$ %s\n%s\n%s\n%s", command, account->headline,
                                    account->place ? account->place : "", account->cause);
    const char *summary = arena_printf(
        &arena, "\n### hangtrace\n\n%s\n<details><summary>Stacks</summary>\n\n%s\n</details>\n",
        fenced(&arena, lead), fenced(&arena, account->text));
    ssize_t size = (ssize_t)strlen(summary);

    /* One write, so that parallel runs do not mix. */
    CLEANUP(close_descriptor)
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file >= 0 && fstat(file, &facts) == 0 && facts.st_size + size > LARGEST_SUMMARY)
        return error_create(EFBIG, "the step summary is full, so this report is only in the log");
    if (file < 0 || write(file, summary, size) != size)
        return error_create(errno, "cannot write %s: %s", path, strerror(errno));
    return NULL;
}
