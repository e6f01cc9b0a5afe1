/* The line at the bottom that asks for a search, a filter or a file name. */
#include <string.h>

#include "ui/tui/state.h"
#include "ui/tui/terminal.h"

void prompt_open(struct tui *tui, enum prompt prompt)
{
    tui->prompt = prompt;
    snprintf(tui->input, sizeof tui->input, "%s",
             prompt == PROMPT_FILTER ? tui->choices.filter : "");
}

void search_again(struct tui *tui, int step)
{
    if (!*tui->search)
        tui_say(tui, "Press / to search.");
    else if (!rows_search(&tui->rows, &tui->choices, tui->search, step))
        tui_say(tui, "No thread has '%s'.", tui->search);
}

static void accept_input(struct tui *tui, enum prompt prompt)
{
    if (prompt == PROMPT_SAVE && *tui->input)
        save_report(tui, tui->input);
    if (prompt != PROMPT_SEARCH)
        return;
    if (*tui->input)
        snprintf(tui->search, sizeof tui->search, "%s", tui->input);
    search_again(tui, !*tui->input);
}

static void edit(char *text, size_t size, int key)
{
    size_t length = strlen(text);

    if (key == KEY_BACKSPACE || key == 0x7f || key == '\b') {
        while (length && (text[--length] & 0xc0) == 0x80)
            continue;
    } else if (key == CONTROL('u')) {
        length = 0;
    } else if (key >= ' ' && key <= 0xff && length + 1 < size) {
        text[length++] = (char)key;
    }
    text[length] = '\0';
}

void prompt_handle_key(struct tui *tui, int key)
{
    enum prompt prompt = tui->prompt;
    bool cancels = key == KEY_ESCAPE || key == KEY_INTERRUPT;
    bool accepts = key == '\r' || key == '\n' || key == KEY_ENTER;

    edit(tui->input, sizeof tui->input, cancels ? CONTROL('u') : key);
    if (prompt == PROMPT_FILTER) {
        snprintf(tui->choices.filter, sizeof tui->choices.filter, "%s", tui->input);
        rows_arrange(&tui->rows, &tui->choices);
    }
    if (cancels || accepts)
        tui->prompt = PROMPT_NONE;
    if (accepts)
        accept_input(tui, prompt);
}

void prompt_draw(const struct tui *tui, struct area area)
{
    static const char *const questions[] = {
        [PROMPT_SEARCH] = "Search",
        [PROMPT_FILTER] = "Filter",
        [PROMPT_SAVE] = "Save as",
    };
    CLEANUP(page_deinit) struct page page = { 0 };

    page_add(&page, STYLE_STRONG, " %s: ", questions[tui->prompt]);
    page_add(&page, STYLE_PLAIN, "%s%s", tui->input, glyph("▏", "_"));
    draw_line(area, page_end_line(&page)->text, 0);
}
