/* Saving what the view shows. */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/strings.h"
#include "ui/tui/state.h"

static const char *unused_name(struct arena *arena, const struct overview *overview)
{
    const char *stem = "hangtrace-merged";
    struct stat status;

    if (overview->report_count == 1 && overview->reports->processes.count)
        stem = arena_printf(arena, "hangtrace-%d", overview->reports->processes.items->pid);

    const char *name = arena_printf(arena, "%s.json", stem);
    for (int number = 2; lstat(name, &status) == 0; number++)
        name = arena_printf(arena, "%s-%d.json", stem, number);
    return name;
}

void save_report(struct tui *tui, const char *path)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    const struct overview *overview = &tui->overview;
    const char *home = getenv("HOME");

    if (!path)
        path = unused_name(&arena, overview);
    else if (home && string_starts_with(path, "~/"))
        path = arena_printf(&arena, "%s%s", home, path + 1);

    const struct format *format = format_for_path(path);
    CLEANUP(error_cleanup)
    struct error *error = format_save(format ? format : &json_format, path, overview->reports,
                                      overview->report_count, &(struct render_options){ 0 });
    if (error)
        tui_say(tui, "Not saved: %s. S saves elsewhere.", error->message);
    else
        tui_say(tui, "Saved %s", path);
}
