#include "ui/tui/terminal.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/strings.h"
#include "ui/tui/canvas.h"
#include "ui/tui/terminfo.h"
#include "ui/tui/tui.h"

static struct {
    SCREEN *screen;
    FILE *keyboard;
    int descriptor;
    struct termios modes;
    char farewell[256]; /* what undoes our changes to the screen */
    size_t farewell_size;
    struct sigaction handlers[NSIG];
} terminal;

static volatile sig_atomic_t interrupted;

/* Standard input may be a report. */
static FILE *open_keyboard(void)
{
    return isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
}

static void close_keyboard(FILE *keyboard)
{
    if (keyboard && keyboard != stdin)
        fclose(keyboard);
}

bool tui_available(void)
{
    if (!isatty(STDOUT_FILENO) || string_is(getenv("TERM"), "dumb"))
        return false;

    /* A background job would be stopped as soon as it touched the terminal. */
    pid_t foreground = tcgetpgrp(STDOUT_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return false;

    FILE *keyboard = open_keyboard();
    bool found = keyboard;
    close_keyboard(keyboard);
    return found;
}

/* endwin() is not safe in a signal handler. This is. */
static void restore(void)
{
    if (!terminal.screen)
        return;
    tcsetattr(terminal.descriptor, TCSANOW, &terminal.modes);
    while (write(STDOUT_FILENO, terminal.farewell, terminal.farewell_size) < 0 && errno == EINTR)
        continue;
}

/* Ctrl-C is a key, but a second one that finds the first still unread ends the program. */
static void on_signal(int number)
{
    if (number == SIGINT && !interrupted) {
        interrupted = 1;
        return;
    }
    restore();
    signal(number, SIG_DFL);
    raise(number);
}

static bool is_fatal(int number)
{
    static const int harmless[] = { SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH };

    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (number == harmless[i])
            return false;
    return true;
}

/* sigaction() refuses those that cannot be caught. */
static void catch_signals(void)
{
    struct sigaction ours = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

    for (int number = 1; number < NSIG; number++) {
        sigaction(number, NULL, &terminal.handlers[number]);
        if (is_fatal(number) && terminal.handlers[number].sa_handler != SIG_IGN)
            sigaction(number, &ours, NULL);
    }
}

struct error *terminal_start(bool color)
{
    terminal.keyboard = open_keyboard();
    if (!terminal.keyboard || tcgetattr(fileno(terminal.keyboard), &terminal.modes) != 0)
        return error_create(ENOTTY, "there is no terminal to read keys from; use --format text");
    terminal.descriptor = fileno(terminal.keyboard);

    terminal.screen = newterm(terminfo_choose(), stdout, terminal.keyboard);
    if (!terminal.screen) {
        close_keyboard(terminal.keyboard);
        return error_create(ENOTTY, "this terminal cannot show the view; use --format text");
    }
    terminal.farewell_size = terminfo_farewell(terminal.farewell, sizeof terminal.farewell);
    catch_signals();
    atexit(restore);

    cbreak();
    noecho();
    nonl();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(50);
    curs_set(0);
    canvas_start(color);
    return NULL;
}

void terminal_stop(void)
{
    endwin();
    for (int number = 1; number < NSIG; number++)
        if (is_fatal(number))
            sigaction(number, &terminal.handlers[number], NULL);
    delscreen(terminal.screen);
    terminal.screen = NULL;
    close_keyboard(terminal.keyboard);
}

int terminal_read_key(int64_t patience)
{
    struct pollfd keyboard = { .fd = terminal.descriptor, .events = POLLIN };
    int key = interrupted ? ERR : getch();

    if (key == ERR && !interrupted) {
        poll(&keyboard, 1, (int)(patience / MILLISECOND));
        if (keyboard.revents & (POLLHUP | POLLERR | POLLNVAL))
            return KEY_HANGUP;
        key = getch();
    }
    if (key != ERR)
        return key;
    if (!interrupted)
        return KEY_NONE;
    interrupted = 0;
    return KEY_INTERRUPT;
}

void terminal_hold_signals(bool held)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTSTP);
    sigaddset(&signals, SIGWINCH);
    pthread_sigmask(held ? SIG_BLOCK : SIG_UNBLOCK, &signals, NULL);
}
