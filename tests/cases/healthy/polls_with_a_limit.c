// "main" polls a flag, but counts its tries and will give up.
// build: gcc -O2 -g {src} -o {exe}
// verdict: healthy
// leads: none
#include "../case.h"

volatile int answered;

int main(void) {
    name_thread("main");
    say_ready();
    for (int tries = 0; tries < 60000 && !answered; tries++) usleep(10000);
}
