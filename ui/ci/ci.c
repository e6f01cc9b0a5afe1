#include "ui/ci/ci.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "ui/cli/command.h"

const char *random_token(struct arena *arena, size_t digits)
{
    unsigned char *token = arena_alloc(arena, digits + 1, 1);

    if (getrandom(token, digits, 0) != (ssize_t)digits)
        snprintf((char *)token, digits + 1, "%d%lld", getpid(), (long long)clock_now());
    for (size_t i = 0; i < digits; i++)
        token[i] = "0123456789abcdef"[token[i] % 16];
    return (char *)token;
}

void ci_prepare(struct ci *ci)
{
    /* A closed standard stream stays closed for the command, but no file of ours may become it. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
    ci->journal = ci->junit_path ? memfd_create("hangtrace-journal", MFD_CLOEXEC) : -1;
    if (ci->junit_path) {
        void *shared = mmap(NULL, sizeof *ci->named_test, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        ci->named_test = allocated(shared == MAP_FAILED ? NULL : shared);
    }
}

static void complain_of(struct error *error)
{
    if (error)
        fail(error);
}

/*
 * One write where it can be, so that parallel runs do not mix. Another process may have made stderr
 * non-blocking, and stdio would then drop what does not fit: the end of GitHub's fence, for one.
 */
static void write_to_stderr(const char *text, size_t size)
{
    while (size) {
        ssize_t written = write(STDERR_FILENO, text, size);
        if (written < 0 && errno != EAGAIN)
            return;
        text += MAX(written, 0);
        size -= MAX(written, 0);
        /* After the last part too, which leaves room for the lines that follow. */
        poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, -1);
    }
}

static void write_log(const struct ci *ci, const struct incident_account *account)
{
    CLEANUP(free_pointer) char *text = NULL;
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));

    fputc('\n', out); /* the command may have left a line unfinished */
    if (github_is_here())
        github_write_log(out, account);
    else
        account_write(account, out, ci->color);
    fclose(out);
    write_to_stderr(text, size);
}

/* Files come first: stderr may be full, or its reader gone. */
void ci_report(void *context, const struct incident *incident)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    const struct ci *ci = context;
    struct error *errors[3] = { 0 };
    const char *stem = NULL;
    struct incident_account account;

    account_init(&account, &arena, ci, incident);
    if (ci->report_directory)
        errors[0] = report_folder_save(ci, &account, &arena, &stem);
    junit_note_test(ci, account.test);
    /* It is written again at the end, if we live that long. */
    if (ci->junit_path && dprintf(ci->journal, "%s\n", account.text) > 0)
        errors[1] = junit_save(ci, &(struct run_outcome){ .elapsed = incident->elapsed });
    if (github_is_here())
        errors[2] = github_add_summary(ci, &account);

    write_log(ci, &account);
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        complain_of(errors[i]);
    if (stem && !errors[0])
        complain("saved as %s.%s", stem, incident->report ? "{txt,json,html}" : "txt");
}

void ci_finish(void *context, const struct run_outcome *outcome)
{
    complain_of(junit_save(context, outcome));
}
