/* The state of the interactive view, and the parts that work on it. Each part is a file. */
#pragma once

#include "ui/formats/layout/wait_tree.h"
#include "ui/tui/rows.h"
#include "ui/tui/tui.h"

enum pane { PANE_THREADS, PANE_DETAIL, PANE_GRAPH, PANE_COUNT };
enum pager { PAGER_NONE, PAGER_SUMMARY, PAGER_HELP };
enum prompt { PROMPT_NONE, PROMPT_SEARCH, PROMPT_FILTER, PROMPT_SAVE };

enum { MOST_JUMPS = 64, MOST_EARLY_KEYS = 64 };

/* A page that is laid out again only when what it shows, or the width, has changed. */
struct sheet {
    struct page page;
    struct scroller scroller;
    uint64_t subject;
    int width;
};

struct graph_pane {
    struct sheet sheet;
    struct sheet outline; /* for a pane that is too short for the whole tree */
    struct wait_tree tree;
    struct map vertex_at;          /* by line */
    size_t *line_of;               /* by the vertex's index */
    size_t *outline_line_of;       /* the same, but every vertex has its root's line */
    const struct vertex *followed; /* the cursor moves when the selection leaves it */
};

/* The file that was last looked at. */
struct source_file {
    struct arena arena;
    const char *path;
    struct string_list lines;
};

struct tui {
    const struct tui_source *source;
    const struct render_options *options;

    struct report live;
    struct overview overview; /* of no reports, until the first one is in */
    struct page headline;
    bool exited, auto_refresh;
    int64_t looked_at; /* when the last look ended */
    int64_t progress_drawn_at;

    struct row_choices choices;
    struct rows rows;
    bool fold_library;
    struct sheet detail, pager_sheet;
    int detail_essentials; /* its lines up to the end of the user's own frame */
    struct graph_pane graph;
    struct source_file source_file;

    enum pane focus;
    enum pager pager;
    enum prompt prompt;
    char input[256], search[256];
    char message[512]; /* in place of the key bar, until the next key */
    struct bookmark jumps[MOST_JUMPS];
    size_t jump_count;
    int early_keys[MOST_EARLY_KEYS]; /* typed during a look */
    size_t early_key_count;
    bool done;
};

/* tui.c */
void tui_say(struct tui *tui, const char *format, ...) PRINTF(2, 3);
/* Shows these reports from now on. */
void tui_show(struct tui *tui, const struct report *reports, size_t count);
/* If the sheet shows something else: empties it, and returns true. */
bool sheet_is_stale(struct sheet *sheet, uint64_t subject, int width);

/* live.c: takes a new report and shows it, or else keeps the last one. */
struct error *live_look(struct tui *tui) MUST_CHECK;
/* The same, but a failure is shown. */
void live_refresh(struct tui *tui);

/* keys.c */
void handle_key(struct tui *tui, int key);
void add_key_help(struct page *page);

/* prompt.c */
void prompt_open(struct tui *tui, enum prompt prompt);
void prompt_handle_key(struct tui *tui, int key);
void prompt_draw(const struct tui *tui, struct area area);
void search_again(struct tui *tui, int step);

/* save.c: a null path is a new file in the current folder. */
void save_report(struct tui *tui, const char *path);

/* screen.c */
void draw_screen(struct tui *tui);

/* bars.c */
void draw_banner(const struct tui *tui, struct area *screen);
/* What to try for the selected thread's finding or lead. It takes its rows off `screen`. */
void draw_hint(const struct tui *tui, struct area *screen);
void draw_key_bar(const struct tui *tui, struct area area);

/* thread_pane.c */
void draw_threads(struct tui *tui, struct area area);

/* detail_pane.c: the first lays out the selected row, and gives the selected frame or null. */
const struct report_frame *update_detail(struct tui *tui, int width);
void draw_detail(struct tui *tui, struct area area);
/* Where the one holder of what `waiter` waits for took it; or null. */
const struct report_frame *find_holder_site(const struct overview *overview,
                                            const struct node *waiter);

/* source_pane.c: the first says whether there is a line to show. */
bool load_source(struct source_file *file, const struct report_frame *frame);
void draw_source(const struct source_file *file, const struct report_frame *frame,
                 struct area area);

/* graph_pane.c */
void build_graph(struct tui *tui);
/* It takes as many rows as it needs off the top of `screen`, up to `most`. */
void draw_graph(struct tui *tui, struct area *screen, int most);
/* Selects the thread that the pane's cursor is on. */
void follow_graph_cursor(struct tui *tui);

/* pager_pane.c */
void draw_pager(struct tui *tui, struct area area);
