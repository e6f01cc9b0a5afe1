#include "ui/formats/log_reader.h"

#include <string.h>

/* As json.c writes them: every later line of a report starts with an indented object. */
static const char report_start[] = "{\"schema\": ", line_start[] = "{\"";

struct span {
    const char *start, *end;
};

struct characters LIST_OF(char);

static const char *find(struct span span, const char *text)
{
    return memmem(span.start, span.end - span.start, text, strlen(text));
}

/* The prefix's last word, such as ctest's "12:", tells whose output a line is. A time does not. */
static struct span find_speaker(struct span prefix)
{
    struct span word = { prefix.end, prefix.end };

    while (word.end > prefix.start && word.end[-1] == ' ')
        word.end--;
    for (word.start = word.end; word.start > prefix.start && word.start[-1] != ' ';)
        word.start--;

    const char *colon = find(word, ":");
    if (colon && colon + 1 < word.end)
        word.start = word.end;
    return word;
}

static bool is_same(struct span a, struct span b)
{
    return a.end - a.start == b.end - b.start && memcmp(a.start, b.start, a.end - a.start) == 0;
}

/* Parallel jobs may each be in the middle of a report. */
struct found_report {
    struct span speaker;
    struct characters text;
};

struct found_reports LIST_OF(struct found_report);

static struct found_report *latest_report_of(const struct found_reports *found, struct span speaker)
{
    enum { MOST_PARALLEL = 256 };

    for (size_t back = 1; back <= found->count && back <= MOST_PARALLEL; back++)
        if (is_same(found->items[found->count - back].speaker, speaker))
            return &found->items[found->count - back];
    return NULL;
}

static void add_line(struct arena *arena, struct found_reports *found, struct span line)
{
    const char *first = find(line, report_start), *json = first ? first : find(line, line_start);

    if (!json)
        return;

    struct span speaker = find_speaker((struct span){ line.start, json });
    struct found_report *report =
        first ? list_add(arena, found, (struct found_report){ .speaker = speaker })
              : latest_report_of(found, speaker);
    for (; report && json < line.end; json++)
        list_add(arena, &report->text, *json);
}

struct string_list log_find_reports(struct arena *arena, const char *log, size_t size)
{
    struct found_reports found = { 0 };
    struct string_list texts = { 0 };

    for (struct span rest = { log, log + size }; rest.start < rest.end;) {
        const char *newline = find(rest, "\n");
        struct span line = { rest.start, newline ? newline + 1 : rest.end };
        add_line(arena, &found, line);
        rest.start = line.end;
    }
    list_each(report, &found) {
        list_add(arena, &report->text, '\0');
        list_add(arena, &texts, report->text.items);
    }
    return texts;
}
