#include "ui/tui/terminfo.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>
#include <term.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/attributes.h"
#include "base/strings.h"

static const char own_name[] = "hangtrace";

static const char *const own_strings[][2] = {
    { "cr", "\r" },
    { "cud1", "\n" },
    { "cub1", "\b" },
    { "cup", "\033[%i%p1%d;%p2%dH" },
    { "clear", "\033[H\033[2J" },
    { "el", "\033[K" },
    { "ed", "\033[J" },
    { "smcup", "\033[?1049h" },
    { "rmcup", "\033[?1049l" },
    { "civis", "\033[?25l" },
    { "cnorm", "\033[?25h" },
    { "sgr0", "\033[m" },
    { "bold", "\033[1m" },
    { "dim", "\033[2m" },
    { "rev", "\033[7m" },
    { "smul", "\033[4m" },
    { "rmul", "\033[24m" },
    { "setaf", "\033[3%p1%dm" },
    { "setab", "\033[4%p1%dm" },
    { "op", "\033[39;49m" },
    { "smkx", "\033[?1h\033=" },
    { "rmkx", "\033[?1l\033>" },
    { "kcuu1", "\033OA" },
    { "kcud1", "\033OB" },
    { "kcuf1", "\033OC" },
    { "kcub1", "\033OD" },
    { "kpp", "\033[5~" },
    { "knp", "\033[6~" },
    { "khome", "\033OH" },
    { "kend", "\033OF" },
    { "kcbt", "\033[Z" },
    { "kf1", "\033OP" },
    { "kf3", "\033OR" },
    { "kf4", "\033OS" },
    { "kf5", "\033[15~" },
    { "kf10", "\033[21~" },
};

/* The entry goes as far as these in the standard order of flags and of numbers. */
enum { FLAG_COUNT = 6, NUMBER_COUNT = 15, MAGIC = 0432, ABSENT = 0xffff };

static void put_short(FILE *hex, size_t value)
{
    fprintf(hex, "%02zx%02zx", value & 0xff, value >> 8);
}

static void put_string(FILE *hex, const char *text)
{
    do
        fprintf(hex, "%02x", *text);
    while (*text++);
}

/* Where the capability's string is in the table. Given null, the size of the table. */
static size_t string_offset(const char *name)
{
    size_t offset = 0;

    for (size_t i = 0; i < COUNT_OF(own_strings); i++) {
        if (string_is(name, own_strings[i][0]))
            return offset;
        offset += strlen(own_strings[i][1]) + 1;
    }
    return name ? ABSENT : offset;
}

/* The compiled form of term(5). The name and the flags together must be of even size. */
static void put_entry(FILE *hex)
{
    size_t string_count = 0;

    while (strnames[string_count])
        string_count++;

    const size_t header[] = { MAGIC,        sizeof own_name, FLAG_COUNT,
                              NUMBER_COUNT, string_count,    string_offset(NULL) };
    for (size_t i = 0; i < COUNT_OF(header); i++)
        put_short(hex, header[i]);
    put_string(hex, own_name);
    for (size_t i = 0; i < FLAG_COUNT; i++)
        fputs(string_matches(boolnames[i], "am xenl") ? "01" : "00", hex);
    for (size_t i = 0; i < NUMBER_COUNT; i++) {
        size_t pairs = string_is(numnames[i], "pairs") ? 64 : ABSENT;
        put_short(hex, string_is(numnames[i], "colors") ? 8 : pairs);
    }
    for (size_t i = 0; i < string_count; i++)
        put_short(hex, string_offset(strnames[i]));
    for (size_t i = 0; i < COUNT_OF(own_strings); i++)
        put_string(hex, own_strings[i][1]);
}

const char *terminfo_choose(void)
{
    int status = 0;

    if (setupterm(NULL, STDOUT_FILENO, &status) == OK) {
        del_curterm(cur_term);
        return getenv("TERM");
    }

    /* ncurses takes an entry itself, in place of a folder of them. */
    CLEANUP(free_pointer) char *entry = NULL;
    size_t size = 0;
    FILE *hex = allocated(open_memstream(&entry, &size));
    fputs("hex:", hex);
    put_entry(hex);
    fclose(hex);
    setenv("TERMINFO", entry, true);
    return own_name;
}

size_t terminfo_farewell(char *buffer, size_t size)
{
    const char *steps[] = { exit_attribute_mode, orig_pair, cursor_normal, keypad_local,
                            exit_ca_mode };
    size_t length = 0;

    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        /* "$<" starts a delay, which is not for the terminal to see. */
        size_t step = steps[i] ? strcspn(steps[i], "$") : 0;
        if (step && length + step <= size) {
            memcpy(buffer + length, steps[i], step);
            length += step;
        }
    }
    return length;
}
