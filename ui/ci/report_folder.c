#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/output_file.h"
#include "base/strings.h"
#include "ui/ci/ci.h"
#include "ui/formats/format.h"

struct error *make_folders(const char *path)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    for (size_t end = 0; path[end];) {
        end += 1 + strcspn(path + end + 1, "/");
        const char *part = arena_strndup(&arena, path, end);
        if (access(part, F_OK) != 0 && mkdir(part, 0777) != 0 && errno != EEXIST)
            return error_create(errno, "cannot make the folder %s: %s", path, strerror(errno));
    }
    return NULL;
}

/* The process that hung, if the report is of one; or else the command. */
static const char *choose_subject(struct arena *arena, const struct ci *ci,
                                  const struct incident *incident)
{
    const char *name = ci->watchdog->command[0];
    int rank = -1;

    if (incident->report) {
        list_each(process, &incident->report->processes) {
            if (incident->victims.count && process->pid == incident->victims.items[0] &&
                process->command.count)
                name = process->command.items[0];
            if (process->target && rank < 0)
                rank = process->rank;
        }
    }
    name = path_base_name(name);
    return rank < 0 ? arena_printf(arena, "%.48s", name)
                    : arena_printf(arena, "%.48s-rank%d", name, rank);
}

/* Containers repeat host names and pids, so only the random part keeps parallel runs apart. */
static const char *choose_stem(struct arena *arena, const struct ci *ci,
                               const struct incident *incident)
{
    char host[HOST_NAME_MAX + 1] = "", date[32];
    time_t now = time(NULL);
    struct tm parts;

    gethostname(host, sizeof host - 1);
    strftime(date, sizeof date, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &parts));

    char *name = arena_printf(arena, "%s-%s-%s-%s", choose_subject(arena, ci, incident), host, date,
                              random_token(arena, 12));
    for (char *at = name; *at; at++)
        if (!(isascii(*at) && isalnum(*at)) && (at == name || !strchr("-_.", *at)))
            *at = '_';
    return arena_printf(arena, "%s%s%s", ci->report_directory,
                        string_ends_with(ci->report_directory, "/") ? "" : "/", name);
}

static struct error *save_text(const char *path, const char *text)
{
    struct output_file file;
    struct error *error = output_file_open(&file, path);

    if (error)
        return error;
    fputs(text, file.stream);
    return output_file_commit(&file);
}

struct error *report_folder_save(const struct ci *ci, const struct incident_account *account,
                                 struct arena *arena, const char **stem_ret)
{
    const struct render_options plain = { 0 };
    const char *stem = *stem_ret = choose_stem(arena, ci, account->incident);
    struct error *error = make_folders(ci->report_directory);

    if (!error)
        error = save_text(arena_printf(arena, "%s.txt", stem), account->text);
    if (error || !account->incident->report)
        return error;

    struct report noted = *account->incident->report;
    noted.notes.capacity = 0; /* so that adding makes a copy */
    list_add(arena, &noted.notes, arena_printf(arena, "hangtrace run: %s", account->headline));
    error = format_save(&json_format, arena_printf(arena, "%s.json", stem), &noted, 1, &plain);
    return error
               ? error
               : format_save(&html_format, arena_printf(arena, "%s.html", stem), &noted, 1, &plain);
}
