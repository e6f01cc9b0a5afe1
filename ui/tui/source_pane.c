/* The lines around the selected frame. The path comes from the target, so it may name anything. */
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/strings.h"
#include "inspector/report/labels.h"
#include "ui/tui/state.h"
#include "unwind/files/files.h"

enum { LARGEST_SOURCE = 16 << 20, LONGEST_LINE = 1000, TAB_WIDTH = 8 };

/* The kernel's own files, some of which block or change when read, claim to be empty. */
static bool could_be_source(const struct stat *status)
{
    return status->st_size > 0 && status->st_size <= LARGEST_SOURCE;
}

static char *read_source(struct arena *arena, const char *path)
{
    struct stat status;

    CLEANUP(close_descriptor) int file = file_open_regular(path);
    if (file < 0 || fstat(file, &status) != 0 || !could_be_source(&status))
        return NULL;

    char *text = arena_alloc(arena, 1, status.st_size + 1);
    return read(file, text, status.st_size) > 0 ? text : NULL;
}

bool load_source(struct source_file *file, const struct report_frame *frame)
{
    if (!frame || !frame->file || frame->line < 1)
        return false;
    if (!string_is(file->path, frame->file)) {
        arena_deinit(&file->arena);
        *file = (struct source_file){ 0 };
        file->path = arena_strdup(&file->arena, frame->file);
        for (char *rest = read_source(&file->arena, file->path); rest && *rest;)
            list_add(&file->arena, &file->lines, strsep(&rest, "\n"));
    }
    return (size_t)frame->line <= file->lines.count;
}

static void add_source_line(struct page *page, const char *text, enum style style)
{
    char *rest = arena_strndup(&page->arena, text, LONGEST_LINE);
    size_t margin = page->column;

    if (string_ends_with(rest, "\r"))
        rest[strlen(rest) - 1] = '\0';
    while (rest) {
        page_put(page, style, strsep(&rest, "\t"));
        if (rest)
            page_pad(page, page->column + TAB_WIDTH - (page->column - margin) % TAB_WIDTH);
    }
}

void draw_source(const struct source_file *file, const struct report_frame *frame, struct area area)
{
    CLEANUP(page_deinit) struct page page = { 0 };

    page_add(&page, STYLE_SOURCE, " %s ", frame_source(&page.arena, frame));
    draw_title(take_top(&area, 1), page_end_line(&page)->text, false);
    for (size_t number = MAX(1, frame->line - area.height / 2);
         number <= file->lines.count && area.height > 0; number++) {
        bool current = number == (size_t)frame->line;
        page_add(&page, current ? STYLE_GOOD : STYLE_FAINT, "%c%5zu  ", current ? '>' : ' ',
                 number);
        add_source_line(&page, file->lines.items[number - 1], current ? STYLE_STRONG : STYLE_PLAIN);
        draw_line(take_top(&area, 1), page_end_line(&page)->text, 0);
    }
}
