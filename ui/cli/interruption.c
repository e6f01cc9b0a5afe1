#include "ui/cli/interruption.h"

#include <signal.h>
#include <stddef.h>

#include "base/attributes.h"

static const int endings[] = { SIGINT, SIGTERM, SIGHUP };
static struct sigaction earlier_actions[COUNT_OF(endings)];
static volatile sig_atomic_t noted_signal;

static void note_signal(int number)
{
    noted_signal = number;
}

void interruption_catch(void)
{
    struct sigaction ours = { .sa_handler = note_signal, .sa_flags = SA_RESTART | SA_RESETHAND };

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        sigaction(endings[i], NULL, &earlier_actions[i]);
        /* Under nohup, the work goes on without its terminal. */
        if (endings[i] != SIGHUP || earlier_actions[i].sa_handler != SIG_IGN)
            sigaction(endings[i], &ours, NULL);
    }
}

void interruption_release(void)
{
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigaction(endings[i], &earlier_actions[i], NULL);
}

int interruption_signal(void)
{
    return noted_signal;
}
